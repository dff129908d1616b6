package policy

import (
	"maps"
	"slices"
	"testing"

	"winnow/config"
)

func TestEveryNamedPolicyHasASelector(t *testing.T) {
	got, want := slices.Sorted(maps.Keys(selectors)), slices.Sorted(slices.Values(config.Policies))
	if !slices.Equal(got, want) {
		t.Errorf("there are selectors for %v, and the settings allow %v", got, want)
	}
}
