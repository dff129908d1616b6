package formats_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"winnow/internal/history/plan"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/turn"
	"winnow/internal/wire"
	"winnow/internal/wire/formats"
	"winnow/internal/wire/rawjson"
	"winnow/internal/wire/sse"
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

func stream(joiner wire.Joiner, out, body []byte, next func() int) ([]byte, wire.Reply) {
	var parser sse.Parser
	for len(body) > 0 {
		n := min(next(), len(body))
		_ = parser.Feed(body[:n], func(event sse.Event) { out, _ = joiner.Event(out, event) })
		body = body[n:]
	}
	out, _, reply := joiner.End(out)
	return out, reply
}

func TestStreamCutAnywhereAssemblesToTheWholeReply(t *testing.T) {
	for _, dialect := range proxytest.Dialects {
		format, _ := formats.ByName(dialect.Name())
		for seed := range 300 {
			random := rand.New(rand.NewPCG(uint64(seed), 2))
			offer := []plan.Offer{plan.ByTool, plan.ByLine}[seed%2]
			whole, streamed := format.Join(&wire.Request{}, offer), format.Join(&wire.Request{}, offer)
			var out []byte
			rounds := randomRounds(random, offer)
			for n, round := range rounds {
				id := fmt.Sprint("r", n)
				body := dialect.Render(round, id, true)
				if seed%3 == 0 {
					body = bytes.ReplaceAll(body, []byte("\n"), []byte("\r\n"))
				}
				var got wire.Reply
				out, got = stream(streamed, out, body, func() int { return 1 + random.IntN(1+seed) })
				want := whole.Whole(dialect.Render(round, id, false))
				if got.Hidden() != (n < len(rounds)-1) || got.Text != want.Text || !reflect.DeepEqual(got.Recalls, want.Recalls) || got.Usage != want.Usage {
					t.Fatalf("%s, seed %d, round %d: streamed %+v, whole %+v", dialect.Name(), seed, n, got, want)
				}
			}
			out = append(out, streamed.Finish(nil)...)
			got, streamErr := dialect.Assemble(out, true)
			want, wholeErr := dialect.Assemble(whole.Finish(nil), false)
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
			format.Glance(body, turn.Usage{}, true)
			whole := format.Join(&wire.Request{}, offer)
			if reply := whole.Whole(body); reply.Outcome == wire.Complete && rawjson.Check(whole.Finish(rawjson.Null)) != nil {
				t.Fatalf("%s made %s", format.Name(), whole.Finish(rawjson.Null))
			}
			joiner := format.Join(&wire.Request{}, offer)
			out, reply := stream(joiner, nil, body, func() int { return 64 })
			if reply.Outcome == wire.Complete && !reply.Hidden() {
				out = append(out, joiner.Finish(rawjson.Null)...)
			}
			made := reply.Turn
			_ = new(sse.Parser).Feed(out, func(event sse.Event) {
				if data := bytes.TrimSpace(event.Data); len(data) > 0 && string(data) != "[DONE]" {
					made = append(made, bytes.Clone(data))
				}
			})
			for _, value := range made {
				if rawjson.Check(value) != nil {
					t.Fatalf("%s made %s", format.Name(), value)
				}
			}
		}
	})
}
