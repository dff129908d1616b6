package need

import "math/bits"

// A Feature is a property with a fixed number of levels. Each level has a weight.
type Feature struct {
	Name   string
	Levels int
}

// A row collects the columns of one example, one for each feature.
type row struct {
	columns []uint16
	width   int
	layout  *[]Feature // if set, the features are listed here too
}

func (r *row) add(name string, levels, level int) {
	r.columns = append(r.columns, uint16(r.width+min(level, levels-1)))
	r.width += levels
	if r.layout != nil {
		*r.layout = append(*r.layout, Feature{name, levels})
	}
}

// addPair adds a feature with a level for each pair of levels.
func (r *row) addPair(name string, aLevels, a, bLevels, b int) {
	r.add(name, aLevels*bLevels, min(a, aLevels-1)*bLevels+min(b, bLevels-1))
}

// octave grades a count: 0, 1, 2-3, 4-7 and so on.
func octave(n int) int { return bits.Len(uint(n)) }

func level(set bool) int {
	if set {
		return 1
	}
	return 0
}
