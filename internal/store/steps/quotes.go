package steps

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"winnow/internal/base/rawjson"
	"winnow/internal/turn"
)

// A rule or a fact can be erased from its workspace, and no copy may then remain. So a
// step stores only the name of each rule or fact, and not its text. Each name stands
// between two nameMarks. JSON cannot hold that byte, so a mark is never mistaken for a
// body's own text.
const nameMark = "\x00"

// Hole is the line that a restored body shows in place of a rule or a fact that has
// been erased.
const Hole = "[erased: a rule or fact that has since been deleted]\n"

// A Lookup returns the text of the rule or fact with the given name (see [turn.Quote]).
// The result found is false if that rule or fact has been erased.
type Lookup func(ctx context.Context, name string) (text string, found bool, err error)

// spelled returns text as it stands inside a JSON string.
func spelled(text string) string {
	quoted := rawjson.String(text)
	return string(quoted[1 : len(quoted)-1])
}

// withholder returns a function that takes a segment of a body, and replaces each
// quoted rule or fact with its name. The function changes only text that the workspace
// added, so the client's own words stay even where a fact repeats them.
func withholder(additions turn.Additions) func([]byte) []byte {
	if len(additions.Quotes) == 0 {
		return func(text []byte) []byte { return text }
	}
	// Where one quote begins with another, the longer must be tried first.
	longestFirst := func(a, b turn.Quote) int { return len(b.Text) - len(a.Text) }
	var pairs []string
	for _, quote := range slices.SortedFunc(slices.Values(additions.Quotes), longestFirst) {
		if quote.Text != "" {
			pairs = append(pairs, spelled(quote.Text), nameMark+spelled(quote.Name)+nameMark)
		}
	}
	inAddition := strings.NewReplacer(pairs...)
	pairs = nil
	for _, added := range append([]turn.Attachment{{Text: additions.Rules}}, additions.Attachments...) {
		if text := spelled(added.Text); text != "" {
			pairs = append(pairs, text, inAddition.Replace(text))
		}
	}
	inBody := strings.NewReplacer(pairs...)
	return func(text []byte) []byte { return []byte(inBody.Replace(string(text))) }
}

// restore replaces each name with the text of its rule or fact, or with [Hole] if the
// rule or fact has been erased.
func restore(ctx context.Context, kept []byte, lookup Lookup) (body []byte, holes int, err error) {
	for i, part := range bytes.Split(kept, []byte(nameMark)) {
		if i%2 == 0 {
			body = append(body, part...)
			continue
		}
		text, found, err := lookup(ctx, rawjson.Value(`"`+string(part)+`"`).Text())
		if err != nil {
			return nil, 0, err
		}
		if !found {
			text = Hole
			holes++
		}
		body = append(body, spelled(text)...)
	}
	return body, holes, nil
}
