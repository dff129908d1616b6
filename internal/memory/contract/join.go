package contract

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// keyOf lets 7 match the 7.0 that pandas writes in a column with gaps.
func keyOf(c cell) string {
	text := unguarded(c.text)
	if whole, ok := strings.CutSuffix(text, ".0"); ok && onlyDigits(whole) {
		return whole
	}
	return text
}

// A match is how the values of one column occur in another.
type match struct {
	matched, unmatched int
	firstUnmatched     cell
	repeated           *cell // in the other column
}

func matchKeys(from, to *column) (m match) {
	keys := make(map[string]bool, len(to.cells))
	for i, c := range to.cells {
		if keys[keyOf(c)] && m.repeated == nil {
			m.repeated = &to.cells[i]
		}
		keys[keyOf(c)] = true
	}
	for _, c := range from.cells {
		if keys[keyOf(c)] {
			m.matched++
		} else if !absent[strings.ToLower(c.text)] {
			m.unmatched++
			if m.unmatched == 1 {
				m.firstUnmatched = c
			}
		}
	}
	return m
}

// checkJoin describes how a join is broken, if it is.
func checkJoin(join Join, from, to *column) string {
	m := matchKeys(from, to)
	switch {
	case m.repeated != nil:
		return fmt.Sprintf("join key %s is no longer unique: %s is repeated on line %d", join.To, excerpt(m.repeated.text), m.repeated.line)
	case m.unmatched > 0 && (m.matched == 0 || !join.Partial):
		return fmt.Sprintf("join key %s no longer matches %s: %d of %d values have no match, the first %s on line %d",
			join.From, join.To, m.unmatched, m.matched+m.unmatched, excerpt(m.firstUnmatched.text), m.firstUnmatched.line)
	case m.matched == 0:
		return fmt.Sprintf("join key %s has no values", join.From)
	}
	return ""
}

var keyHeading = regexp.MustCompile(`(?i:(?:^|[ _.-])(?:id|key|code|no|nr|number|sku|ref))$|[a-z](?:Id|ID|Key|Code)$`)

// maxJoinTrials bounds the work on many tables with the same columns.
const maxJoinTrials = 50

// findJoins tries the pairs of columns whose names suggest a join.
func (d *Data) findJoins(notes *notes) (joins []Join) {
	type key struct {
		path   string
		table  *table
		column *column
	}
	var keys []key
	targets := map[string][]key{} // by the name that would refer to them
	for _, t := range d.tables {
		for _, c := range t.columns {
			k := key{t.name + "." + c.name, t, c}
			if keyHeading.MatchString(c.name) || c.found.kind == Text && len(c.found.units) == 0 {
				name := letters(c.name)
				if name == "id" {
					name = singular(letters(t.name)) + name
				} else {
					keys = append(keys, k)
				}
				targets[name] = append(targets[name], k)
			}
		}
	}
	joined, trials := map[[2]string]bool{}, 0
	for _, from := range keys {
		for _, to := range targets[letters(from.column.name)] {
			if from.table == to.table || joined[[2]string{to.path, from.path}] {
				continue
			}
			trials++
			if trials > maxJoinTrials {
				notes.add("too many columns might be joins to try them all; write the rest into the contract")
				return joins
			}
			m := matchKeys(from.column, to.column)
			if m.repeated != nil || m.matched <= m.unmatched || isNamedFor(from.table, from.column) && isUnique(from.column) {
				continue
			}
			joins = append(joins, Join{From: from.path, To: to.path, Partial: m.unmatched > 0})
			joined[[2]string{from.path, to.path}] = true
			notes.add("%s is taken to join %s: %d of its %d values occur there", from.path, to.path, m.matched, m.matched+m.unmatched)
		}
	}
	return joins
}

func isUnique(c *column) bool { return matchKeys(&column{}, c).repeated == nil }

// isNamedFor recognises customers.customer_id, which is the end of a join and not its start.
func isNamedFor(t *table, c *column) bool {
	return strings.HasPrefix(letters(c.name), singular(letters(t.name)))
}

func singular(name string) string {
	if stem, ok := strings.CutSuffix(name, "ies"); ok {
		return stem + "y"
	}
	return strings.TrimSuffix(name, "s")
}

// letters reduces "Customer ID" and "customer_id" to the same.
func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
