package workspace

import (
	"context"
	"fmt"
	"slices"

	"winnow/internal/turn"
)

// Add is the [turn.Adder] of workspaces and their extension. A workspace that
// does not exist yet only warns, so that its first conversation can be held.
func (s *Service) Add(ctx context.Context, prompt turn.Prompt, additions *turn.Additions) error {
	address, err := addressOf(prompt.Caller, prompt.Workspace)
	if err != nil {
		return err
	}
	st, fresh := s.loadOrLast(ctx, address)
	ws, err := st.admit(prompt.Caller, Viewer)
	if err != nil {
		return err
	}
	if !ws.Exists() {
		additions.Warning = fmt.Sprintf("workspace %+q does not exist, so no rules or facts were added", ws.Name)
		if !fresh {
			additions.Warning = fmt.Sprintf("workspace %+q could not be read, so no rules or facts were added", ws.Name)
		}
		return nil
	}
	if err := st.stopped(); err != nil {
		return err
	}
	additions.Rules, additions.Quotes = st.block().text, slices.Clip(st.block().quotes)
	if s.extension.OnPrompt != nil {
		s.extension.OnPrompt(ctx, ws, prompt, additions)
	}
	return nil
}
