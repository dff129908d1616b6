package policy

import (
	"fmt"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/tokens"
)

var evicting = []string{"recent", "mask", "lre", "excerpt"}

func newPolicy(t testing.TB, name string, changes ...func(*config.Eviction)) *Policy {
	t.Helper()
	settings := config.Default().Eviction
	settings.Policy = name
	for _, change := range changes {
		change(&settings)
	}
	p, err := New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const messageFraming = 4

func message(role history.Role, text string, calls ...history.Call) *history.Message {
	count := tokens.O200k().Count
	m := &history.Message{Role: role, Content: history.Plain(text), Calls: calls, TextTokens: count(text)}
	m.Tokens = messageFraming + m.TextTokens
	for _, call := range calls {
		m.Tokens += count(call.Name) + count(call.Arguments)
	}
	m.Seal()
	return m
}

func call(name, argument string) history.Call {
	return history.Call{ID: "call", Name: name, Arguments: fmt.Sprintf(`{"input":%q}`, argument)}
}

func result(text string) *history.Message {
	m := message(history.Tool, text)
	m.Answers = "call"
	return m
}

// A story is a history in the making.
type story []*history.Message

func newStory() story {
	return story{message(history.Operator, "You are an agent."), message(history.User, "Fix the build.")}
}

// step adds a call and its result.
func (s story) step(tool, argument, output string) story {
	return append(s, message(history.Model, "", call(tool, argument)), result(output))
}

// say adds a turn with no calls and the user message that follows it.
func (s story) say(model, user string) story {
	return append(s, message(history.Model, model), message(history.User, user))
}

// steps adds a call for each size, with a result of about that many tokens.
func (s story) steps(sizes ...int) story {
	for _, size := range sizes {
		s = s.step("run", fmt.Sprint("job ", len(s)), fmt.Sprint(len(s), "\n", filler(size)))
	}
	return s
}

func (s story) history() *history.History { return history.New(s, 3, tokens.O200k()) }

// filler is text of that many tokens with nothing in it to quote.
func filler(size int) string { return strings.Repeat(" the", size) }

// compactNow plans as if the history had only just passed the budget.
func compactNow(p *Policy, h *history.History, budget int) *plan.Plan {
	return p.Plan(h, plan.Terms{Budget: budget}, plan.Cut{Units: len(h.Units)})
}

// shape gives a letter for each unit: K if it is whole, s if any of it is
// stubbed, and a dot if it is dropped.
func shape(h *history.History, made *plan.Plan) string {
	letters := []byte(strings.Repeat("K", len(h.Units)))
	for i := h.Head; i < len(h.Messages); i++ {
		if h.Messages[i].Role == history.Operator {
			continue
		}
		switch made.Fate(i).Action {
		case plan.Stub:
			letters[h.UnitOf(i)] = 's'
		case plan.Drop:
			letters[h.UnitOf(i)] = '.'
		case plan.Keep:
		}
	}
	return string(letters)
}

// shown returns the text of message i in the view, with its note.
func shown(h *history.History, made *plan.Plan, i int) string {
	text := h.Messages[i].Text()
	if fate := made.Fate(i); fate.Action != plan.Keep {
		text = fate.Text
	}
	text += made.Fate(i).Note
	return text
}

func viewText(h *history.History, made *plan.Plan) string {
	var view strings.Builder
	for i, m := range h.Messages {
		if made.Fate(i).Action != plan.Drop {
			view.WriteString(shown(h, made, i) + m.Readable()[len(m.Text()):] + "\n")
		}
	}
	return view.String()
}

// notes returns all that a plan appends to messages.
func notes(made *plan.Plan) string {
	var all string
	for _, fate := range made.Fates {
		all += fate.Note
	}
	return all
}

// Cut returns the latest compaction, as a replica with no memory would find it.
func (p *Policy) Cut(h *history.History, terms plan.Terms) plan.Cut {
	cut, _ := p.Decide(&Trigger{}, h, terms)
	return cut
}
