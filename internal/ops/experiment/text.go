package experiment

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"winnow/internal/models"
)

// Text returns the report as a table for each arm.
func (r Report) Text() string {
	var aligned strings.Builder
	text := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	state := "ended"
	if r.Running {
		state = "running"
	} else if !r.Updated.IsZero() {
		state += r.Updated.Format(" 2006-01-02 15:04 MST")
	}
	fmt.Fprintf(text, "Experiment %q (%s). Means are per conversation.\n", r.Name, state)
	if r.Observed {
		fmt.Fprint(text, "Observe mode: no arm was applied, and tokens and costs are estimates.\n")
	}
	if r.Superseded {
		fmt.Fprint(text, "Its arms have changed since, so these results are kept apart.\n")
	}
	if r.SettingsUnknown {
		fmt.Fprint(text, "Some results are from an earlier winnow, which recorded only each arm's policy.\n")
	}
	fmt.Fprintln(text, currencyNote(r.Currency))
	short := false
	for i, arm := range r.Arms {
		fmt.Fprintf(text, "\n%s: %s, weight %g, %d conversations\n", arm.Name, arm.Summary(), arm.Weight, arm.Conversations)
		fmt.Fprint(text, "  \tmean\tof")
		if i > 0 {
			fmt.Fprintf(text, "\tagainst %s\t95%% interval\tverdict", r.Arms[0].Name)
		}
		for _, m := range arm.Measures {
			fmt.Fprintf(text, "\n  %s\t%s\t%d", m.Label, figure(m.Mean, ""), m.Count)
			if i > 0 {
				fmt.Fprintf(text, "\t%s\t%s\t%s", figure(m.Difference, "+"), m.Interval.text(), m.Verdict)
			}
			short = short || m.Verdict == NotEnoughData
		}
		fmt.Fprintln(text)
		if arm.EstimatedSteps > 0 {
			fmt.Fprintf(text, "  Tokens and cost are estimates for %d steps.\n", arm.EstimatedSteps)
		}
	}
	if short {
		fmt.Fprintf(text, "\nAn interval needs %d conversations with a value in each arm.\n", MinConversations)
	}
	_ = text.Flush() // into memory
	return aligned.String()
}

func currencyNote(currency string) string {
	switch currency {
	case "":
		return "Costs are in the unit of the prices that were set, which name no currency."
	case models.Guess:
		return "Costs are a guess: no price is known, and 1 stands for a million input tokens."
	default:
		return "Costs are in " + currency + "."
	}
}

func (i *Interval) text() string {
	if i == nil {
		return "-"
	}
	return figure(&i.Low, "+") + " to " + figure(&i.High, "+")
}

// figure shows at least three significant digits, and plus before a gain.
func figure(value *float64, plus string) string {
	switch {
	case value == nil:
		return "-"
	case math.Abs(*value) < 1e-9:
		return "0"
	case *value < 0:
		plus = ""
	}
	decimals := max(0, 2-int(math.Floor(math.Log10(math.Abs(*value)))))
	return plus + strconv.FormatFloat(*value, 'f', decimals, 64)
}
