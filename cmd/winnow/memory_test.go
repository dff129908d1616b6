package main

import (
	"runtime/debug"
	"testing"

	"winnow/config"
)

func TestAMemoryLimitLowersOnlyTheLimitsLeftAtTheirDefaults(t *testing.T) {
	t.Setenv("GOGC", "100")
	t.Setenv("GOMEMLIMIT", "300MiB") // so that no container's limit replaces it
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(300 << 20))

	settings := config.Default()
	settings.ParseCache = 200 << 20
	fitToMemory(&settings)
	if settings.MaxBody != 50<<20 || settings.MaxInFlight != 50<<20 || settings.ParseCache != 200<<20 {
		t.Errorf("max_body %d, max_in_flight %d, parse_cache %d", settings.MaxBody, settings.MaxInFlight, settings.ParseCache)
	}
}
