package formats_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"winnow/internal/base/rawjson"
	"winnow/internal/history/plan"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/wire"
	"winnow/internal/wire/formats"
	"winnow/proxy/endpoint"
)

// randomRounds returns some hidden rounds and then one for the client.
func randomRounds(random *rand.Rand, offer plan.Offer) []proxytest.Reply {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	call := func(names ...string) proxytest.Call {
		return proxytest.Call{ID: fmt.Sprint("c", random.Uint32()), Name: pick(names...), Arguments: `{"id":"§é🙂"}`, Signature: pick("", "sig")}
	}
	var rounds []proxytest.Reply
	for range random.IntN(3) {
		hidden := proxytest.Reply{Reasoning: pick("", "hmm… "), Text: pick("_recall §deadbeef 2\n", " _recall_meta 日本語")}
		if offer == plan.ByTool {
			hidden.Text = pick("", "Let me look. ")
			for range 1 + random.IntN(2) {
				hidden.Calls = append(hidden.Calls, call("_recall", "_recall_meta"))
			}
		}
		rounds = append(rounds, hidden)
	}
	last := proxytest.Reply{Reasoning: pick("", "so"), Text: pick("Done 🙂\r\n", "_recall is a word", "_re")}
	for range random.IntN(3) {
		if offer == plan.ByTool && random.IntN(2) == 0 {
			last.Calls = append(last.Calls, call("_recall"))
		}
		last.Calls = append(last.Calls, call("read", "_recall_notes", "_rec"))
	}
	return append(rounds, last)
}

// A joined is a stream as the proxy joins it.
type joined struct {
	wire.Joiner
	format wire.Format
	seen   wire.Seen // of the latest round
	out    []byte
}

func (j *joined) take() {
	events, _ := j.Take()
	for _, event := range events {
		j.out = endpoint.SSE{}.Append(j.out, event, 0)
	}
}

// round takes a round that arrives in pieces of a size.
func (j *joined) round(body []byte, size int) wire.Reply {
	defer j.take()
	var pieces []io.Reader
	for piece := range slices.Chunk(body, size) {
		pieces = append(pieces, bytes.NewReader(piece))
	}
	j.seen = wire.Seen{}
	next := endpoint.SSE{}.Events(io.MultiReader(pieces...))
	for event, err := next(); err == nil; event, err = next() {
		switch event.Kind = j.format.Read(event.Data, &j.seen); {
		case rawjson.Check(event.Data) != nil:
		case event.Kind == wire.Fatal:
			j.Fail(event)
			return wire.Reply{Unusable: true}
		default:
			j.Event(event)
			j.take()
		}
	}
	return j.End()
}

func (j *joined) close(report rawjson.Value) []byte {
	j.Close(j.seen.Usage, report)
	j.take()
	return j.out
}

func TestStreamCutAnywhereAssemblesToTheWholeReply(t *testing.T) {
	for _, dialect := range proxytest.Dialects {
		format, _ := formats.ByName(dialect.Name())
		for seed := range 300 {
			random := rand.New(rand.NewPCG(uint64(seed), 2))
			offer := []plan.Offer{plan.ByTool, plan.ByLine}[seed%2]
			whole, streamed := format.Join(&wire.Request{}, offer), joined{Joiner: format.Join(&wire.Request{}, offer), format: format}
			rounds := randomRounds(random, offer)
			for n, round := range rounds {
				id := fmt.Sprint("r", n)
				body := dialect.Render(round, id, true)
				if seed%3 == 0 {
					body = bytes.ReplaceAll(body, []byte("\n"), []byte("\r\n"))
				}
				got, want := streamed.round(body, 1+random.IntN(1+seed)), whole.Whole(dialect.Render(round, id, false))
				var seen wire.Seen
				format.Read(dialect.Render(round, id, false), &seen)
				if got.Hidden() != (n < len(rounds)-1) || got.Text != want.Text || !reflect.DeepEqual(got.Recalls, want.Recalls) || !reflect.DeepEqual(streamed.seen.Usage, seen.Usage) {
					t.Fatalf("%s, seed %d, round %d: streamed %+v, whole %+v", dialect.Name(), seed, n, got, want)
				}
			}
			out := streamed.close(nil)
			got, streamErr := dialect.Assemble(out, true)
			want, wholeErr := dialect.Assemble(whole.Body(nil), false)
			if streamErr != nil || wholeErr != nil || !reflect.DeepEqual(got.Message, want.Message) || bytes.Contains(out, []byte(`"_recall"`)) {
				t.Fatalf("%s, seed %d: streamed %+v, %v\nwhole %+v, %v", dialect.Name(), seed, got.Message, streamErr, want.Message, wholeErr)
			}
		}
	}
}

func FuzzJoinedStreamIsValidJSON(f *testing.F) {
	for _, dialect := range proxytest.Dialects {
		for seed := range 4 {
			rounds := randomRounds(rand.New(rand.NewPCG(uint64(seed), 3)), plan.ByTool)
			f.Add(dialect.Render(rounds[0], "r", true), seed%2 == 0)
			f.Add(dialect.Render(rounds[0], "r", false), seed%2 == 0)
		}
	}
	f.Fuzz(func(t *testing.T, body []byte, byTool bool) {
		offer := map[bool]plan.Offer{true: plan.ByTool, false: plan.ByLine}[byTool]
		for _, format := range formats.All {
			format.Read(body, &wire.Seen{WantText: true})
			whole := format.Join(&wire.Request{}, offer)
			if reply := whole.Whole(body); !reply.Unusable && rawjson.Check(whole.Body(rawjson.Null)) != nil {
				t.Fatalf("%s made %s", format.Name(), whole.Body(rawjson.Null))
			}
			streamed := joined{Joiner: format.Join(&wire.Request{}, offer), format: format}
			reply := streamed.round(body, 64)
			if !reply.Unusable && !reply.Hidden() {
				streamed.close(rawjson.Null)
			}
			made, next := reply.Turn, endpoint.SSE{}.Events(bytes.NewReader(streamed.out))
			for event, err := next(); err == nil; event, err = next() {
				if string(event.Data) != "[DONE]" {
					made = append(made, bytes.Clone(event.Data))
				}
			}
			for _, value := range made {
				if rawjson.Check(value) != nil {
					t.Fatalf("%s made %s", format.Name(), value)
				}
			}
		}
	})
}
