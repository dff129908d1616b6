package reuse

import "math/bits"

// A Feature is a property of an item with a fixed number of levels.
type Feature struct {
	Name   string
	Levels int
	Since  int // the version of the weights that brought it; 0 for the first
}

// A row collects the columns of one item, one for each feature.
type row struct {
	columns []uint16
	width   int
	since   int        // of the features that are added next
	layout  *[]Feature // if set, the features are listed here too
}

func (r *row) add(name string, levels, level int) {
	r.columns = append(r.columns, uint16(r.width+min(level, levels-1)))
	r.width += levels
	if r.layout != nil {
		*r.layout = append(*r.layout, Feature{name, levels, r.since})
	}
}

// addPair adds a feature with a level for each pair of levels.
func (r *row) addPair(name string, aLevels, a, bLevels, b int) {
	r.add(name, aLevels*bLevels, min(a, aLevels-1)*bLevels+min(b, bLevels-1))
}

// octave grades a count: 0, 1, 2-3, 4-7 and so on.
func octave[N int | int32](n N) int { return bits.Len(uint(n)) }

// ageLevel grades an age by octaves, and keeps level 0 for never.
func ageLevel(age int) int {
	if age >= never {
		return 0
	}
	return 1 + octave(age)
}

// share grades part/whole: level 0 if there is no whole, 1 for none of it, 6
// for all of it, and quarters between.
func share(part, whole uint8) int {
	switch {
	case whole == 0:
		return 0
	case part == 0:
		return 1
	}
	return 2 + 4*int(part)/int(whole)
}

const shareLevels = 7

func level(set bool) int {
	if set {
		return 1
	}
	return 0
}
