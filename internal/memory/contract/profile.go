package contract

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// maxUnits is more than there are currencies.
const maxUnits = 200

// A profile is what the values of a column show.
type profile struct {
	kind   Type // empty when there are no values
	counts map[Type]int
	first  map[Type]cell
	units  []string
	quoted bool // numbers, but written as JSON strings
}

func profileOf(c *column) profile {
	p := profile{counts: map[Type]int{}, first: map[Type]cell{}}
	units := map[string]bool{}
	namesUnits := unitHeading.MatchString(c.name)
	for _, value := range c.cells {
		kind, unit := classify(value)
		if kind == Number && unit == "" && value.origin == jsonString {
			p.quoted = true
		}
		p.counts[kind]++
		if p.counts[kind] == 1 {
			p.first[kind] = value
		}
		if namesUnits && kind == Text {
			unit = cleanName(value.text)
		}
		if unit != "" && len(units) < maxUnits {
			units[unit] = true
		}
	}
	p.kind = p.narrowest()
	_, inHeading := cutHeading(c.name)
	if unit := cmp.Or(c.unit, inHeading); unit != "" && (p.kind == Number || p.kind == "") {
		units[unit] = true
	} else if p.kind != Number && !namesUnits {
		return p
	}
	p.units = slices.Sorted(maps.Keys(units))
	return p
}

// accepts lists the kinds of value that a column of each type may hold.
var accepts = map[Type][]Type{
	Number: {Number}, Integer: {Number}, Digits: {Digits, Number}, Boolean: {Boolean},
	Date: {Date}, DateTime: {DateTime, Date}, Time: {Time}, List: {List},
}

func (p profile) narrowest() Type {
	for _, kind := range []Type{"", Number, Digits, Boolean, Date, DateTime, Time, List} {
		if _, found := p.misfit(kind); !found {
			return kind
		}
	}
	return Text
}

// misfit returns the first value that a column of the given type could not hold.
func (p profile) misfit(want Type) (first cell, found bool) {
	for _, kind := range types[1:] {
		if value, has := p.first[kind]; has && !slices.Contains(accepts[want], kind) && (!found || value.line < first.line) {
			first, found = value, true
		}
	}
	return first, found
}

// report notes what a person might not expect.
func (p profile) report(path string, notes *notes) {
	if marker, ok := p.first[""]; ok && p.kind != Text {
		notes.add("%s: %s on line %d and its like count as empty", path, excerpt(marker.text), marker.line)
	}
	if p.kind == "" {
		notes.add("%s: no values, so its type is unknown", path)
	}
	if p.quoted && p.kind == Number {
		notes.add("%s: the numbers are in quotes, so they count as text", path)
	}
	total := -p.counts[""]
	for _, count := range p.counts {
		total += count
	}
	for _, kind := range []Type{Number, Date, DateTime} {
		if odd, _ := p.misfit(kind); p.kind == Text && 2*p.counts[kind] > total {
			advice := ""
			if odd.line < p.first[kind].line {
				advice = "; if that line is the header, set the option header_line"
			}
			notes.add("%s: mostly %s, but text because of %s on line %d%s", path, kind, excerpt(odd.text), odd.line, advice)
		}
	}
}

// declared is the type that goes into a contract. A program that reads JSON
// gets "12" as a string, whatever it looks like.
func (p profile) declared() Type {
	if p.quoted && p.kind == Number {
		return Text
	}
	return p.kind
}

func (t *table) shape() Table {
	shape := Table{Name: t.name}
	for _, c := range t.columns {
		unit := strings.Join(c.found.units, ", ")
		shape.Columns = append(shape.Columns, Column{Name: c.name, Type: c.found.declared(), Unit: unit, UnitShown: unit != ""})
	}
	return shape
}

// A Profile is the contract that some data keeps, and how the data was read.
type Profile struct {
	Contract Contract `json:"contract"`
	Notes    []string `json:"notes"`
}

// Profile describes the data, with the joins that its names and values bear out.
func (d *Data) Profile() (Profile, error) {
	notes := slices.Clone(d.notes)
	var found Contract
	for _, t := range d.tables {
		shape := t.shape()
		for i := range shape.Columns {
			if column := &shape.Columns[i]; column.Unit == "" {
				column.Unit = d.statedUnit(t.name, column.Name)
			}
		}
		found.Tables = append(found.Tables, shape)
	}
	found.Joins = d.findJoins(&notes)
	if len(d.tables) > 1 && len(found.Joins) == 0 {
		notes.add("no join between the tables was found; write any into the contract")
	}
	if err := d.checkStatedUnits(found); err != nil {
		return Profile{}, err
	}
	return Profile{Contract: found, Notes: append([]string{}, notes...)}, found.Validate()
}
