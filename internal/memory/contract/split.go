package contract

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// A record is one row of a CSV file, with its fields trimmed.
type record struct {
	line   int
	fields []string
	filled int // how many fields are not empty
}

// A splitter reads records. Unlike encoding/csv it accepts spaces around a
// quoted field and a quote inside a bare one (5" disk), and still refuses a
// quote that never closes, which LazyQuotes lets swallow the rest of the file.
type splitter struct {
	text      string
	delimiter byte
	line      int // of the start of text
}

// next returns io.EOF after the last record.
func (s *splitter) next() (record, error) {
	if s.text == "" {
		return record{}, io.EOF
	}
	r := record{line: s.line}
	for more := true; more; {
		field, err := s.field()
		if err != nil {
			return r, err
		}
		if field = strings.TrimSpace(field); field != "" {
			r.filled++
		}
		if r.fields = append(r.fields, field); len(r.fields) > 10*maxColumns { // spreadsheets pad rows with empty fields
			return r, fmt.Errorf("line %d has too many fields", r.line)
		}
		more = s.text != "" && s.text[0] != '\n'
		s.text = s.text[min(1, len(s.text)):]
	}
	s.line++
	return r, nil
}

// each visits the records that are not blank, and leaves the splitter where it is.
func (s splitter) each(visit func(record) error) error {
	for {
		r, err := s.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && r.filled > 0 {
			err = visit(r)
		}
		if err != nil {
			return err
		}
	}
}

// field stops at the delimiter or the line's end.
func (s *splitter) field() (string, error) {
	rest, quoted := strings.CutPrefix(strings.TrimLeft(s.text, " "), `"`)
	if !quoted {
		end := 0
		for end < len(s.text) && !s.ends(s.text[end:]) {
			end++
		}
		field := s.text[:end]
		s.text = s.text[end:]
		return field, nil
	}
	for at := 0; ; {
		quote := strings.IndexByte(rest[at:], '"')
		if quote < 0 {
			return "", fmt.Errorf("a quote opens on line %d and never closes", s.line)
		}
		at += quote + 1
		after := strings.TrimLeft(rest[at:], " ")
		switch {
		case strings.HasPrefix(rest[at:], `"`):
			at++
		case s.ends(after):
			field := rest[:at-1]
			s.text, s.line = after, s.line+strings.Count(field, "\n")
			return strings.ReplaceAll(field, `""`, `"`), nil
		case at < 2 || rest[at-2] != '\\':
			return "", fmt.Errorf("the field quoted on line %d goes on after its closing quote; double a quote that is part of the text", s.line)
		}
	}
}

func (s *splitter) ends(text string) bool {
	return text == "" || text[0] == '\n' || text[0] == s.delimiter
}

// sampleRows is how far the delimiter and the header are looked for.
const sampleRows = 200

// sample returns the first records that are not blank, up to any fault.
func (s splitter) sample() (records []record) {
	for len(records) < sampleRows {
		r, err := s.next()
		if err != nil {
			break
		}
		if r.filled > 0 {
			records = append(records, r)
		}
	}
	return records
}

// splitterFor picks the delimiter that cuts the most rows into equal numbers of fields.
func (d *Data) splitterFor(name, text string) (splitter, error) {
	chosen := splitter{text: text, line: 1}
	first, rest, _ := strings.Cut(text, "\n")
	if hint, ok := strings.CutPrefix(strings.Trim(first, `" `), "sep="); ok && len(hint) == 1 { // Excel's
		chosen = splitter{text: rest, line: 2, delimiter: hint[0]}
	}
	switch given := d.options.Delimiter; {
	case given == "tab", given == `\t`:
		chosen.delimiter = '\t'
	case len(given) == 1 && !strings.ContainsAny(given, "\" \n"):
		chosen.delimiter = given[0]
	case given != "":
		return chosen, errors.New(`the option delimiter must be "tab" or one character that is no space or quote`)
	}
	if chosen.delimiter != 0 {
		return chosen, nil
	}
	chosen.delimiter = ','
	best := 0
	// A comma loses a tie, as it also occurs in numbers and prose.
	for _, delimiter := range []byte("\t;|,") {
		candidate := splitter{text: text, line: 1, delimiter: delimiter}
		switch agreeing := agreement(candidate.sample()); {
		case agreeing > best:
			chosen, best = candidate, agreeing
		case agreeing == best && best > 0:
			d.notes.add("%s: read with the delimiter %q, though %q fits too; the option delimiter chooses", name, chosen.delimiter, delimiter)
		}
	}
	if isOneColumn(chosen.sample()) {
		chosen.delimiter = '\n'
	}
	return chosen, nil
}

// agreement counts the records that have the commonest width above one.
func agreement(records []record) (most int) {
	widths := map[int]int{}
	for _, r := range records {
		if len(r.fields) > 1 {
			widths[len(r.fields)]++
			most = max(most, widths[len(r.fields)])
		}
	}
	return most
}

// isOneColumn recognises a heading above numbers with decimal commas.
func isOneColumn(records []record) bool {
	if len(records) < 2 || len(records[0].fields) > 1 {
		return false
	}
	for _, r := range records[1:] {
		if kind, _ := classify(cell{text: strings.Join(r.fields, ",")}); kind != Number {
			return false
		}
	}
	return true
}
