package proxy_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/testkit/provider"
	. "winnow/internal/testkit/proxytest"
	"winnow/internal/tokens"
)

var promiseRuns = flag.Int("runs", 8, "generated runs for each wire format")

// A promiseFormat is a way of calling a provider, as the property tests know it.
type promiseFormat struct {
	Dialect
	strict bool           // the API takes no blank text, and no call id twice
	models []promiseModel // for automatic mode
}

// A promiseModel is a model that the catalogue has.
type promiseModel struct {
	name   string
	window int
	binds  bool // its thinking is bound to the prompt before it
}

// promiseFormats has a row for each format and endpoint that winnow manages.
var promiseFormats = []promiseFormat{
	{Chat{}, false, []promiseModel{{"gpt-5.5", 1_000_000, false}, {"gpt-4o", 128_000, false}}},
	{Responses{}, false, []promiseModel{{"gpt-6.2-sol", 1_050_000, true}, {"gpt-4o", 128_000, false}}},
	{Messages{}, true, []promiseModel{{"claude-opus-5-6", 1_000_000, true}, {"claude-haiku-4-5", 200_000, true}}},
	{Vertex{}, true, []promiseModel{{"claude-opus-5-6", 1_000_000, true}, {"claude-haiku-4-5@20251001", 200_000, true}}},
	{Bedrock{}, true, []promiseModel{{"global.anthropic.claude-opus-5-6", 1_000_000, true}, {"us.anthropic.claude-haiku-4-5-20251001-v1:0", 200_000, true}}},
	{Gemini{}, true, geminiModels},
	{Gemini{OnVertex: true}, true, geminiModels},
	{Chat{}, false, geminiModels},
}

var geminiModels = []promiseModel{{"gemini-4-argon", 1_048_576, true}, {"gemini-robotics-er-2-preview", 131_072, true}}

// signs reports whether the format's model signs every turn, as Gemini does.
func (f promiseFormat) signs() bool { return f.models[0] == geminiModels[0] }

// eachFormat runs a test for each format, in parallel.
func eachFormat(t *testing.T, test func(*testing.T, promiseFormat)) {
	t.Helper()
	for _, dialect := range slices.Concat(Dialects, Clouds) {
		if !slices.ContainsFunc(promiseFormats, func(f promiseFormat) bool { return f.Dialect == dialect }) {
			t.Errorf("promiseFormats has no row for %s", dialect.Name())
		}
	}
	for _, format := range promiseFormats {
		name := format.Name()
		if format.signs() && !provider.IsGemini(format.Dialect) {
			name += "-gemini"
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, format)
		})
	}
}

// TestPromises plays generated runs turn by turn, each under a budget. All share one
// key and one conversation name, and in every other run the model recalls at random.
func TestPromises(t *testing.T) {
	eachFormat(t, func(t *testing.T, format promiseFormat) {
		upstream := NewUpstream(t, nil)
		w := Start(t, upstream, func(c *config.Config) {
			if format.Dialect == (Bedrock{}) {
				signing(c) // the upstream verifies the signature of every round
			}
			c.RecallRounds, c.TokenRatio = 64, 1 // a learned ratio needs the journal
		})
		replica := Start(t, upstream, func(c *config.Config) { c.TokenRatio = 1 })
		var total tally
		for seed := 0; seed < *promiseRuns && !t.Failed(); seed++ {
			g := newGenerator(seed, format)
			r := &promiseRun{T: t, g: g, dialect: format.Dialect, upstream: upstream, w: w, tally: &total, prompt: g.head(), conversation: "shared"}
			if format.signs() {
				r.prompt.Model = format.models[0].name
			}
			r.budget = 700 + g.IntN(5000)
			r.header = []string{"X-Winnow-Budget", strconv.Itoa(r.budget), "X-Winnow-Policy", []string{"recent", "mask", "lre", "excerpt"}[seed/2%4]}
			r.play(seed%2 == 1, replica)
		}
		t.Logf("%+v", total)
		if total.untouched == 0 || total.stubs == 0 || total.recalled == 0 || total.mixed == 0 || total.still == 0 || total.moved == 0 {
			t.Errorf("the runs missed a case: %+v", total)
		}
	})
}

type tally struct{ untouched, still, moved, flagged, stubs, recalled, mixed int }

type promiseRun struct {
	*testing.T
	*tally
	g            *generator
	dialect      Dialect
	upstream     *Upstream
	w            *Winnow // that gets the next request
	conversation string
	header       []string
	budget       int
	prompt       Prompt
	step         int
	previous     *Request
	tokensIn     int // of the previous request
	filled       int // at least what winnow takes the view to hold
}

func (r *promiseRun) fail(format string, args ...any) {
	r.Helper()
	r.Fatalf("seed %d %q, step %d: %s", r.g.run, r.header, r.step, fmt.Sprintf(format, args...))
}

func (r *promiseRun) ask(w *Winnow) Answer {
	r.Helper()
	return w.Ask(r.dialect, r.prompt, append([]string{"X-Winnow-Conversation", r.conversation}, r.header...)...)
}

// turn sends the prompt, and checks the reply and each view. It returns what the upstream got.
func (r *promiseRun) turn(recalls bool) (Answer, []*Request) {
	reply := r.g.reply(r.step)
	r.upstream.SetModel(Script(reply))
	if recalls {
		r.upstream.SetModel(r.recallingModel(reply))
	}
	answer := r.ask(r.w)
	rounds := r.upstream.Take()
	if !slices.Equal(provider.Unsigned(answer.Calls), reply.Calls) || answer.Text != reply.Text {
		r.fail("the client got %+v, want %+v", answer.Message, reply)
	}
	for _, sent := range rounds {
		r.checkView(sent)
	}
	return answer, rounds
}

func (r *promiseRun) play(recalls bool, replica *Winnow) {
	for r.step = 0; r.step < 18; r.step++ {
		answer, rounds := r.turn(recalls)
		for _, sent := range rounds {
			r.checkBudget(sent, answer, len(rounds) > 1)
		}
		if !recalls {
			r.checkPrefix(rounds[0], answer)
		}
		r.checkArchive(r.conversation, r.prompt)
		r.prompt = r.prompt.With(answer.Message).With(r.g.follow(answer.Message)...)
	}
	r.upstream.SetModel(nil)
	r.ask(r.w)
	view := r.upstream.Take()[0]
	r.checkReplica(replica, view, !recalls)
	r.checkNothingIsLost(view)
}

// hiddenThought is what the model thinks before it recalls. In some formats the client sees it.
const hiddenThought = "I should look that up."

// recallingModel asks for ids that it can see, alone or beside its real calls.
func (r *promiseRun) recallingModel(final Reply) Model {
	asks, mixes := r.g.IntN(4), r.g.IntN(2) == 0
	return func(sent *Request) Reply {
		ids := provider.IDs(sent.Text())
		if len(ids) == 0 || !sent.OffersRecall() {
			return final
		}
		ask := Recall(sent, ids[len(sent.Body)%len(ids)], 1)
		if r.g.thinks {
			ask.Reasoning = hiddenThought
		}
		asks--
		if asks >= 0 {
			return ask
		}
		if mixes && len(final.Calls) > 0 && len(ask.Calls) > 0 {
			r.mixed++
			return Reply{Text: final.Text, Reasoning: final.Reasoning, Calls: slices.Concat(ask.Calls, final.Calls)}
		}
		return final
	}
}

// checkBudget checks promises 1 and 2.
func (r *promiseRun) checkBudget(sent *Request, answer Answer, recalled bool) {
	if err := provider.CheckBudget(sent, r.prompt, r.budget, answer.Response); err != nil {
		r.fail("%v", err)
	}
	switch {
	case answer.Number("X-Winnow-Tokens-In") <= r.budget:
		r.untouched++
	case answer.Header.Get("X-Winnow-Over-Budget") != "":
		r.flagged++
	case !recalled && sent.Tokens() > answer.Number("X-Winnow-Tokens-Sent"):
		r.fail("%d tokens were sent, and %s reported", sent.Tokens(), answer.Header.Get("X-Winnow-Tokens-Sent"))
	}
}

var origin = regexp.MustCompile(`(TOOL|PERSON|MODEL|OPERATOR|SCREEN)~(\d+)~.*`)

// checkView checks promises 2, 3, 4 and 7. The upstream has checked the pairs.
func (r *promiseRun) checkView(sent *Request) {
	if err := provider.CheckView(sent, r.prompt); err != nil {
		r.fail("%v; the view ends with %.300v", err, sent.Messages[max(len(sent.Messages)-6, 0):])
	}
	history := r.prompt.Text()
	for _, m := range sent.Messages {
		for _, piece := range origin.FindAllStringSubmatch(m.Text, -1) {
			if piece[2] != strconv.Itoa(r.g.run) {
				r.fail("text of another run: %q", piece[0])
			}
			if quoted, _, _ := strings.Cut(strings.ReplaceAll(piece[0], " ⏎ ", "\n"), "…"); !strings.Contains(history, strings.TrimSpace(quoted)) {
				r.fail("not verbatim: %q", piece[0])
			}
			if piece[1] == "TOOL" && r.g.tools && m.Role != "tool" {
				r.fail("a tool's text is in a message of the %s", m.Role)
			}
		}
		if strings.HasPrefix(m.Text, "[§") {
			r.stubs++
		}
	}
}

// checkPrefix checks promise 6: the view only grows, until what has come since
// the last compaction has used up the room that it was to leave.
func (r *promiseRun) checkPrefix(sent *Request, answer Answer) {
	previous, tokensIn := r.previous, answer.Number("X-Winnow-Tokens-In")
	newest := tokensIn - r.tokensIn
	r.filled += newest
	r.previous, r.tokensIn = sent, tokensIn
	if previous == nil || tokensIn <= r.budget {
		return
	}
	if sent.Extends(previous) {
		r.still++
		return
	}
	r.moved++
	if r.filled <= r.budget {
		r.fail("compacted with only %d tokens in view", r.filled)
	}
	target := newest + provider.MostKept(sent, r.prompt, r.budget, config.Default().Fill)
	r.filled = max(target, answer.Number("X-Winnow-Tokens-Sent"))
}

// checkReplica checks that a replica with another store makes the same view.
func (r *promiseRun) checkReplica(replica *Winnow, view *Request, reproducible bool) {
	if !reproducible {
		r.upstream.Expect(ErrBound) // the replica lacks the hidden rounds, and must recover
		defer r.upstream.Expect(nil)
	}
	if r.ask(replica); !bytes.Equal(r.upstream.Take()[0].Body, view.Body) && reproducible {
		r.fail("a replica makes another view")
	}
}

// checkNothingIsLost checks promise 5, on a third of the messages that a view lacks.
func (r *promiseRun) checkNothingIsLost(view *Request) {
	for i, m := range r.prompt.Messages {
		if !view.OffersRecall() || i%3 != r.g.run%3 || strings.Contains(view.Text(), m.Text) || tokens.O200k().Count(m.Text) > 2*r.budget {
			continue
		}
		r.upstream.SetModel(reader(m.Text))
		if got := r.ask(r.w).Text; !strings.HasPrefix(got, m.Text) {
			for _, round := range r.upstream.Take() {
				r.Logf("%d tokens, ending %.80q", round.Tokens(), round.Last().Text)
			}
			r.fail("recalled %d bytes for %d: %.200q", len(got), len(m.Text), got)
		}
		r.upstream.Take()
		r.recalled++
	}
}

// checkArchive checks that the store has a history which was sent once. It waits,
// since a reply does not wait long for a slow store, but it never sends again.
func (r *promiseRun) checkArchive(conversation string, sent Prompt) {
	want := r.dialect.Encode(sent)
	var got Response
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		var stored struct{ Messages json.RawMessage }
		got = r.w.Do(http.MethodGet, "/winnow/conversations/"+conversation, nil)
		if json.Unmarshal(got.Body, &stored) == nil && len(stored.Messages) > 0 && bytes.Contains(want, append([]byte(":"), stored.Messages...)) {
			return
		}
	}
	r.fail("the archive of %s differs from the history: status %d, %d bytes", conversation, got.Status, len(got.Body))
}

// reader returns a model that searches for the first line of a text, reads the
// best match chunk by chunk, and answers with all of it.
func reader(text string) Model {
	var read strings.Builder
	return func(sent *Request) Reply {
		if chunk := sent.Recalled(); chunk.ID != "" {
			read.WriteString(chunk.Text)
			if chunk.Number == chunk.Of {
				return Reply{Text: read.String()}
			}
			return Recall(sent, chunk.ID, chunk.Number+1)
		}
		if rows := sent.Found(); len(rows) > 0 {
			return Recall(sent, rows[0].ID, 1)
		}
		if strings.Contains(sent.Text(), text) {
			return Reply{Text: text} // an earlier recall has moved the view
		}
		line, _, _ := strings.Cut(text, "\n")
		return Search(sent, line)
	}
}
