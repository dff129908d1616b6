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

var promiseRuns = flag.Int("runs", 16, "generated runs for each wire format")

// TestPromises plays generated runs turn by turn. All share one key and one
// conversation name, and in every other run the model recalls at random.
func TestPromises(t *testing.T) {
	for _, dialect := range Dialects {
		t.Run(dialect.Name(), func(t *testing.T) {
			t.Parallel()
			upstream := NewUpstream(t, nil)
			w := Start(t, upstream, func(c *config.Config) { c.RecallRounds, c.TokenRatio = 64, 1 }) // a learned ratio needs the journal
			replica := Start(t, upstream, func(c *config.Config) { c.TokenRatio = 1 })
			var total tally
			for seed := 0; seed < *promiseRuns && !t.Failed(); seed++ {
				g := newGenerator(seed, dialect)
				r := &promiseRun{T: t, g: g, dialect: dialect, upstream: upstream, w: w, replica: replica, tally: &total, prompt: g.head()}
				r.budget, r.policy = 700+g.IntN(5000), []string{"recent", "mask", "lre", "excerpt"}[seed/2%4]
				r.play(seed%2 == 1)
			}
			t.Logf("%+v", total)
			if total.untouched == 0 || total.stubs == 0 || total.recalled == 0 || total.mixed == 0 || total.still == 0 || total.moved == 0 {
				t.Errorf("the runs missed a case: %+v", total)
			}
		})
	}
}

type tally struct{ untouched, still, moved, flagged, stubs, recalled, mixed int }

type promiseRun struct {
	*testing.T
	*tally
	g          *generator
	dialect    Dialect
	upstream   *Upstream
	w, replica *Winnow
	budget     int
	policy     string
	prompt     Prompt
	step       int
	previous   *Request
	tokensIn   int // of the previous request
	filled     int // at least what winnow takes the view to hold
}

func (r *promiseRun) fail(format string, args ...any) {
	r.Helper()
	r.Fatalf("run %d, %s at %d, step %d: %s", r.g.run, r.policy, r.budget, r.step, fmt.Sprintf(format, args...))
}

func (r *promiseRun) ask(w *Winnow) Answer {
	return w.Ask(r.dialect, r.prompt, "X-Winnow-Budget", strconv.Itoa(r.budget), "X-Winnow-Policy", r.policy, "X-Winnow-Conversation", "shared")
}

func (r *promiseRun) play(recalls bool) {
	for r.step = 0; r.step < 18; r.step++ {
		reply := r.g.reply(r.step)
		r.upstream.SetModel(Script(reply))
		if recalls {
			r.upstream.SetModel(r.recallingModel(reply))
		}
		answer := r.ask(r.w)
		rounds := r.upstream.Take()
		if !slices.Equal(answer.Calls, reply.Calls) || answer.Text != reply.Text {
			r.fail("the client got %+v, want %+v", answer.Message, reply)
		}
		for _, sent := range rounds {
			r.checkBudget(sent, answer, len(rounds) > 1)
			r.checkView(sent)
		}
		if !recalls {
			r.checkPrefix(rounds[0], answer)
		}
		r.prompt = r.prompt.With(answer.Message).With(r.g.follow(answer.Message)...)
	}
	r.checkNothingIsLost(!recalls)
}

// recallingModel asks for ids that it can see, alone or beside its real calls.
func (r *promiseRun) recallingModel(final Reply) Model {
	asks, mixes := r.g.IntN(4), r.g.IntN(2) == 0
	return func(sent *Request) Reply {
		ids := provider.IDs(sent.Text())
		if len(ids) == 0 || !sent.OffersRecall() {
			return final
		}
		ask := Recall(sent, ids[len(sent.Body)%len(ids)], 1)
		if r.g.anthropic {
			ask.Reasoning = "I should look that up."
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
		r.fail("%v", err)
	}
	history := r.prompt.Text()
	for _, m := range sent.Messages {
		for _, piece := range origin.FindAllStringSubmatch(m.Text, -1) {
			if piece[2] != strconv.Itoa(r.g.run) {
				r.fail("text of another run: %q", piece[0])
			}
			if quoted, _, _ := strings.Cut(piece[0], "…"); !strings.Contains(history, strings.TrimSpace(quoted)) {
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

// checkNothingIsLost checks promise 5, and that a replica with another store
// makes the same view.
func (r *promiseRun) checkNothingIsLost(reproducible bool) {
	r.upstream.SetModel(nil)
	r.ask(r.w)
	view := r.upstream.Take()[0]
	if !reproducible {
		r.upstream.Expect(ErrBound) // the replica lacks the hidden rounds, and must recover
	}
	if r.ask(r.replica); !bytes.Equal(r.upstream.Take()[0].Body, view.Body) && reproducible {
		r.fail("a replica makes another view")
	}
	r.upstream.Expect(nil)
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
	r.checkArchive()
}

// checkArchive waits, since a reply does not wait long for a slow store.
func (r *promiseRun) checkArchive() {
	want := r.dialect.Encode(r.prompt)
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var stored struct{ Messages json.RawMessage }
		err := json.Unmarshal(r.w.Do(http.MethodGet, "/winnow/conversations/shared", nil).Body, &stored)
		if err == nil && len(stored.Messages) > 0 && bytes.Contains(want, append([]byte(":"), stored.Messages...)) {
			return
		}
		r.upstream.SetModel(nil)
		r.ask(r.w) // the late write of an older step may have come last
		r.upstream.Take()
	}
	r.fail("the archive differs from the history")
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
