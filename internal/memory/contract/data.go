package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// These bound the memory that one reading takes.
const (
	maxCells   = 4_000_000
	maxColumns = 2000
	MaxTables  = 100
	maxNotes   = 100
	maxName    = 2000 // bytes, with those of the objects around it
)

var (
	errTooLarge = fmt.Errorf("the data has over %d values; send fewer rows", maxCells)
	errLongName = fmt.Errorf("a name is over %d bytes", maxName)
)

// A File is CSV or JSON; its content tells which.
type File struct {
	Name    string // of the table
	Content []byte
}

// Options settle what a file cannot. All are optional.
type Options struct {
	Encoding   string            // such as shift_jis
	Delimiter  string            // one character, or "tab"
	HeaderLine int               // from 1
	Decimal    string            // "." or ","
	Units      map[string]string // by column or table.column, for data that shows none
}

// Data is the tables of some files.
type Data struct {
	tables  []*table
	notes   notes
	options Options
	cells   int
}

type table struct {
	name    string
	rows    int
	columns []*column
}

type column struct {
	name  string
	unit  string // from a row of units
	cells []cell // the empty ones are left out
	found profile
}

type cell struct {
	text   string
	line   int32
	origin origin
}

// An origin is what the file's own syntax says of a cell.
type origin uint8

const (
	untyped origin = iota // CSV
	jsonString
	jsonNumber
	jsonBoolean
	jsonList
)

type notes []string

func (n *notes) add(format string, args ...any) {
	if len(*n) < maxNotes {
		*n = append(*n, fmt.Sprintf(format, args...))
	} else if len(*n) == maxNotes {
		*n = append(*n, "further notes are left out")
	}
}

// Read parses files. Its errors name the file, the line and, where an option
// would settle the matter, that option.
func Read(files []File, options Options) (*Data, error) {
	if options.Decimal != "" && options.Decimal != "." && options.Decimal != "," {
		return nil, errors.New(`the option decimal must be "." or ","`)
	}
	if len(files) == 0 {
		return nil, errors.New("no data was sent")
	}
	d := &Data{options: options}
	for _, file := range files {
		if len(file.Name) > maxName {
			return nil, errLongName
		}
		file.Name = cleanName(file.Name)
		if err := d.readFile(file); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	shape := Contract{}
	for _, t := range d.tables {
		for _, c := range t.columns {
			c.found = profileOf(c)
			c.found.report(t.name+"."+c.name, &d.notes)
		}
		shape.Tables = append(shape.Tables, t.shape())
	}
	return d, shape.Validate()
}

func (d *Data) readFile(file File) error {
	text, err := d.decode(file.Content)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(text) == "":
		return errors.New("it is empty")
	case looksLikeJSON(text):
		return d.readJSON(file.Name, text)
	default:
		return d.readCSV(file.Name, text)
	}
}

func (d *Data) addTable(t *table) error {
	switch {
	case t.rows == 0:
		return errors.New("it has no rows, so nothing can be checked")
	case len(d.tables) == MaxTables:
		return fmt.Errorf("the data has over %d tables", MaxTables)
	case slices.ContainsFunc(d.tables, func(other *table) bool { return other.name == t.name }):
		return fmt.Errorf("two tables are named %q; give each file its own name", t.name)
	}
	d.tables = append(d.tables, t)
	return nil
}

func (d *Data) spend(cells int) error {
	d.cells += cells
	if d.cells > maxCells {
		return errTooLarge
	}
	return nil
}

// cleanName removes the differences that nobody can see.
func cleanName(name string) string {
	visible := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case r == '\ufeff', r == '\u200b', r == '\u200e', r == '\u200f':
			return -1
		}
		return r
	}, name)
	return norm.NFC.String(strings.Join(strings.Fields(visible), " "))
}

// excerpt quotes enough of a value to find it.
func excerpt(text string) string {
	const most = 40
	if head := fmt.Sprintf("%.*s", most, text); len(head) < len(text) {
		text = head + "…"
	}
	return fmt.Sprintf("%q", text)
}
