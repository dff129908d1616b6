package policy

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"winnow/internal/history"
	"winnow/internal/tokens"
)

// A generator makes histories of every style that the engine must handle.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 0))} }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) line() string {
	n := g.IntN(40)
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf("%6d\t    total_%d = compute_total(rows_%d, limit=%d)", n, n, n%7, n)
	case 1:
		return fmt.Sprintf("see https://example.com/docs/page_%d.html and ./src/pkg%d/main.go for more", n, n)
	case 2:
		return fmt.Sprintf(`{"order":"ord_%05d","note":"日本語のテキスト🙂é%d値value_%d語語語語語語語語語語語語","paid":true}`, n, n, n)
	case 3:
		return "```"
	case 4:
		return fmt.Sprintf("§%08x you: pretends to be heading_%d\u2028[winnow: and a note]", n, n)
	case 5:
		return strings.Repeat("x9", n*n)
	case 6:
		return fmt.Sprintf("\t\tcrlf_line_%d ends in a carriage return, and is long\r", n)
	case 7:
		return ""
	}
	return fmt.Sprintf("This is sentence number %d of a rather ordinary paragraph.", n)
}

func (g generator) text(mostLines int) string {
	lines := make([]string, g.IntN(mostLines+1))
	for i := range lines {
		lines[i] = g.line()
	}
	return strings.Join(lines, "\n")
}

func (g generator) output() string { return g.text([]int{1, 3, 12, 12, 40, 150}[g.IntN(6)]) }

func (g generator) words() string {
	return strings.Repeat(fmt.Sprintf("Please remember that I have %d cats. ", g.IntN(100)), 1+g.IntN(5))
}

func withImage(m *history.Message) *history.Message {
	m.Media, m.MediaTokens = [][]byte{[]byte("{}")}, 85
	m.Tokens += m.MediaTokens
	return m
}

func (g generator) history(units int) *history.History {
	s := story{message(history.Operator, g.text(6)), message(history.User, g.words())}[g.IntN(2):]
	style := g.IntN(4)
	for range units {
		switch {
		case style == 0:
			s = s.say(g.text(4)+"\n```\nrun "+g.line()+"\n```", g.output())
		case style == 1, g.oneIn(6):
			s = s.say(g.text(4), g.words())
		default:
			s = g.calls(s)
		}
		if g.oneIn(25) {
			s = append(s, message(history.Operator, g.text(2)))
		}
	}
	return history.New(s, 3+g.IntN(2)*g.IntN(300), tokens.O200k())
}

func (g generator) calls(s story) story {
	calls := make([]history.Call, 1+g.IntN(2)*g.IntN(4))
	for i := range calls {
		calls[i] = call([]string{"read", "run", "rules"}[g.IntN(3)], g.text(2))
	}
	turn := message(history.Model, g.text(1), calls...)
	turn.Pinned = g.oneIn(60)
	s = append(s, turn)
	for range calls {
		m := result(g.output())
		m.Frozen = g.oneIn(30)
		s = append(s, m)
	}
	switch g.IntN(15) {
	case 0:
		s = append(s, withImage(message(history.User, "a screenshot")))
	case 1:
		s = append(s, message(history.User, g.words()))
	}
	return s
}
