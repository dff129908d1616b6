package replay

import (
	"time"

	"winnow/internal/history"
	"winnow/internal/models"
	"winnow/internal/session"
	"winnow/internal/turn"
	"winnow/replay/transcript/agentlog"
)

// keepWarm charges the pings that would have followed step n under winnow run, and
// tells the session of them. A log does not say when its agent quit, so all the
// pings after its last step are charged.
func (p *player) keepWarm(n int, usage turn.Usage) {
	c, calls := p.actual.calls[n], callsTools(p.History, n)
	if c.time.IsZero() || c.unbilled || !p.canPing(c.model) || p.Subagent && !calls {
		return
	}
	due := p.view.Pings(session.Wait{Prompt: usage, Calls: calls, AgentLives: true})
	sent := due.Count
	if sent == 0 {
		return
	}
	if n+1 < len(p.actual.calls) {
		next := p.actual.calls[n+1]
		pause := next.time.Sub(c.time)
		sent = min(sent, max(int((pause-1)/due.Every), 0))
		p.billing.warmed = pause > due.TTL && pause <= time.Duration(sent)*due.Every+due.TTL && next.name == c.name
	}
	if sent > 0 {
		p.session = p.session.Warmed(c.time.Add(time.Duration(sent) * due.Every))
		p.billing.chargePings(c.model, sent)
	}
}

// canPing reports whether the proxy could have pinged. The models that can be
// pinged are those with a fee for a write to the cache. pi sends its own pings, and
// Codex has a web search that the provider runs.
func (p *player) canPing(model *models.Model) bool {
	return hasWriteFee(model) && p.Agent != agentlog.Pi && p.Agent != agentlog.Codex
}

func hasWriteFee(model *models.Model) bool {
	return model.HasInputPrice() && model.Price.CacheWrite > model.Price.Input
}

// callsTools reports whether the model's turn at a step called any tool.
func callsTools(h *history.History, step int) bool {
	for _, m := range h.Messages[h.Units[step].Start:h.Units[step].End] {
		if len(m.Calls) > 0 {
			return true
		}
	}
	return false
}
