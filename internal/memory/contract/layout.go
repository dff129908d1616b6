package contract

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// findHeader returns the first record that names the columns which most rows use.
func (d *Data) findHeader(records []record) (int, error) {
	if line := d.options.HeaderLine; line != 0 {
		if at := slices.IndexFunc(records, func(r record) bool { return r.line == line }); at >= 0 {
			return at, nil
		}
		return 0, fmt.Errorf("the option header_line is %d, and no row begins on that line", line)
	}
	sample := records[:min(len(records), sampleRows)]
	used := usedColumns(sample)
	for at, r := range sample {
		// pandas and R leave the column of row names without a heading.
		unnamed := func(i int) bool { return i >= len(r.fields) || r.fields[i] == "" && i > 0 }
		if slices.ContainsFunc(used, unnamed) || isCaption(r, len(used)) {
			continue
		}
		if looksLikeData(r) {
			return 0, fmt.Errorf("line %d looks like data, and no line above it names every column; add a header, or set the option header_line", r.line)
		}
		return at, nil
	}
	return 0, errors.New("no line names every column; add a header, or set the option header_line")
}

func usedColumns(records []record) (used []int) {
	var filled []int
	rows := 0
	for _, r := range records {
		if r.filled < 2 {
			continue
		}
		rows++
		filled = append(filled, make([]int, max(0, len(r.fields)-len(filled)))...)
		for i, field := range r.fields {
			if field != "" {
				filled[i]++
			}
		}
	}
	for i, count := range filled {
		if 2*count > rows {
			used = append(used, i)
		}
	}
	return used
}

// isCaption recognises "# a comment" and "Exported:,2024-01-31".
func isCaption(r record, width int) bool {
	first := r.fields[0]
	return strings.HasPrefix(first, "# ") && r.filled < max(width, 2) ||
		r.filled <= 2 && strings.HasSuffix(first, ":") && !strings.HasSuffix(r.fields[len(r.fields)-1], ":")
}

var year = regexp.MustCompile(`^(?:19|20)\d\d$`)

// looksLikeData allows years and dates as headings, as a pivot table has them.
func looksLikeData(r record) bool {
	for i, field := range r.fields {
		kind, _ := classify(cell{text: field})
		if kind == Number && !year.MatchString(field) && !hasLetter(field) || i == 0 && (kind == Date || kind == DateTime) {
			return true
		}
	}
	return false
}

// isUnitRow recognises a row without numbers that has a unit above a number.
func isUnitRow(r, below record) (found bool) {
	for i, field := range r.fields[:min(len(r.fields), len(below.fields))] {
		kind, _ := classify(cell{text: field})
		if kind != Text && kind != "" && !isUnit(field) {
			return false
		}
		under, _ := classify(cell{text: below.fields[i]})
		bare := strings.Trim(field, "()[]")
		found = found || under == Number && kind != "" && (isUnit(bare) || len(field)-len(bare) == 2)
	}
	return found
}

var totalLabel = regexp.MustCompile(`(?i)^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale|合計|合计):?$`)

// dataRows leaves out what people put among and below their rows.
func (d *Data) dataRows(name string, header record, records []record) []record {
	end := len(records)
	for end > 1 && isFooter(records[end-1], records[end-2], header) {
		end--
	}
	rows := records[:0]
	for i, r := range records {
		switch {
		case i >= end:
			d.skipped(name, r, "a total or a remark below the table")
		case header.filled > 1 && r.filled > 1 && slices.Equal(r.fields[1:], header.fields[1:]):
			d.skipped(name, r, "the header again")
		case header.filled > 1 && r.filled == 1 && strings.HasPrefix(r.fields[0], "# "):
			d.skipped(name, r, "a comment")
		default:
			rows = append(rows, r)
		}
	}
	return rows
}

func isFooter(r, above, header record) bool {
	first := r.fields[0]
	if kind, _ := classify(cell{text: first}); kind != Text || header.filled < 2 {
		return false
	}
	setApart := r.line > above.line+1 || strings.Contains(first, " ")
	return totalLabel.MatchString(first) || r.filled == 1 && setApart
}
