package workspace

import (
	"context"

	"winnow/internal/turn"
)

// Add is the [turn.Adder] of workspaces and their extension. A workspace that
// does not exist yet adds nothing, so that its first conversation can be held.
func (s *Service) Add(ctx context.Context, prompt turn.Prompt, additions *turn.Additions) error {
	address, err := addressOf(prompt.Caller, prompt.Workspace)
	if err != nil {
		return err
	}
	st := s.loadOrLast(ctx, address)
	ws, err := st.admit(prompt.Caller, Viewer)
	if err != nil || !ws.Exists() {
		return err
	}
	if err := st.stopped(); err != nil {
		return err
	}
	additions.Rules = st.block().text
	if s.extension.OnPrompt != nil {
		s.extension.OnPrompt(ctx, ws, prompt, additions)
	}
	return nil
}
