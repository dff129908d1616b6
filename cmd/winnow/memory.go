package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"winnow/config"
)

const (
	// Between two collections the heap may grow by gcRoom bytes, or by gcPercent if that
	// is more. Go's default would double a large heap, which is mostly text that costs
	// little to scan, and would collect a small heap several times in one request.
	gcRoom    = 24 << 20
	gcPercent = 10
	// A body takes about three times its size while it is parsed and stored. So the
	// bodies in flight, and the parsed messages, each get this fraction of the memory.
	memoryShare = 6
)

var pacing sync.Once

// paceCollector sets the room until the next collection, and runs again after that one.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(int(100*gcRoom/max(live[0].Value.Uint64(), gcRoom/4)), gcPercent))
	runtime.AddCleanup(new([16]byte), func(struct{}) { paceCollector() }, struct{}{})
}

// fitToMemory sets the garbage collector for a server. Under a container's memory
// limit, or GOMEMLIMIT, it also lowers the limits that were left at their defaults,
// so that too much work gets a 503 and not the kernel's kill.
func fitToMemory(settings *config.Config) {
	if os.Getenv("GOGC") == "" {
		pacing.Do(paceCollector)
	}
	_, _ = memlimit.Set(memlimit.WithRatio(0.85)) // it fails where there are no containers
	limit := debug.SetMemoryLimit(-1)
	if limit == math.MaxInt64 {
		return
	}
	defaults, share := config.Default(), config.Bytes(limit/memoryShare)
	if settings.MaxBody == defaults.MaxBody {
		settings.MaxBody = min(settings.MaxBody, share)
	}
	if settings.MaxInFlight == defaults.MaxInFlight {
		settings.MaxInFlight = max(min(settings.MaxInFlight, share), settings.MaxBody)
	}
	if settings.ParseCache == defaults.ParseCache {
		settings.ParseCache = min(settings.ParseCache, share)
	}
}
