package tokens

import (
	"math/rand/v2"
	"testing"
)

// Windows this small often end inside a token, which the real one almost never
// does, so they show that the check at the seams catches every wrong count.
func TestWindowsGiveTheWholeCountOrRefuse(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	vocab := O200k().vocab
	var proved, refused int
	for range 3000 {
		piece := randomText(random, []string{"a", "aa", "the", "inter", "nation", "al", "s", "中文"}, 1+random.IntN(30))
		window := 8 + random.IntN(60)
		got, ok := new(merger).mergeInWindows(vocab, piece, window)
		if want := new(merger).merge(vocab, piece); ok && got != want {
			t.Fatalf("%q in windows of %d counts %d, want %d", piece, window, got, want)
		}
		if !ok {
			refused++
		} else if len(piece) > window {
			proved++
		}
	}
	if proved == 0 || refused == 0 {
		t.Errorf("%d pieces were proved and %d refused, want some of each", proved, refused)
	}
}

func TestLongPiecesStayInWindows(t *testing.T) {
	for name, text := range hardTexts(16 * mergeWindow) {
		if _, ok := new(merger).mergeInWindows(O200k().vocab, text, mergeWindow); !ok {
			t.Errorf("%s: a seam failed, so memory grows with the piece", name)
		}
	}
}
