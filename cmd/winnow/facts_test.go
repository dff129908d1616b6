package main

import (
	"strings"
	"testing"

	"winnow/internal/testkit/proxytest"
)

func TestFactsCommands(t *testing.T) {
	w := proxytest.Start(t, proxytest.NewUpstream(t, nil), nil)
	facts := func(args ...string) (string, error) {
		var out strings.Builder
		root := rootCommand()
		root.SetOut(&out)
		root.SetErr(&out)
		root.SetArgs(append([]string{"facts", "--url", w.URL, "--key", proxytest.Key}, args...))
		err := root.ExecuteContext(t.Context())
		return out.String(), err
	}
	expect := func(want string, args ...string) string {
		t.Helper()
		got, err := facts(args...)
		if err != nil || !strings.Contains(got, want) {
			t.Fatalf("facts %q = %q, %v; want %q", args, got, err, want)
		}
		return got
	}

	expect("Facts are on in home.", "on", "home")
	added := expect("2024-05-08  The gate is [31m green.\n", "add", "home", "The gate\nis \x1b[31m green.", "--time", "2024-05-08T10:00:00Z", "--source", "a note")
	id := strings.Fields(added)[0]
	expect(added, "search", "home", "which", "gate?")
	expect(`"source":"a note"`, "search", "home", "--json")
	expect("No facts found.", "search", "home", "gate", "--max-tokens", "2")
	if got, err := facts("delete", "home", "unknown", id); err == nil || !strings.Contains(err.Error(), `no fact "unknown"`) || !strings.Contains(got, id) {
		t.Errorf("delete = %q, %v; want one failure and one deletion", got, err)
	}
	expect("No facts found.", "search", "home")
}
