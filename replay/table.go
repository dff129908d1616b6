package replay

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	caveat    = "This measures what stays in view without a recall, not whether a task succeeds."
	legend    = "Values and lines are the shares kept. Tokens and bills are against no eviction, for the runs that pass the budget; the total bill is for all runs. These tables count the logged text alone, at typical prices."
	lineWidth = 100
)

// A grid is a table whose first row is its heading.
type grid [][]string

func (s summary) policyGrid() grid {
	rows := grid{{"policy", "far values", "near values", "tokens", "bill", "median bill", "dearer", "compactions", "pays from"}}
	for _, f := range s.Policies {
		rows = append(rows, []string{
			f.Policy, fixed(f.FarValues), fixed(f.NearValues), fixed(f.Tokens), fixed(f.Bill),
			fixed(f.MedianBill), percent(f.Dearer), thousands(f.Compactions), f.PaysFrom.length(),
		})
	}
	return rows
}

func (s summary) budgetGrid() grid {
	rows := grid{{s.advised + " at", "runs over", "far values", "near values", "tokens", "bill", "dearer", "pays from", "total bill"}}
	for _, f := range s.curve(s.advised) {
		rows = append(rows, []string{
			thousands(f.Budget), thousands(f.RunsOverBudget), fixed(f.FarValues), fixed(f.NearValues),
			fixed(f.Tokens), fixed(f.Bill), percent(f.Dearer), f.PaysFrom.length(), fixed(f.TotalBill),
		})
	}
	return rows
}

// scope says what was measured.
func (s summary) scope() string {
	text := counted(s.Runs, "run") + ", " + counted(s.Steps, "step")
	f := s.lead()
	return fmt.Sprintf("%s. Over the budget of %s tokens: %s, needing %s and %s.", text, thousands(f.Budget),
		counted(f.RunsOverBudget, "run"), counted(f.Needed.FarValues, "far value"),
		counted(f.Needed.NearValues, "near value"))
}

func (s summary) leftOut() (text string) {
	if s.Repeats > 0 {
		text += "; " + counted(s.Repeats, "record") + " merged into longer ones"
	}
	if len(s.BadRecords) > 0 {
		text += "; " + counted(len(s.BadRecords), "bad record") + " left out"
	}
	return text
}

// findings says what the figures at the settings' budget come to.
func (s summary) findings() []string {
	f := s.lead()
	findings := []string{f.payoff()}
	if f.StepsOverBudget > 0 && f.Compactions > 0 {
		findings = append(findings, fmt.Sprintf("At %s even the smallest valid view was over the budget.", counted(f.StepsOverBudget, "step")))
	}
	return findings
}

// WriteTable writes the report for a terminal. The answer comes last, so that it
// stays on the screen.
func (r *Report) WriteTable(w io.Writer) error {
	text := r.summary.answer().String()
	if len(r.summary.Policies) > 0 {
		text = r.summary.comparison() + "\n\n" + strings.Repeat("-", lineWidth) + "\n" + text
	}
	_, err := fmt.Fprintln(w, text)
	return err
}

func (s summary) comparison() string {
	blocks := []string{wrap(s.scope()), s.policyGrid().String(), s.storyGrid().String(), wrap(strings.Join(s.findings(), " "))}
	if advice := s.Recommended; advice != nil {
		blocks = append(blocks, s.budgetGrid().String(), wrap(fmt.Sprintf("Recommended: --budget %d. %s", advice.Budget, advice.Reason)))
	} else if s.NoAdvice != "" {
		blocks = append(blocks, s.budgetGrid().String(), wrap(s.NoAdvice))
	}
	return strings.Join(append(blocks, wrap(legend+" "+caveat)), "\n\n")
}

func (g grid) String() string {
	widths := make([]int, len(g[0]))
	for _, row := range g {
		for c, cell := range row {
			widths[c] = max(widths[c], len(cell))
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

func fixed(number *float64) string {
	if number == nil {
		return none
	}
	return strconv.FormatFloat(*number, 'f', 3, 64)
}

func percent(share *float64) string {
	if share == nil {
		return none
	}
	return fmt.Sprintf("%.0f%%", 100**share)
}

func (b *breakEven) length() string {
	if b == nil {
		return none
	}
	return thousands(b.Length)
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
