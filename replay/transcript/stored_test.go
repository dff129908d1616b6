package transcript

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"winnow/cache"
	"winnow/internal/store"
)

func TestTheStoreGivesEveryTenantsBranches(t *testing.T) {
	archive, err := cache.Open(filepath.Join(t.TempDir(), "store.db"), cache.Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	save := func(tenant, conversation, format, messages string) {
		t.Helper()
		snapshot := store.Snapshot{Format: format, Messages: runsOf(t, openText(t, messages))[0].History.Elements(), Time: time.Now()}
		if err := archive.Save(t.Context(), store.Ref{Tenant: tenant, Conversation: conversation}, snapshot); err != nil {
			t.Fatal(err)
		}
	}
	save("bo", "c", "chat", chat("x"))
	save("bo", "c", "chat", chat("x", "y", "z"))
	save("al", "c", "chat", chat("a", "b", "one"))
	save("al", "c", "chat", chat("a", "b", "two"))
	save("cy", "c", "telepathy", chat("?"))

	set := open(t, Source{Archive: archive})
	got := summary(t, set)
	if got != "a b one | a b two | x y z" && got != "a b two | a b one | x y z" {
		t.Errorf("read %q", got)
	}
	if runs := runsOf(t, set); runs[0].Group != "al/c" || runs[1].Group != "al/c" || runs[0].Name == runs[1].Name {
		t.Errorf("two branches are %q in %q and %q in %q", runs[0].Name, runs[0].Group, runs[1].Name, runs[1].Group)
	}
	if len(set.Bad) != 1 || !strings.Contains(set.Bad[0].Error(), `cy/c: the wire format "telepathy"`) {
		t.Errorf("the errors are %v", set.Bad)
	}
}
