package tokens

import (
	"testing"
	"unicode"
)

// A new version of Unicode could put letters past the end of the table.
func TestNoLetterOrNumberLiesPastTheTable(t *testing.T) {
	for _, table := range []*unicode.RangeTable{unicode.L, unicode.N} {
		if last := table.R32[len(table.R32)-1].Hi; int(last) >= len(classes) {
			t.Errorf("%U is past the table's end, %U", last, len(classes))
		}
	}
}
