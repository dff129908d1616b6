package contract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

func (c *checker) checkColumn(table string, want Column, got *column) error {
	path := table + "." + want.Name
	fault, err := c.typeFault(want.Type, got)
	if err != nil {
		return err
	}
	if fault != "" {
		c.change("type", "the type of %s was %s and is now %s", path, want.Type, fault)
	}
	unitChanged := fault == "" && c.checkUnit(table, want, got)
	if got.name != cleanName(want.Name) && !unitChanged {
		c.change("column", "column %s is now called %s", path, excerpt(got.name))
	}
	return nil
}

// typeFault names the column's new type and a value that shows it.
func (c *checker) typeFault(want Type, got *column) (string, error) {
	found := got.found
	describe := func(kind Type, value cell) string {
		return fmt.Sprintf("%s: %s on line %d", kind, excerpt(value.text), value.line)
	}
	switch {
	case want == "", found.kind == "":
		return "", nil
	case want == Text:
		// "No" and "007" are text as much as anything else.
		if kind := found.declared(); kind != Text && kind != Digits && (kind != Boolean || found.first[Boolean].origin == jsonBoolean) {
			return describe(kind, found.first[kind]), nil
		}
		return "", nil
	}
	if odd, ok := found.misfit(want); ok {
		return describe(found.kind, odd), nil
	}
	if found.quoted && want != Digits {
		at := slices.IndexFunc(got.cells, func(value cell) bool {
			kind, _ := classify(value)
			return kind == Number && value.origin == jsonString
		})
		return describe("text in quotes", got.cells[at]), nil
	}
	if want != Integer {
		return "", nil
	}
	mark := cmp.Or(c.data.options.Decimal, decimalMark(got.cells))
	for _, value := range got.cells {
		if whole, err := isWhole(value, mark); err != nil {
			return "", err
		} else if !whole {
			return describe(Number, value), nil
		}
	}
	return "", nil
}

// checkUnit reports whether the unit has changed.
func (c *checker) checkUnit(table string, want Column, got *column) bool {
	path, units := table+"."+want.Name, slices.Clone(got.found.units)
	if stated := c.data.statedUnit(table, want.Name); stated != "" {
		units = append(units, stated)
	}
	switch {
	case len(units) > 0 && want.Type == "" && want.Unit == "":
		return false
	case len(units) > 0 && !within(units, want.Unit):
		c.change("unit", "the unit of %s was %s and is now %s", path, cmp.Or(want.Unit, "not shown"), strings.Join(units, ", "))
		return true
	case len(units) == 0 && want.UnitShown && got.found.kind != "":
		c.change("unit", "the unit of %s was %s and is no longer shown; if it is the same, say so with the option unit", path, want.Unit)
		return true
	case len(units) == 0 && want.Unit != "":
		c.notes.add("%s: the data shows no unit, so %s was not checked; the option unit states it", path, want.Unit)
	}
	return false
}

func (d *Data) statedUnit(table, column string) string {
	return cmp.Or(d.options.Units[table+"."+column], d.options.Units[column])
}

func (d *Data) checkStatedUnits(c Contract) error {
	unused := maps.Clone(d.options.Units)
	for _, table := range c.Tables {
		for _, column := range table.Columns {
			delete(unused, column.Name)
			delete(unused, table.Name+"."+column.Name)
		}
	}
	if len(unused) > 0 {
		return fmt.Errorf("the option unit names %q, which is no column", slices.Sorted(maps.Keys(unused))[0])
	}
	return nil
}
