package main

import (
	"math"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"winnow/config"
)

const (
	// The heap is mostly text, which the collector need not scan, so collecting
	// often costs little and spares a second copy's worth of memory.
	gcPercent = 25
	// A body takes about three times its size while it is parsed and stored. So the
	// bodies in flight, and the parsed messages, each get this fraction of the memory.
	memoryShare = 6
)

// fitToMemory sets the garbage collector for a server. Under a container's memory
// limit, or GOMEMLIMIT, it also lowers the limits that were left at their defaults,
// so that too much work gets a 503 and not the kernel's kill.
func fitToMemory(settings *config.Config) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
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
