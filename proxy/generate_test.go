package proxy_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"winnow/internal/testkit/provider"
	. "winnow/internal/testkit/proxytest"
)

// A generator makes valid runs of every shape. Each line of text names the
// run and who wrote it, so that a test can tell where a piece came from.
type generator struct {
	*rand.Rand
	run, lines int
	tools      bool
	reminders  bool // operator's messages in mid-history
	strict     bool // see promiseFormat
	thinks     bool // the model reasons in most turns, and before it recalls
}

func newGenerator(seed int, format promiseFormat) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), run: seed, strict: format.strict, thinks: format.strict}
	g.tools, g.reminders = g.IntN(3) > 0, g.IntN(4) == 0 && !provider.IsGemini(format.Dialect)
	return g
}

var oddities = []string{"", "", "", ` "quoted" \ <&>`, " 日本語のテキスト🙂", " <|endoftext|>", "\t/usr/lib/x86_64.so", " https://example.com/a?b=1"}

func (g *generator) text(origin string, lines int) string {
	var text []string
	for range lines {
		g.lines++
		text = append(text, fmt.Sprintf("%s~%d~ id_%d is %x%s", origin, g.run, g.lines%23, g.Uint32(), oddities[g.IntN(len(oddities))]))
	}
	return strings.Join(text, "\n")
}

func (g *generator) observation() string {
	return g.text("TOOL", []int{0, 1, 2, 5, 5, 12, 12, 30, 30, 70, 300}[g.IntN(11)])
}

func (g *generator) head() Prompt {
	p := Prompt{Messages: []Message{{Role: "user", Text: g.text("PERSON", 1+g.IntN(3))}}, Stream: g.IntN(2) == 0}
	if g.IntN(4) > 0 {
		p.Messages = append([]Message{{Role: "system", Text: g.text("OPERATOR", 1+g.IntN(12))}}, p.Messages...)
	}
	if g.tools {
		p.Tools = []string{"read", "run"}
	}
	p.Extra = `"seed":9007199254740993,"temperature":0.0,"vendor":{"z":1,"a":[1.50]}`
	p.Cache = []string{"", "5m", "1h"}[g.run%3]
	return p
}

// reply returns a model's turn. The first one of a run with tools calls them.
func (g *generator) reply(step int) Reply {
	reply := Reply{Text: g.text("MODEL", 1+g.IntN(3))}
	if luck := g.IntN(3); luck == 0 || g.thinks && luck == 1 {
		reply.Reasoning = g.text("MODEL", 1)
	}
	if !g.tools || step > 0 && g.IntN(5) == 0 {
		return reply
	}
	if g.IntN(2) == 0 {
		reply.Text = ""
	}
	reused := g.IntN(3) == 0 && !g.strict
	for n := range 1 + g.IntN(3)*g.IntN(2) {
		call := Call{ID: fmt.Sprintf("call_%d_%d", step, n), Name: "read", Arguments: fmt.Sprintf(`{"path":"f/%x.go"}`, g.Uint32())}
		if reused {
			call.ID = fmt.Sprintf("call_%d", n)
		}
		reply.Calls = append(reply.Calls, call)
	}
	return reply
}

// follow returns what a client adds after a model's turn.
func (g *generator) follow(turn Message) []Message {
	var next []Message
	for _, call := range turn.Calls {
		next = append(next, Message{Role: "tool", CallID: call.ID, Text: g.observation(), Parts: g.IntN(4) == 0})
	}
	switch luck := g.IntN(12); {
	case !g.tools:
		text := g.observation()
		if text == "" && g.strict {
			text = "no output"
		}
		next = append(next, Message{Role: "user", Text: text, Parts: luck < 3})
	case len(next) == 0 || luck == 0:
		next = append(next, Message{Role: "user", Text: g.text("PERSON", 1+g.IntN(2))})
	case luck == 1:
		next = append(next, Message{Role: "user", Text: g.text("SCREEN", 1), Image: fmt.Sprintf("https://example.com/%x.png", g.Uint32())})
	}
	if g.reminders && g.IntN(4) == 0 {
		next = append(next, Message{Role: "developer", Text: g.text("OPERATOR", 1)})
	}
	return next
}
