package catalog

import (
	"fmt"
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/plan"
)

const (
	maxPageRows = 50
	// rowTokens is about the largest size of the line that describes one message.
	rowTokens     = 64
	causeTokens   = 16
	openingTokens = 20
)

func listing(text string) Answer {
	return Answer{Text: text, Placeholder: "[this list was removed to save space]"}
}

// The method "evicted" returns the indexes of the messages that the view does not hold
// whole. If several messages are identical, it returns only the last of them.
func (c *Catalog) evicted() []int {
	var evicted []int
	seen := map[history.Sum]bool{}
	for i, m := range slices.Backward(c.History.Messages) {
		hasContent := m.Text()+m.Rare().Hosted != "" || len(m.Calls) > 0 || len(m.Media) > 0
		if c.Plan.Fate(i).Action != plan.Keep && hasContent && !seen[m.Sum] {
			evicted, seen[m.Sum] = append(evicted, i), true
		}
	}
	slices.Reverse(evicted)
	return evicted
}

func (c *Catalog) page(number int) Answer {
	evicted := c.evicted()
	rows := min(max(c.ChunkTokens/rowTokens, 1), maxPageRows)
	pages := max((len(evicted)+rows-1)/rows, 1)
	if number > pages {
		return miss("there are pages 1 to %d, and no page %d", pages, number)
	}
	lines := []string{fmt.Sprintf("[page %d/%d of %d removed or shortened messages, oldest first]", number, pages, len(evicted))}
	for _, i := range evicted[(number-1)*rows : min(number*rows, len(evicted))] {
		lines = append(lines, c.row(i, c.opening(i)))
	}
	return listing(strings.Join(lines, "\n"))
}

// row describes message i on one line, and appends the given detail.
func (c *Catalog) row(i int, detail string) string {
	h := c.History
	return fmt.Sprintf("%s step %d, %s, %d tokens%s", h.ID(i), h.UnitOf(i)+1, c.origin(i), h.Messages[i].Tokens, detail)
}

func (c *Catalog) origin(i int) string {
	if cause := c.cause(i); cause != nil {
		return "result of " + c.shorten(cause.Name+"("+cause.Arguments+")", causeTokens)
	}
	return c.History.Messages[i].Role.String()
}

func (c *Catalog) cause(i int) *history.Call {
	unit := c.History.UnitOf(i)
	if unit < 0 || c.History.Messages[i].Role != history.Tool {
		return nil
	}
	if c.causes == nil {
		c.causes = map[int][]*history.Call{}
	}
	if c.causes[unit] == nil {
		c.causes[unit] = c.History.Causes(unit)
	}
	return c.causes[unit][i-c.History.Units[unit].Start]
}

func (c *Catalog) opening(i int) string {
	return ": " + c.shorten(strings.TrimSpace(c.History.Messages[i].Recallable()), openingTokens)
}

// shorten returns the start of the text's first line, with an ellipsis if anything was
// left out.
func (c *Catalog) shorten(text string, limit int) string {
	head := c.History.Encoding.Head(text, limit)
	if end := strings.IndexAny(head, "\r\n"); end >= 0 {
		head = head[:end]
	}
	if len(head) < len(text) {
		head += " …"
	}
	return head
}
