//go:build unix

package faulttest

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"winnow/internal/testkit/redistest"
)

// stepUntil keeps an agent going until a request's write is missed for a reason.
func stepUntil(p *process, a *agent, reason string) {
	p.t.Helper()
	redistest.Eventually(p.t, "a write is missed with "+reason, func() bool {
		_, logged := a.step(p)
		return logged.ArchiveMissed && strings.Contains(logged.StoreFault, reason)
	})
}

func TestRequestsAreServedThroughEveryFaultOfRedis(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	relay := redistest.StartRelay(t, server)
	p, a := serve(t, relay.URL()), newAgent("agent")
	recoveries := func() int { return strings.Count(p.log(), "store is back") }
	faults := []struct {
		name       string
		begin, end func()
		reason     string
	}{
		{"stopped", server.Stop, func() { server.Restart(t) }, "store unavailable"},
		{"hung", func() { server.SetPaused(t, true) }, func() { server.SetPaused(t, false) }, "store unavailable"},
		{"full", func() { server.SetFull(t, true) }, func() { server.SetFull(t, false) }, "maxmemory"},
		{"slow", func() { relay.Delay(150 * time.Millisecond) }, func() { relay.Delay(0) }, "in time"},
	}
	a.stepToBeStored(p)
	for _, fault := range faults {
		t.Log("Redis is", fault.name)
		before := recoveries()
		fault.begin()
		stepUntil(p, a, fault.reason)
		a.step(p) // streamed, if the last was not
		if fault.reason != "store unavailable" {
			fault.end()
		} else {
			if reply := a.fetch(p); reply.Status != http.StatusServiceUnavailable {
				t.Errorf("reading a conversation gave %d %s", reply.Status, reply.Body)
			}
			fault.end()
			redistest.Eventually(t, "the store is back", func() bool { return recoveries() > before })
		}
		a.stepToBeStored(p)
	}
}

func TestStartWithoutRedisOverTLS(t *testing.T) {
	t.Parallel()
	server, address, certificate := redistest.StartTLS(t, "--requirepass", "s3cret")
	server.Stop()
	p, a := serve(t, "rediss://:s3cret@"+address+"?ca_file="+url.QueryEscape(certificate)), newAgent("agent")
	stepUntil(p, a, "store unavailable")
	server.Restart(t)
	p.awaitMessage("store is back")
	a.stepToBeStored(p)
	if strings.Contains(p.log(), "s3cret") {
		t.Error("the password is in the log")
	}
}

func TestRequestsAreServedWhileAClusterLacksANode(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 0)
	p := serve(t, cluster[0].URL())
	var agents []*agent
	for i := range 8 {
		agents = append(agents, newAgent(fmt.Sprint("agent-", i)))
		agents[i].stepToBeStored(p)
	}

	cluster[0].Stop()
	unaffected := 0
	for _, a := range agents {
		if a.fetch(p).Status == http.StatusOK {
			a.stepToBeStored(p)
			unaffected++
		} else {
			stepUntil(p, a, "store unavailable")
		}
	}
	if unaffected == 0 || unaffected == len(agents) {
		t.Errorf("%d of %d conversations were unaffected", unaffected, len(agents))
	}

	cluster[0].Restart(t)
	p.awaitMessage("store is back")
	for _, a := range agents {
		a.stepToBeStored(p)
	}
}
