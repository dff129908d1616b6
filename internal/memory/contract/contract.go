// Package contract describes the shape of data, finds that shape in CSV and
// JSON files, and names how new data departs from it.
//
// Whatever it skips or assumes while reading, it reports in a note.
package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A Type is what a column holds. The empty Type accepts anything.
type Type string

// The types. Profiling never gives Integer: amounts that are whole this month
// need not be whole the next.
const (
	Text     Type = "text"
	Number   Type = "number"
	Integer  Type = "integer"
	Digits   Type = "digits" // a code whose leading zeros matter
	Boolean  Type = "boolean"
	Date     Type = "date"
	DateTime Type = "datetime"
	Time     Type = "time"
	List     Type = "list"
)

var types = []Type{"", Text, Number, Integer, Digits, Boolean, Date, DateTime, Time, List}

// A Contract is the shape that data must keep.
type Contract struct {
	Tables []Table `json:"tables,omitempty" yaml:"tables,omitempty"`
	Joins  []Join  `json:"joins,omitempty" yaml:"joins,omitempty"`
}

// A Table is one CSV file, or one list of records in a JSON file.
type Table struct {
	Name    string   `json:"name" yaml:"name"`
	Columns []Column `json:"columns" yaml:"columns"`
}

// A Column is a field of a table.
type Column struct {
	Name string `json:"name" yaml:"name"`
	Type Type   `json:"type,omitempty" yaml:"type,omitempty"`
	Unit string `json:"unit,omitempty" yaml:"unit,omitempty"` // several are joined by ", "
	// UnitShown means that the data itself shows the unit, so that data which
	// no longer does has changed.
	UnitShown bool `json:"unit_shown,omitempty" yaml:"unit_shown,omitempty"`
}

// A Join says that each value of From occurs exactly once in To. Both are
// written table.column.
type Join struct {
	From string `json:"from" yaml:"from"`
	To   string `json:"to" yaml:"to"`
	// Partial allows values without a match, as long as some have one.
	Partial bool `json:"partial,omitempty" yaml:"partial,omitempty"`
}

// Equal reports whether two contracts say the same in the same order.
func (c Contract) Equal(other Contract) bool {
	return slices.Equal(c.Joins, other.Joins) && slices.EqualFunc(c.Tables, other.Tables, func(a, b Table) bool {
		return a.Name == b.Name && slices.Equal(a.Columns, b.Columns)
	})
}

// Validate names the first fault of a contract that a person wrote.
func (c Contract) Validate() error {
	tables, columns := map[string]bool{}, map[string]bool{}
	for _, table := range c.Tables {
		switch {
		case !oneLine(table.Name):
			return errors.New("a table needs a name on one line")
		case tables[table.Name]:
			return fmt.Errorf("two tables are named %q", table.Name)
		case len(table.Columns) == 0:
			return fmt.Errorf("table %q has no columns", table.Name)
		}
		tables[table.Name] = true
		for _, column := range table.Columns {
			path := table.Name + "." + column.Name
			switch {
			case !oneLine(column.Name), column.Unit != "" && !oneLine(column.Unit):
				return fmt.Errorf("a column of %q needs its name and unit on one line", table.Name)
			case columns[path]:
				return fmt.Errorf("two columns are named %q", path)
			}
			columns[path] = true
		}
	}
	for _, join := range c.Joins {
		for _, end := range []string{join.From, join.To} {
			if !columns[end] {
				return fmt.Errorf("a join names %q, which is no table.column of these tables", end)
			}
		}
	}
	return nil
}

// ValidateTypes names the first type that [Check] could not test.
func (c Contract) ValidateTypes() error {
	for _, table := range c.Tables {
		for _, column := range table.Columns {
			if !slices.Contains(types, column.Type) {
				return fmt.Errorf("the type of %s.%s is %q, and must be one of %v", table.Name, column.Name, column.Type, types[1:])
			}
		}
	}
	return nil
}

func oneLine(s string) bool { return s != "" && !strings.ContainsFunc(s, unicode.IsControl) }

// String describes the contract to a person or a model, a table or join a line.
func (c Contract) String() string {
	var text strings.Builder
	for _, table := range c.Tables {
		described := make([]string, len(table.Columns))
		for i, column := range table.Columns {
			described[i] = column.Name
			if details := strings.Trim(string(column.Type)+", "+column.Unit, ", "); details != "" {
				described[i] += " (" + details + ")"
			}
		}
		fmt.Fprintf(&text, "- %s: %s\n", table.Name, strings.Join(described, ", "))
	}
	for _, join := range c.Joins {
		fmt.Fprintf(&text, "- join %s to %s", join.From, join.To)
		if join.Partial {
			text.WriteString(" (not every row has a match)")
		}
		text.WriteByte('\n')
	}
	return text.String()
}
