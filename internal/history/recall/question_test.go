package recall

import (
	"testing"
)

func TestOneLineForm(t *testing.T) {
	for line, want := range map[string]Question{
		"_recall §a1b2c3d4":               {ID: "§a1b2c3d4"},
		"\n`_recall a1b2c3d4 2`\n":        {ID: "a1b2c3d4", Chunk: 2},
		"_recall §a1b2c3d4 chunk 2/5":     {ID: "§a1b2c3d4", Chunk: 2},
		"_recall_meta":                    {Meta: true},
		"_recall_meta page 3":             {Meta: true, Page: 3},
		"_recall_meta §a1b2c3d4":          {Meta: true, ID: "§a1b2c3d4"},
		"_recall_meta  the staging port ": {Meta: true, Query: "the staging port"},
	} {
		if got, ok := FromLine(line); !ok || got != want {
			t.Errorf("%q gives %+v, %t", line, got, ok)
		}
	}
	for _, prefix := range []string{"I", "_x", "_recall i", "_recalled", "_recall §a1b2c3d4 a", "_recall §a1b2c3d4\nx", "_recall_meta a\nb", "``"} {
		if MayBeLine(prefix) {
			t.Errorf("%q is held back", prefix)
		}
	}
}

// A line that was let through in part would leak to the client.
func FuzzEveryBeginningOfTheLineIsHeldBack(f *testing.F) {
	for _, seed := range []string{"_recall [§ a1b2c3d4], chunk 2/5 \n", " `_recall_meta a b`", "_recall a1b2c3d4 12", "\u00a0_recall_meta é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if _, ok := FromLine(line); !ok {
			return
		}
		for end := range line {
			if !MayBeLine(line[:end]) {
				t.Fatalf("%q is let through", line[:end])
			}
		}
	})
}
