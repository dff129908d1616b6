package session_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "winnow/internal/testkit/proxytest"
)

var update = flag.Bool("update", false, "rewrite the golden views")

// TestGoldenViews holds what the upstream gets, so that any change to what a
// model sees shows in a diff. Read that diff as the model would.
func TestGoldenViews(t *testing.T) {
	twoTasks := ToolRun(8, 12).With(
		Message{Role: "assistant", Text: "The build fails because file_3.go lacks an import."},
		Message{Role: "user", Text: "Fix it, and never touch the vendor folder."})
	for step := 9; step <= 16; step++ {
		twoTasks = twoTasks.With(ToolStep(step, 12)...)
	}
	runs := map[string]Prompt{"tools": twoTasks, "text": TextRun(16, 12)}

	upstream := NewUpstream(t, nil)
	w := Start(t, upstream, Budget(2400))
	for _, dialect := range Dialects {
		for name, prompt := range runs {
			for _, policy := range []string{"recent", "mask", "lre", "excerpt"} {
				if dialect != Dialects[0] && (policy != "excerpt" || name != "tools") {
					continue // the other formats differ only in how they spell a view
				}
				w.Ask(dialect, prompt, "X-Winnow-Policy", policy)
				path := filepath.Join("testdata", fmt.Sprintf("%s-%s-%s.txt", strings.ToLower(dialect.Name()), name, policy))
				compareGolden(t, path, readable(upstream.Last().Body))
			}
		}
	}
}

// readable breaks a body at its messages and at the line ends in its strings.
func readable(body []byte) []byte {
	body = bytes.ReplaceAll(body, []byte(`},{`), []byte("},\n\n{"))
	return append(bytes.ReplaceAll(body, []byte(`\n`), []byte("\\n\n")), '\n')
}

func compareGolden(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("the view is not that of %s (%v); go test ./internal/session -run Golden -update rewrites it", path, err)
	}
}
