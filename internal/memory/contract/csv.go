package contract

import (
	"fmt"
	"slices"
	"strings"
)

func (d *Data) readCSV(name, text string) error {
	source, err := d.splitterFor(name, text)
	if err != nil {
		return err
	}
	// The first reading keeps nothing, so that too many rows cost no memory.
	count := 0
	err = source.each(func(r record) error {
		count++
		return d.spend(len(r.fields) + 2) // a record itself takes about two cells' room
	})
	if err != nil {
		return err
	}
	records := make([]record, 0, count)
	_ = source.each(func(r record) error { // it has just been read without a fault
		records = append(records, r)
		return nil
	})
	return d.readRecords(name, records)
}

func (d *Data) readRecords(name string, records []record) error {
	at, err := d.findHeader(records)
	if err != nil {
		return err
	}
	header := records[at]
	for _, r := range records[:at] {
		d.skipped(name, r, "above the header")
	}
	body := d.dataRows(name, header, records[at+1:])
	columns := make([]column, len(header.fields))
	if len(body) > 1 && isUnitRow(body[0], body[1]) {
		d.notes.add("%s: line %d is read as the columns' units", name, body[0].line)
		for i := range min(len(columns), len(body[0].fields)) {
			columns[i].unit = cleanName(strings.Trim(body[0].fields[i], "()[]-"))
		}
		body = body[1:]
	}
	t := &table{name: name, rows: len(body)}
	short := 0
	for _, r := range body {
		if len(r.fields) < len(columns) {
			short++
			if short == 1 {
				d.notes.add("%s: line %d has %d of %d fields; in such rows the last columns count as empty", name, r.line, len(r.fields), len(columns))
			}
		}
		for i, field := range r.fields {
			if field != "" && i >= len(columns) {
				return fmt.Errorf("line %d has %d fields and the header on line %d has %d; quote values that hold the delimiter, or set the option delimiter or header_line",
					r.line, len(r.fields), header.line, len(columns))
			} else if field != "" {
				columns[i].cells = append(columns[i].cells, cell{text: field, line: int32(r.line)}) //nolint:gosec // files are far below 2 GB
			}
		}
	}
	if err := d.nameColumns(t, header, columns); err != nil {
		return err
	}
	return d.addTable(t)
}

func (d *Data) skipped(name string, r record, why string) {
	first := r.fields[slices.IndexFunc(r.fields, func(field string) bool { return field != "" })]
	d.notes.add("%s: skipped line %d (%s): %s", name, r.line, excerpt(first), why)
}

func (d *Data) nameColumns(t *table, header record, columns []column) error {
	taken := map[string]bool{}
	for i := range columns {
		c := &columns[i]
		if len(header.fields[i]) > maxName {
			return fmt.Errorf("the header on line %d: %w", header.line, errLongName)
		}
		c.name = cleanName(header.fields[i])
		if c.name == "" {
			if len(c.cells) == 0 {
				continue
			}
			c.name = fmt.Sprintf("column %d", i+1)
			d.notes.add("%s: a column has values and no heading, so it is called %q", t.name, c.name)
		}
		if taken[c.name] {
			return fmt.Errorf("the header on line %d has %s twice; rename one, or set the option header_line", header.line, excerpt(c.name))
		}
		taken[c.name] = true
		t.columns = append(t.columns, c)
	}
	if len(t.columns) > maxColumns {
		return fmt.Errorf("it has over %d columns", maxColumns)
	}
	return nil
}
