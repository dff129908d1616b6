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

	"winnow/config"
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
			w := Start(t, upstream, func(c *config.Config) { c.RecallRounds = 64 })
			replica := Start(t, upstream, nil)
			var total tally
			for seed := 0; seed < *promiseRuns && !t.Failed(); seed++ {
				g := newGenerator(seed)
				r := &promiseRun{T: t, g: g, dialect: dialect, upstream: upstream, w: w, replica: replica, tally: &total, prompt: g.head()}
				r.budget, r.policy = 700+g.IntN(5000), []string{"recent", "mask", "lre", "excerpt"}[seed/2%4]
				r.play(seed%2 == 1)
			}
			t.Logf("%+v", total)
			if total.untouched == 0 || total.stubs == 0 || total.recalled == 0 || total.mixed == 0 || total.still < total.moved {
				t.Errorf("the runs missed a case, or compacted too often: %+v", total)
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
	previousOf Answer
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
			r.checkView(sent, recalls)
		}
		if !recalls {
			r.checkPrefix(rounds[0], answer)
		}
		r.prompt = r.prompt.With(answer.Message).With(r.g.follow(answer.Message)...)
	}
	r.checkNothingIsLost(!recalls)
}

var anyID = regexp.MustCompile(`§[0-9a-f]{8,}`)

// recallingModel asks for ids that it can see, alone or beside its real calls.
func (r *promiseRun) recallingModel(final Reply) Model {
	asks, mixes := r.g.IntN(4), r.g.IntN(2) == 0
	return func(sent *Request) Reply {
		ids := anyID.FindAllString(sent.Text(), -1)
		offered := slices.Contains(sent.Tools, "_recall") || strings.Contains(sent.Text(), "reply with only")
		if len(ids) == 0 || !offered {
			return final
		}
		ask := Recall(sent, ids[len(sent.Body)%len(ids)], 1)
		if asks--; asks >= 0 {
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
	flagged := answer.Header.Get("X-Winnow-Over-Budget") != ""
	switch {
	case answer.Number("X-Winnow-Tokens-In") <= r.budget:
		if r.untouched++; !bytes.Equal(sent.Body, r.dialect.Encode(r.prompt)) || flagged {
			r.fail("a request within its budget was changed or flagged")
		}
	case !bytes.HasSuffix(sent.Body, []byte(r.prompt.Extra+"}")):
		r.fail("unknown fields were changed: %s", sent.Body)
	case flagged:
		// The generator's pins are small, so only a tiny budget is out of reach.
		if r.flagged++; r.budget > 1500 {
			r.fail("flagged with %d tokens", sent.Tokens())
		}
	case sent.Tokens() > r.budget, !recalled && sent.Tokens() > answer.Number("X-Winnow-Tokens-Sent"):
		r.fail("%d tokens were sent, and %s reported", sent.Tokens(), answer.Header.Get("X-Winnow-Tokens-Sent"))
	}
}

var origin = regexp.MustCompile(`(TOOL|PERSON|MODEL|OPERATOR|SCREEN)~(\d+)~.*`)

// checkView checks promises 2, 3, 4 and 7. The upstream has checked the pairs.
func (r *promiseRun) checkView(sent *Request, recalls bool) {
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
		if m.Role == "assistant" && !recalls && !slices.ContainsFunc(r.prompt.Messages, func(own Message) bool { return same(own, m) }) {
			r.fail("an assistant message was changed: %+v", m)
		}
	}
	rest := sent.Messages
	for _, pin := range pins(r.prompt.Messages, r.g.tools) {
		at := slices.IndexFunc(rest, func(m Message) bool { return same(pin, m) })
		if at < 0 {
			r.fail("the pin %q is missing or out of place", pin.Text)
		}
		rest = rest[at+1:]
	}
	if count(sent.Messages, "system", "developer") != count(r.prompt.Messages, "system", "developer") {
		r.fail("an operator's message was added")
	}
}

func same(a, b Message) bool {
	return a.Role == b.Role && a.Text == b.Text && a.Reasoning == b.Reasoning && slices.Equal(a.Calls, b.Calls)
}

func count(messages []Message, roles ...string) int {
	return len(slices.DeleteFunc(slices.Clone(messages), func(m Message) bool { return !slices.Contains(roles, m.Role) }))
}

func pins(messages []Message, tools bool) []Message {
	var pinned []Message
	person := -1
	for i, m := range messages {
		if tools && strings.HasPrefix(m.Text, "PERSON") {
			person = i
		}
	}
	for i, m := range messages {
		if count(messages[:i+1], "assistant") == 0 || m.Role == "system" || m.Role == "developer" || i == person {
			pinned = append(pinned, m)
		}
	}
	return pinned
}

// checkPrefix checks promise 6: a view with ample room only grows.
func (r *promiseRun) checkPrefix(sent *Request, answer Answer) {
	previous, before := r.previous, r.previousOf
	r.previous, r.previousOf = sent, answer
	if previous == nil || answer.Number("X-Winnow-Tokens-In") <= r.budget {
		return
	}
	n := len(previous.Elements)
	if len(sent.Elements) > n && bytes.Equal(previous.RawTools, sent.RawTools) &&
		slices.EqualFunc(previous.Elements, sent.Elements[:n], func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
		r.still++
		return
	}
	grown := answer.Number("X-Winnow-Tokens-In") - before.Number("X-Winnow-Tokens-In")
	if before.Number("X-Winnow-Tokens-Sent")+grown <= r.budget {
		r.moved++ // earlier than it had to
	}
}

// checkNothingIsLost checks promise 5, and that a replica with another store
// makes the same view.
func (r *promiseRun) checkNothingIsLost(reproducible bool) {
	r.upstream.SetModel(nil)
	r.ask(r.w)
	view := r.upstream.Take()[0]
	if r.ask(r.replica); !bytes.Equal(r.upstream.Take()[0].Body, view.Body) && reproducible {
		r.fail("a replica makes another view")
	}
	offered := slices.Contains(view.Tools, "_recall") || strings.Contains(view.Text(), "reply with only")
	for i, m := range r.prompt.Messages {
		if !offered || i%3 != r.g.run%3 || strings.Contains(view.Text(), m.Text) || tokens.O200k().Count(m.Text) > 2*r.budget {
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
	reply := r.w.Do(http.MethodGet, "/winnow/conversations/shared", nil)
	var stored struct{ Messages json.RawMessage }
	if err := json.Unmarshal(reply.Body, &stored); err != nil {
		r.fail("the archive: %v", err)
	}
	if !strings.Contains(r.w.Log(), `"archive_missed":true`) && !bytes.Contains(r.dialect.Encode(r.prompt), append([]byte(":"), stored.Messages...)) {
		r.fail("the archive differs from the history")
	}
}

var (
	foundID     = regexp.MustCompile(`best first]\n(§[0-9a-f]+)`)
	chunkHeader = regexp.MustCompile(`^\[(§[0-9a-f]+) chunk (\d+)/(\d+)]\n`)
)

// reader returns a model that searches for the first line of a text, reads the
// best match chunk by chunk, and answers with all of it.
func reader(text string) Model {
	var read strings.Builder
	return func(sent *Request) Reply {
		told := sent.Last().Text
		if strings.HasPrefix(told, "[the media of") {
			told = sent.Messages[len(sent.Messages)-2].Text
		}
		if header := chunkHeader.FindStringSubmatch(told); header != nil {
			if read.WriteString(told[len(header[0]):]); header[2] == header[3] {
				return Reply{Text: read.String()}
			}
			number, _ := strconv.Atoi(header[2])
			return Recall(sent, header[1], number+1)
		}
		if found := foundID.FindStringSubmatch(told); found != nil {
			return Recall(sent, found[1], 1)
		}
		if strings.Contains(sent.Text(), text) {
			return Reply{Text: text} // an earlier recall has moved the view
		}
		line, _, _ := strings.Cut(text, "\n")
		return Search(sent, line)
	}
}
