package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"winnow/internal/turn"
)

// Quote names a text that the workspace adds to a prompt. The id must not hold the text.
func (w Workspace) Quote(id, text string) turn.Quote {
	return turn.Quote{Name: w.ID + " " + id + " " + w.Address, Text: text}
}

// Quoted returns the text of a [turn.Quote], unless it has been erased since.
func (s *Service) Quoted(ctx context.Context, name string) (text string, found bool, err error) {
	workspaceID, rest, _ := strings.Cut(name, " ")
	id, address, _ := strings.Cut(rest, " ")
	ws, err := s.At(ctx, address)
	if err != nil || !ws.Exists() || ws.ID != workspaceID {
		return "", false, err
	}
	if !strings.HasPrefix(id, rulePrefix) && s.extension.Quoted != nil {
		return s.extension.Quoted(ctx, ws, id)
	}
	text, found = ws.state.lines()[id]
	return text, found, nil
}

// line is how a version appears in the block. Its id goes by the text, since a
// purged rule's key and numbers may be used again.
func (v Version) line() (id, text string) {
	text = "- " + escapeMarks(strings.TrimSpace(string(v.Text))) + "\n"
	return fmt.Sprintf("%s%.12x", rulePrefix, sha256.Sum256([]byte(text))), text
}

func (st *state) allLines() map[string]string {
	lines := map[string]string{}
	for _, r := range st.rules {
		for _, v := range r {
			id, text := v.line()
			lines[id] = text
		}
	}
	return lines
}
