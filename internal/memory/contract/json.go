package contract

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (d *Data) readJSON(name, text string) error {
	values, err := d.parseJSON(name, text)
	switch {
	case err != nil:
		return err
	case len(values) != 1:
		return d.readList(name, values)
	case values[0].kind == '[':
		return d.readList(name, values[0].children)
	}
	root := values[0]
	if rows, ok := splitRows(root); ok {
		return d.readList(name, rows)
	}
	if lists, others := findLists(root, ""); len(lists) > 0 {
		return d.readWrapped(name, lists, others)
	}
	if rows, ok := transposed(root); ok {
		d.notes.add("%s: each key of the object is read as a column", name)
		return d.readList(name, rows)
	}
	if len(root.children) > 1 && all(root.children, isObject) {
		d.notes.add("%s: each value of the object is read as a row, without its key", name)
		return d.readList(name, root.children)
	}
	d.notes.add("%s: the object holds no list of records, so it is read as one row", name)
	return d.readList(name, values)
}

func isObject(n node) bool { return n.kind == '{' }
func isArray(n node) bool  { return n.kind == '[' }
func isScalar(n node) bool { return !isObject(n) && !isArray(n) }

func all(nodes []node, test func(node) bool) bool {
	return len(nodes) > 0 && !slices.ContainsFunc(nodes, func(n node) bool { return !test(n) })
}

// findLists returns the lists of records in an envelope, keyed by their paths,
// and the paths of what else it holds.
func findLists(object node, prefix string) (lists []node, others []string) {
	for _, child := range object.children {
		if len(lists) > MaxTables { // enough to refuse
			break
		}
		child.key = prefix + cleanName(child.key)
		switch {
		case isArray(child) && all(child.children, isObject):
			lists = append(lists, child)
		case isObject(child):
			inner, rest := findLists(child, child.key+".")
			lists, others = append(lists, inner...), append(others, rest...)
		default:
			others = append(others, child.key)
		}
		others = others[:min(len(others), maxNotes)]
	}
	return lists, others
}

func (d *Data) readWrapped(name string, lists []node, others []string) error {
	if len(others) > 0 {
		d.notes.add("%s: only lists of records are read; skipped %s", name, excerpt(strings.Join(others, ", ")))
	}
	if len(lists) == 1 {
		return d.readList(name, lists[0].children)
	}
	for _, list := range lists {
		if err := d.readList(list.key, list.children); err != nil {
			return err
		}
	}
	return nil
}

// splitRows recognises {"columns": [...], "data": [[...]]}, and puts the header first.
func splitRows(root node) (rows []node, ok bool) {
	header := slices.IndexFunc(root.children, func(n node) bool { return n.key == "columns" && isArray(n) && all(n.children, isScalar) })
	body := slices.IndexFunc(root.children, func(n node) bool { return isArray(n) && all(n.children, isArray) })
	if header < 0 || body < 0 {
		return nil, false
	}
	return append([]node{root.children[header]}, root.children[body].children...), true
}

// transposed recognises {"a": [1, 2]} and pandas's default, {"a": {"0": 1, "1": 2}}.
func transposed(root node) (rows []node, ok bool) {
	numbered := func(n node) bool { _, err := strconv.Atoi(n.key); return err == nil }
	isColumn := func(n node) bool {
		return len(n.children) == len(root.children[0].children) && all(n.children, isScalar) && (isArray(n) || all(n.children, numbered))
	}
	if !all(root.children, isColumn) {
		return nil, false
	}
	for i := range root.children[0].children {
		row := node{kind: '{'}
		for _, column := range root.children {
			value := column.children[i]
			value.key = column.key
			row.children = append(row.children, value)
		}
		rows = append(rows, row)
	}
	return rows, true
}

func (d *Data) readList(name string, rows []node) error {
	if all(rows, isArray) {
		return d.readArrays(name, rows)
	}
	t := &table{name: name, rows: len(rows)}
	columns := map[string]*column{}
	for _, row := range rows {
		if !isObject(row) {
			return fmt.Errorf("the record on line %d is not an object", row.line)
		}
		if err := flatten(t, columns, row, ""); err != nil {
			return err
		}
	}
	// An object that is null in some rows is no column beside its own fields.
	t.columns = slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool {
		return len(c.cells) == 0 && slices.ContainsFunc(t.columns, func(other *column) bool { return strings.HasPrefix(other.name, c.name+".") })
	})
	if len(rows) > 0 && len(t.columns) == 0 {
		return errors.New("its records have no fields")
	}
	return d.addTable(t)
}

// flatten adds a record's fields to the table; a nested one is called outer.inner.
func flatten(t *table, columns map[string]*column, object node, prefix string) error {
	for _, field := range object.children {
		name := prefix + field.key
		if columns[name] == nil {
			name = prefix + cleanName(field.key)
		}
		if isObject(field) {
			if err := flatten(t, columns, field, name+"."); err != nil {
				return err
			}
			continue
		}
		c := columns[name]
		if c == nil {
			if len(columns) == maxColumns {
				return fmt.Errorf("it has over %d columns", maxColumns)
			}
			c = &column{name: name}
			columns[name], t.columns = c, append(t.columns, c)
		}
		if isArray(field) {
			field.text, field.origin = "[…]", jsonList
		}
		if field.text != "" {
			c.cells = append(c.cells, field.cell)
		}
	}
	return nil
}

// readArrays reads rows that are arrays, the first of them the header.
func (d *Data) readArrays(name string, rows []node) error {
	header := rows[0].children
	if !all(header, func(n node) bool { return n.kind == '"' }) {
		return fmt.Errorf("the rows are arrays, and the first (line %d) does not name the columns", rows[0].line)
	}
	if slices.ContainsFunc(header, func(n node) bool { return len(n.text) > maxName }) {
		return errLongName
	}
	for i := range rows[1:] {
		row := &rows[i+1]
		if len(row.children) != len(header) {
			return fmt.Errorf("the row on line %d has %d values and the header has %d", row.line, len(row.children), len(header))
		}
		row.kind = '{'
		for at := range row.children {
			row.children[at].key = header[at].text
		}
	}
	return d.readList(name, rows[1:])
}
