package wire

import (
	"strings"
	"testing"

	"winnow/internal/history/recall"
)

func FuzzLineGateAgreesWithCutLine(f *testing.F) {
	for _, text := range []string{"a\n\n _recall §deadbeef 2\n\n", "\n\n`_recall_meta x`\n_recall §1\nno", "_recall §1\n_recall §2", "x _recall §1", "a\n_re\nb"} {
		f.Add(text, uint8(1))
		f.Add(text, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		runes := []rune(text[:min(len(text), 300)])
		text = string(runes)
		var gate LineGate
		var shown string
		for step := max(int(size), 1); len(runes) > 0; runes = runes[min(step, len(runes)):] {
			shown += gate.Add(string(runes[:min(step, len(runes))]))
		}
		rest, line := gate.End()
		wantShown, wantLine := CutLine(text)
		_, asks := recall.FromLine(line)
		if shown+rest != wantShown || line != wantLine || !strings.HasPrefix(text, wantShown) || asks == (wantShown == text) {
			t.Errorf("%q: streamed %q and %q, whole %q and %q", text, shown+rest, line, wantShown, wantLine)
		}
	})
}
