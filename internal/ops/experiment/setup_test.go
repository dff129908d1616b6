package experiment

import (
	"os"
	"path/filepath"
	"testing"

	"winnow/config"
)

func TestAnArmsWeightsAreKnownByTheirContent(t *testing.T) {
	summary := func(path, content string) string {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return Setups(config.Experiment{Arms: []config.Arm{{Eviction: config.Eviction{Weights: path}}}})[0].Summary()
	}
	here, there := filepath.Join(t.TempDir(), "a.json"), filepath.Join(t.TempDir(), "b.json")
	if first := summary(here, "1"); first != summary(there, "1") || first == summary(here, "2") {
		t.Errorf("%q must follow the file's content, and not its path", first)
	}
}
