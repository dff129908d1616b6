package experiment

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"winnow/internal/models"
)

// Text returns the report as its decisions, and then a table for each arm.
func (r Report) Text() string {
	var aligned strings.Builder
	text := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	state := "ended"
	if r.Running {
		state = "running"
	} else if !r.Updated.IsZero() {
		state += r.Updated.Format(" 2006-01-02 15:04 MST")
	}
	fmt.Fprintf(text, "Experiment %q (%s)\n", r.Name, state)
	for _, arm := range r.Arms {
		if arm.Decision != nil {
			fmt.Fprintf(text, "\n%s\n", arm.Decision.Sentence)
		}
	}
	fmt.Fprint(text, "\nMeans are per conversation. The intervals hold however often you look.\n")
	if r.Observed {
		fmt.Fprint(text, "Observe mode: no arm was applied, so tokens and costs are modelled, and are not what was spent.\n")
	}
	if r.Superseded {
		fmt.Fprint(text, "Its arms have changed since, so these results are kept apart.\n")
	}
	if r.SettingsUnknown {
		fmt.Fprint(text, "Some results are from an earlier winnow, which recorded only each arm's policy.\n")
	}
	fmt.Fprintln(text, currencyNote(r.Currency))
	for i, arm := range r.Arms {
		fmt.Fprintf(text, "\n%s: %s, weight %g, %d conversations\n", arm.Name, arm.Summary(), arm.Weight, arm.Conversations)
		fmt.Fprint(text, "  \tmean")
		if i > 0 {
			fmt.Fprintf(text, "\tagainst %s\t95%% interval\tverdict", r.Arms[0].Name)
		}
		for _, m := range arm.Measures {
			fmt.Fprintf(text, "\n  %s\t%s", m.Label, m.meanText(arm.Conversations))
			if i > 0 {
				fmt.Fprintf(text, "\t%s\t%s", m.comparisonText(), m.Verdict)
			}
		}
		fmt.Fprintln(text)
		if arm.EstimatedSteps > 0 {
			fmt.Fprintf(text, "  Tokens and cost are estimates for %d steps.\n", arm.EstimatedSteps)
		}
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

func (m Measure) meanText(conversations int) string {
	switch {
	case m.Mean == nil:
		return "-"
	case m.PassRate:
		return fmt.Sprintf("%.3g%%, %d scored", 100**m.Mean, m.Count)
	case m.Name == measures[score].name:
		return fmt.Sprintf("%s, %d scored", figure(*m.Mean, ""), m.Count)
	case m.Count < conversations:
		return fmt.Sprintf("%s, %d counted", figure(*m.Mean, ""), m.Count)
	}
	return figure(*m.Mean, "")
}

// comparisonText gives the difference and its interval, with a tab between them.
func (m Measure) comparisonText() string {
	scale, unit := 1.0, ""
	if m.PassRate {
		scale, unit = 100, " points"
	}
	difference, interval := "-", "-"
	if m.Difference != nil {
		difference = figure(scale**m.Difference, "+") + unit
	}
	if m.Interval != nil {
		interval = figure(scale*m.Interval.Low, "+") + " to " + figure(scale*m.Interval.High, "+")
	}
	return difference + "\t" + interval
}

// figure shows at least three significant digits, and plus before a gain.
func figure(value float64, plus string) string {
	switch {
	case math.Abs(value) < 1e-9:
		return "0"
	case value < 0:
		plus = ""
	}
	decimals := max(0, 2-int(math.Floor(math.Log10(math.Abs(value)))))
	return plus + strconv.FormatFloat(value, 'f', decimals, 64)
}
