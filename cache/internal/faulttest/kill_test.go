//go:build unix

package faulttest

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/storetest"
)

func TestKillUnderLoadLosesNoConfirmedHistory(t *testing.T) {
	t.Parallel()
	storetest.EachLocation(t, func(t *testing.T, location string) {
		agents := make([]*agent, 6)
		for i := range agents {
			agents[i] = newAgent(fmt.Sprint("agent-", i))
		}
		p := serve(t, location)
		for range 2 {
			completed := loadAndKill(p, agents)
			lines := p.lines()
			p = serve(t, location)
			checked := 0
			for i, a := range agents {
				// Each history holds those before it, so the last one stands for all.
				for _, taken := range slices.Backward(completed[i]) {
					if at := slices.IndexFunc(lines, taken.isLoggedBy); at >= 0 && !lines[at].ArchiveMissed {
						checked++
						// On a busy machine a read can time out. Nothing writes here, so waiting cannot hide a loss.
						kept := fmt.Sprintf("the history of %s with %d messages is read back", a.name, len(taken.messages))
						redistest.Eventually(t, kept, func() bool { return a.stored(p, taken) })
						break
					}
				}
			}
			if checked == 0 {
				t.Error("no history was confirmed before the kill")
			}
		}
	})
}

// loadAndKill returns the turns that each agent completed.
func loadAndKill(p *process, agents []*agent) [][]turn {
	completed := make([][]turn, len(agents))
	var running sync.WaitGroup
	defer running.Wait()
	defer p.kill()
	for i, a := range agents {
		running.Go(func() {
			for taken, err := a.try(p); err == nil; taken, err = a.try(p) {
				completed[i] = append(completed[i], taken)
			}
		})
	}
	redistest.Eventually(p.t, "many writes are confirmed", func() bool {
		unconfirmed := func(l line) bool { return l.Conversation == "" || l.ArchiveMissed }
		return len(slices.DeleteFunc(p.lines(), unconfirmed)) >= 4*len(agents)
	})
	return completed
}
