package replay

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"winnow/internal/models"
)

// These keep the answer on one screen.
const (
	maxAgentsShown = 6
	maxModelsNamed = 3
	maxNameLength  = 30
)

// An answer is the savings in words.
type answer struct {
	Scope    string
	Costs    grid
	Verdict  string
	Findings []string
}

func (s summary) answer() answer {
	a := answer{Scope: s.Savings.scope(s), Costs: s.Savings.grid(), Verdict: s.Savings.verdict()}
	if over := s.Savings.Overfull; over > 0 {
		a.Verdict = fmt.Sprintf("At %s, the system prompt and tools leave the budget no room for the history. Such a view is cheap, but of no use: set a larger budget or window. ",
			counted(over, "step")) + a.Verdict
	}
	a.Findings = []string{s.Savings.storyInView() + s.Savings.caveats()}
	return a
}

func (a answer) String() string {
	blocks := []string{wrap(a.Scope), a.Costs.String(), wrap(a.Verdict)}
	for _, finding := range a.Findings {
		blocks = append(blocks, wrap(finding))
	}
	return strings.Join(blocks, "\n\n")
}

func (s savings) scope(all summary) string {
	text := counted(s.Sessions, "session")
	if s.Subagents > 0 {
		text += " and " + counted(s.Subagents, "subagent")
	}
	text += ", " + counted(all.Steps, "step")
	if !s.From.IsZero() {
		text += ", from " + s.From.Format(time.DateOnly) + " to " + s.To.Format(time.DateOnly)
	}
	mode := "compacting when it pays"
	if s.Budget != nil {
		mode = "within " + thousands(*s.Budget) + " tokens"
	}
	return fmt.Sprintf("%s%s. Replayed with %s, %s.", text, all.leftOut(), s.Policy, mode)
}

func (s savings) grid() grid {
	rows := grid{{"agent", "runs", "as they ran", "with winnow", "change", "dearer", "compactions"}}
	add := func(name string, of saving) {
		rows = append(rows, []string{
			name, thousands(of.Runs), money(of.Cost, of.Currency), money(of.WithWinnow, of.Currency), change(of.bill()),
			thousands(of.Dearer), thousands(of.Compactions),
		})
	}
	for _, total := range s.Totals {
		shown := 0
		for _, agent := range s.Agents {
			if agent.Currency == total.Currency && len(s.Agents) <= maxAgentsShown {
				add(printable(agent.Agent), agent)
				shown++
			}
		}
		if shown != 1 {
			add("all", total)
		}
	}
	return rows
}

func (s savings) verdict() string {
	if len(s.Totals) == 0 {
		return "The model never answers in these runs, so there is nothing to price."
	}
	main := s.Totals[0]
	amount := fmt.Sprintf("%.0f%%", 100*math.Abs(1-main.bill()))
	if main.Currency != models.Guess {
		amount = money(math.Abs(main.Cost-main.WithWinnow), main.Currency) + " (" + amount + ")"
	}
	text := "winnow would have saved " + amount + "."
	switch {
	case main.bill() > dearerBill:
		text = "winnow would have cost " + amount + " more."
	case main.Compactions == 0 && main.bill() > 2-dearerBill:
		return "winnow would have changed nothing: no run came to a compaction."
	}
	if main.Dearer == 0 {
		return text + " No run would have been dearer."
	}
	return text + fmt.Sprintf(" %s of %s would have been dearer, %d by more than 2%%; the worst by %.1f%%.",
		thousands(main.Dearer), counted(main.Runs, "run"), main.ClearlyDearer, 100*(main.WorstBill-1))
}

func (s savings) storyInView() string {
	var shares []string
	add := func(kept *float64, what string) {
		if kept != nil {
			shares = append(shares, fmt.Sprintf("%.0f%% of %s", math.Floor(100**kept), what))
		}
	}
	add(s.PersonsWords, "the person's messages")
	add(s.ChangedFiles, "changed files")
	add(s.OpenPlans, "open plans")
	if shares == nil {
		return ""
	}
	return "The views would still have shown " + strings.Join(shares, ", ") + ". "
}

func (s savings) caveats() string {
	text := "Recalls, and any change in what the model does, are not counted. Prices are those of \"winnow models\", not of a subscription."
	if s.Estimated > 0 {
		text += fmt.Sprintf(" With no usage in the log, the cost of %s is estimated from the text.", counted(s.Estimated, "run"))
	}
	if s.Trimmed > 0 {
		text += fmt.Sprintf(" winnow had already trimmed %s, whose cost without it is estimated.", counted(s.Trimmed, "run"))
	}
	if len(s.Unpriced) > 0 {
		var names []string
		for _, name := range s.Unpriced[:min(len(s.Unpriced), maxModelsNamed)] {
			names = append(names, cmp.Or(printable(name), "a model with no name"))
		}
		if len(s.Unpriced) > len(names) {
			names = append(names, "others")
		}
		text += " No price is known for " + strings.Join(names, ", ") + ": the change assumes that a cache read costs a tenth."
	}
	return text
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
	cents := int(math.Round(100 * amount))
	text := fmt.Sprintf("%s.%02d", thousands(cents/100), cents%100)
	if amount > 0 && amount < 0.1 {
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
