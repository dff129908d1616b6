package replay

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"winnow/internal/models"
)

const (
	costLegend = "The change is that of all runs together, and the median is that of the middle run."
	viewLegend = "These are shares of what was in view without a recall, at the steps that evict. They do not say whether a task succeeds. " +
		"A value is a name, a path or a number that the agent wrote again, and a near one was in the last five steps."
	lineWidth = 100
)

// A grid is a table whose first row is its heading.
type grid [][]string

// label names a row of the comparison.
func (f *figures) label() string {
	switch {
	case f.Default:
		return "default"
	case f.Budget == nil:
		return f.Policy + ", automatic"
	}
	return f.Policy + " at " + thousands(*f.Budget)
}

// costGrid has a row for each saving.
func costGrid(heading string, names []string, savings []saving) grid {
	rows := grid{{heading, "runs", "as they ran", "with winnow", "change", "median", "over 2% dearer", "compactions"}}
	for i, of := range savings {
		rows = append(rows, []string{
			names[i], thousands(of.Runs), money(of.Cost, of.Currency), money(of.WithWinnow, of.Currency),
			change(of.bill()), change(of.MedianBill), thousands(of.ClearlyDearer), thousands(of.Compactions),
		})
	}
	return rows
}

// A keptShare is how much of one kind of thing stayed in view.
type keptShare struct {
	label string
	share *float64
}

func (f *figures) shares() []keptShare {
	shares := []keptShare{
		{"person's words", f.PersonsWords}, {"changed files", f.ChangedFiles}, {"answers", f.Answers}, {"open plans", f.OpenPlans},
		{"near values", f.NearValues},
	}
	if f.coding { // such an agent reads a file again before it edits it, whatever is in view
		return shares
	}
	return append(shares, keptShare{"far values", f.FarValues})
}

// comparison returns the tables of settings, and the advice.
func (s summary) comparison() []block {
	var names []string
	var totals []saving
	inView := grid{{"in view"}}
	for _, kept := range s.Default.shares() {
		inView[0] = append(inView[0], kept.label)
	}
	var overfull []string
	measured := false
	for _, f := range s.rows() {
		names, totals = append(names, f.label()), append(totals, f.main())
		row := []string{f.label()}
		for _, kept := range f.shares() {
			row = append(row, percent(kept.share))
			measured = measured || kept.share != nil
		}
		inView = append(inView, row)
		if f.StepsOverBudget > 0 {
			overfull = append(overfull, fmt.Sprintf("%s (%s)", f.label(), counted(f.StepsOverBudget, "step")))
		}
	}
	legend := costLegend
	if overfull != nil {
		legend += " Even the smallest view did not always fit with " + strings.Join(overfull, ", ") + "."
	}
	costs := block{table: costGrid("setting", names, totals), text: legend}
	if !measured { // nothing was evicted, or the agent never went back to old text
		return []block{costs}
	}
	flaws := ""
	if f := s.Savings; f.BareReports != nil {
		flaws = fmt.Sprintf(" The average view of %q has %.2f bare reports and %.2f stale lines.", f.label(), *f.BareReports, *f.StaleLines)
	}
	return []block{costs, {table: inView, text: viewLegend + flaws}}
}

// A block is a table, a paragraph, or a table with a paragraph below it.
type block struct {
	table grid
	text  string
}

// WriteTable writes the report for a terminal. The answer comes last, so that it
// stays on the screen.
func (r *Report) WriteTable(w io.Writer) error {
	s := r.summary
	blocks := []block{{text: s.scope()}}
	if s.Default != nil {
		blocks = append(blocks, s.comparison()...)
	}
	var texts []string
	for _, b := range slices.Concat(blocks, s.details(), []block{{text: s.verdict()}, {text: s.nextStep()}}) {
		if b.table != nil {
			texts = append(texts, b.table.String())
		}
		if b.text != "" {
			texts = append(texts, wrap(b.text))
		}
	}
	_, err := fmt.Fprintln(w, strings.Join(texts, "\n\n"))
	return err
}

func (g grid) String() string {
	widths := make([]int, len(g[0]))
	for _, row := range g {
		for c, cell := range row {
			widths[c] = max(widths[c], utf8.RuneCountInString(cell))
		}
	}
	lines := make([]string, len(g))
	for r, row := range g {
		lines[r] = fmt.Sprintf("%-*s", widths[0], row[0])
		for c, cell := range row[1:] {
			lines[r] += fmt.Sprintf("  %*s", widths[c+1], cell)
		}
	}
	return strings.Join(lines, "\n")
}

func wrap(text string) string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case len(*last)+1+len(word) > lineWidth:
			lines = append(lines, word)
		default:
			*last += " " + word
		}
	}
	return strings.Join(lines, "\n")
}

const none = "-"

func percent(share *float64) string {
	if share == nil {
		return none
	}
	return fmt.Sprintf("%.0f%%", math.Floor(100**share+1e-9)) // so that 100% means all
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return thousands(n) + " " + noun + "s"
}

// printable keeps a name from a log from steering the terminal.
func printable(name string) string {
	quoted := strconv.QuoteToASCII(name)
	return quoted[1:min(len(quoted)-1, 1+maxNameLength)]
}

func change(bill float64) string {
	if math.Abs(bill-1) < 0.005 {
		return "0%"
	}
	return fmt.Sprintf("%+.0f%%", 100*(bill-1))
}

func money(amount float64, currency string) string {
	return moneyTo(amount, currency, amount > 0 && amount < 0.1)
}

// moneyTo writes an amount to the cent, or if fine, to a hundredth of one.
func moneyTo(amount float64, currency string, fine bool) string {
	cents := int(math.Round(100 * amount))
	text := fmt.Sprintf("%s.%02d", thousands(cents/100), cents%100)
	if fine {
		text = fmt.Sprintf("%.4f", amount)
	}
	switch currency {
	case models.Guess:
		return "no price"
	case models.Dollars:
		return "$" + text
	default:
		return strings.TrimSpace(text + " " + currency)
	}
}
