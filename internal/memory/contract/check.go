package contract

import (
	"fmt"
	"slices"
	"strings"
)

// A Change is one way in which data has left its contract.
type Change struct {
	Kind    string `json:"kind"` // table, column, type, unit or join
	Message string `json:"message"`
}

// A Report is the outcome of a check. Without changes, only values differ.
type Report struct {
	Changes []Change
	Rows    map[string]int // by the contract's name for the table
	Notes   []string
}

type checker struct {
	data    *Data
	changes []Change
	notes   notes
	columns map[string]*column // by the contract's table.column
}

func (c *checker) change(kind, format string, args ...any) {
	c.changes = append(c.changes, Change{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// Check compares the data with a valid contract. It fails where the answer
// depends on an option that was not given.
func (d *Data) Check(want Contract) (Report, error) {
	if err := d.checkStatedUnits(want); err != nil {
		return Report{}, err
	}
	c := checker{data: d, notes: slices.Clone(d.notes), columns: map[string]*column{}}
	rows := map[string]int{}
	for i, found := range c.pairTables(want.Tables) {
		if found == nil {
			continue
		}
		rows[want.Tables[i].Name] = found.rows
		if err := c.checkTable(want.Tables[i], found); err != nil {
			return Report{}, err
		}
	}
	for _, join := range want.Joins {
		if from, to := c.columns[join.From], c.columns[join.To]; from == nil || to == nil {
			c.change("join", "the join of %s to %s has lost its key", join.From, join.To)
		} else if broken := checkJoin(join, from, to); broken != "" {
			c.change("join", "%s", broken)
		}
	}
	return Report{Changes: c.changes, Rows: rows, Notes: append([]string{}, c.notes...)}, nil
}

// pairTables goes by name and then, since files are often named for their
// month, by columns.
func (c *checker) pairTables(want []Table) []*table {
	paired := make([]*table, len(want))
	left := slices.Clone(c.data.tables)
	pair := func(fits func(Table, *table) bool) {
		for i, w := range want {
			at := slices.IndexFunc(left, func(t *table) bool { return paired[i] == nil && fits(w, t) })
			if at < 0 {
				continue
			}
			paired[i], left = left[at], slices.Delete(slices.Clone(left), at, at+1)
			if paired[i].name != w.Name && len(want) > 1 {
				c.notes.add("%s is taken to be the table %s", paired[i].name, w.Name)
			}
		}
	}
	pair(func(w Table, t *table) bool { return w.Name == t.name })
	pair(func(w Table, t *table) bool { return slices.Equal(sorted(namesOf(w)), sorted(namesOf(t.shape()))) })
	pair(func(w Table, t *table) bool { return strings.Contains(letters(t.name), letters(w.Name)) })
	pair(func(Table, *table) bool { return len(want) == 1 && len(left) == 1 })
	for i, w := range want {
		if paired[i] == nil {
			c.change("table", "table %s is missing", w.Name)
		}
	}
	for _, t := range left {
		c.change("table", "table %s is new", t.name)
	}
	return paired
}

func namesOf(t Table) []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

func (c *checker) checkTable(want Table, found *table) error {
	left := slices.Clone(found.columns)
	take := func(fits func(*column) bool) (taken *column) {
		if at := slices.IndexFunc(left, fits); at >= 0 {
			taken = left[at]
			left = slices.Delete(left, at, at+1)
		}
		return taken
	}
	paired := make([]*column, len(want.Columns))
	for i, w := range want.Columns {
		name := cleanName(w.Name)
		paired[i] = take(func(other *column) bool { return other.name == name })
	}
	if len(left) == 0 && !slices.Contains(paired, nil) && !slices.Equal(paired, found.columns) {
		c.notes.add("%s: the columns are in another order", want.Name)
	}
	stems := map[*column]string{}
	for _, other := range left {
		stems[other] = stemOf(other.name)
	}
	for i, w := range want.Columns {
		path, got := want.Name+"."+w.Name, paired[i]
		if got == nil {
			stem := stemOf(w.Name)
			if got = take(func(other *column) bool { return stems[other] == stem }); got == nil {
				c.change("column", "column %s is missing", path)
				continue
			}
		}
		c.columns[path] = got
		if err := c.checkColumn(want.Name, w, got); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	for _, extra := range left {
		c.change("column", "column %s.%s is new", want.Name, extra.name)
	}
	return nil
}

// stemOf is what a heading keeps when its unit or its spelling changes.
func stemOf(heading string) string {
	base, _ := cutHeading(heading)
	return letters(base)
}
