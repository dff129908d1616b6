package replay

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"winnow/internal/models"
	"winnow/replay/transcript/agentlog"
)

// These keep the answer short.
const (
	maxAgentsShown   = 6
	maxDearerShown   = 5
	maxModelsNamed   = 3
	maxNameLength    = 30
	maxRunNameLength = 60
)

const (
	// smallSavingBill is the bill above which the answer says why little was saved.
	smallSavingBill = 0.95
	// largePreamble is the share of all prompts from which the answer points at the tools.
	largePreamble = 0.25
)

// scope says what was replayed, and how.
func (s summary) scope() string {
	text := counted(s.Savings.Sessions, "session")
	if s.Savings.Subagents > 0 {
		text += " and " + counted(s.Savings.Subagents, "subagent")
	}
	text += ", " + counted(s.Steps, "step")
	if !s.Savings.From.IsZero() {
		text += ", from " + s.Savings.From.Format(time.DateOnly) + " to " + s.Savings.To.Format(time.DateOnly)
	}
	if s.Repeats > 0 {
		text += "; " + counted(s.Repeats, "record") + " merged into longer ones"
	}
	if len(s.BadRecords) > 0 {
		text += "; " + counted(len(s.BadRecords), "bad record") + " left out"
	}
	mode := "compacting when it pays"
	if s.Savings.Budget != nil {
		mode = "within " + thousands(*s.Savings.Budget) + " tokens"
	}
	return fmt.Sprintf("%s. Replayed with %s, %s.", text, s.Savings.Policy, mode)
}

// details returns what stands behind the verdict.
func (s summary) details() []block {
	if len(s.Savings.Totals) == 0 {
		return nil
	}
	return []block{
		{table: s.Savings.agentGrid()},
		{table: s.Savings.partGrid(), text: s.preambleNote()},
		s.Savings.dearerRuns(),
		{text: s.Savings.inView() + s.Savings.caveats()},
	}
}

// agentGrid has a row for each agent, and one for each currency's total.
func (f *figures) agentGrid() grid {
	var names []string
	var rows []saving
	for i, total := range f.Totals {
		suffix := ""
		if i > 0 {
			suffix = ", " + cmp.Or(strings.Replace(total.Currency, models.Guess, "unpriced", 1), "at your prices")
		}
		shown := 0
		for _, agent := range f.Agents {
			if agent.Currency == total.Currency && len(f.Agents) <= maxAgentsShown {
				names, rows = append(names, printable(agent.Agent)+suffix), append(rows, agent)
				shown++
			}
		}
		if shown != 1 {
			names, rows = append(names, "all"+suffix), append(rows, total)
		}
	}
	return costGrid("agent", names, rows)
}

// partGrid shows where the money went, and what winnow takes off each part.
func (f *figures) partGrid() grid {
	main := f.main()
	amount := func(of float64) string {
		if main.Currency == models.Guess && main.Cost > 0 {
			return fmt.Sprintf("%.1f%%", 100*of/main.Cost)
		}
		return moneyTo(of, main.Currency, main.Cost < 1)
	}
	rows := grid{{"where the money went", "as they ran", "share", "with winnow", "difference"}}
	add := func(label string, was, now float64) {
		difference := amount(math.Abs(now - was))
		switch {
		case now > was*dearerBill:
			difference = "+" + difference
		case now*dearerBill < was:
			difference = "-" + difference
		default:
			difference = amount(0)
		}
		rows = append(rows, []string{label, amount(was), fmt.Sprintf("%.0f%%", 100*orOne(share(was, main.Cost))), amount(now), difference})
	}
	for p := range partCount {
		if p != otherCalls || main.was[p] > 0 {
			add(partNames[p].label, main.was[p], main.now[p])
		}
	}
	add("total", main.Cost, main.WithWinnow)
	return rows
}

func (s summary) preambleNote() string {
	if s.Savings.preambles < largePreamble*s.Savings.tokens || s.Savings.tokens == 0 {
		return ""
	}
	return fmt.Sprintf("The system prompt and tools are about %s tokens, or %.0f%% of the average prompt. winnow never removes them. "+
		"To pay less for them, turn off the tools and MCP servers that you do not use.",
		thousands(int(s.Savings.preambles)/s.Steps), 100*s.Savings.preambles/s.Savings.tokens)
}

// dearerRuns names the runs that would have lost most.
func (f *figures) dearerRuns() block {
	dearer := slices.DeleteFunc(slices.Clone(f.Runs), func(run runSaving) bool { return run.Bill <= dearerBill })
	if len(dearer) == 0 {
		return block{}
	}
	slices.SortStableFunc(dearer, func(a, b runSaving) int { return cmp.Compare(b.Bill, a.Bill) })
	b := block{table: grid{{"dearer with winnow", "steps", "as it ran", "with winnow", "change"}}}
	for _, run := range dearer[:min(len(dearer), maxDearerShown)] {
		name := []rune(strings.Join(strings.Fields(printableText(run.Name)), " "))
		if len(name) > maxRunNameLength { // the end of a path tells runs apart
			name = append([]rune("…"), name[len(name)-maxRunNameLength+1:]...)
		}
		b.table = append(b.table, []string{
			string(name), thousands(run.Steps), money(run.Cost, run.Currency), money(run.WithWinnow, run.Currency), fmt.Sprintf("%+.1f%%", 100*(run.Bill-1)),
		})
	}
	if more := len(dearer) - maxDearerShown; more > 0 {
		b.text = fmt.Sprintf("%s more lost less than these; --json lists every run.", thousands(more))
	}
	return b
}

// verdict is the answer in a few sentences.
func (s summary) verdict() string {
	f, main := s.Savings.figures, s.Savings.main()
	if len(f.Totals) == 0 {
		return "The model never answers in these runs, so there is nothing to price."
	}
	var sentences []string
	if f.StepsOverBudget > 0 {
		sentences = append(sentences, fmt.Sprintf("At %s, the system prompt and tools leave the budget no room for the history. "+
			"Such a view is cheap, but of no use: set a larger budget or window.", counted(f.StepsOverBudget, "step")))
	}
	amount := fmt.Sprintf("%.0f%%", 100*math.Abs(1-f.TotalBill))
	if main.Currency != models.Guess {
		amount = money(math.Abs(main.Cost-main.WithWinnow), main.Currency) + " (" + amount + ")"
	}
	outcome := "saved " + amount
	switch {
	case f.TotalBill > dearerBill:
		outcome = "cost " + amount + " more"
	case f.TotalBill*dearerBill > 1:
		outcome = "saved nothing"
	}
	if len(f.Totals) > 1 {
		outcome += " on the " + counted(main.Runs, "run") + " with prices" + strings.TrimSuffix(" in "+main.Currency, " in ")
	}
	sentences = append(sentences, "winnow would have "+outcome+".")
	if main.Runs > 1 && (main.Dearer > 0 || f.TotalBill*dearerBill < 1) {
		median := "the same"
		if less := math.Round(100 * (1 - main.MedianBill)); less > 0 {
			median = fmt.Sprintf("%.0f%% less", less)
		} else if less < 0 {
			median = fmt.Sprintf("%.0f%% more", -less)
		}
		sentences = append(sentences, fmt.Sprintf("The median run would have cost %s, and %s of %s would have been over 2%% dearer.",
			median, thousands(main.ClearlyDearer), counted(main.Runs, "run")))
	}
	if f.TotalBill > smallSavingBill {
		sentences = append(sentences, s.whyLittle()...)
	}
	return strings.Join(sentences, " ")
}

// whyLittle explains a saving that is small, nil or a loss.
func (s summary) whyLittle() (reasons []string) {
	f, main := s.Savings.figures, s.Savings.main()
	if f.Policy == "full" {
		return []string{"Policy full never removes anything."}
	}
	if main.Cost > 0 {
		reasons = append(reasons, fmt.Sprintf("winnow lowers mainly the cost of history and of expired caches, and those are %.0f%% of this bill.",
			100*(main.was[oldHistory]+main.was[expired])/main.Cost))
	}
	switch short := main.untouched - main.notYetPaying; {
	case short == 0:
	case f.Budget != nil:
		reasons = append(reasons, counted(short, "run")+" never passed the budget, or had too little history to remove.")
	default:
		reasons = append(reasons, counted(short, "run")+" had too little history to remove.")
	}
	if main.notYetPaying > 0 {
		reasons = append(reasons, counted(main.notYetPaying, "run")+" ended before a compaction would have paid, as a cached history costs little to read.")
	}
	if own := main.now[rewriting] + main.now[pings] + main.now[readingAgain]; main.Compactions > 0 && own > 0 && main.Cost > 0 {
		reasons = append(reasons, fmt.Sprintf("Compacting took %.1f%% off the bill, and winnow's own costs added %.1f%%.",
			100*(main.Cost-main.WithWinnow+own)/main.Cost, 100*own/main.Cost))
	}
	return reasons
}

// commands has the command that starts each agent whose logs replay reads.
var commands = map[string]string{agentlog.ClaudeCode: "claude", agentlog.Codex: "codex", "gemini-cli": "gemini", "opencode": "opencode", agentlog.Pi: "pi"}

// nextStep gives the recommendation, and the command to run next.
func (s summary) nextStep() string {
	if len(s.Savings.Totals) == 0 {
		return ""
	}
	use := `put "winnow serve" in front of your agent`
	if command := commands[s.Savings.Agents[0].Agent]; command != "" {
		use = `run "winnow run -- ` + command + `"`
	}
	const compare = `run this "winnow replay" command again with --compare, which tries other settings and recommends one.`
	switch {
	case s.Recommended != nil && s.Recommended.Default:
		return s.Recommended.String() + " Next, " + use + "."
	case s.Recommended != nil:
		return s.Recommended.String() + " Next, " + use + ", with those flags for winnow."
	case s.Default != nil: // with --quick, there is no advice
		return s.NoAdvice
	case s.Savings.TotalBill > smallSavingBill:
		return "Next, " + compare
	}
	return "Next, " + use + ". Or " + compare
}

func (f *figures) inView() string {
	var shares []string
	for _, kept := range []keptShare{{"the person's messages", f.PersonsWords}, {"changed files", f.ChangedFiles}, {"open plans", f.OpenPlans}} {
		if kept.share != nil {
			shares = append(shares, percent(kept.share)+" of "+kept.label)
		}
	}
	if shares == nil {
		return ""
	}
	return "The views would still have shown " + strings.Join(shares, ", ") + ". "
}

func (s savings) caveats() string {
	text := "The cost with winnow includes its pings, and an estimate of what the model would read again. Recalls are not counted. Prices are those of \"winnow models\", not of a subscription."
	if s.Estimated > 0 {
		text += fmt.Sprintf(" With no usage in the log, the cost of %s is estimated from the text.", counted(s.Estimated, "run"))
	}
	if s.Trimmed > 0 {
		text += fmt.Sprintf(" winnow had already trimmed %s, whose cost without it is estimated.", counted(s.Trimmed, "run"))
	}
	if s.UnpricedCalls > 0 {
		text += fmt.Sprintf(" The logs lack the usage of %s, left unpriced.", counted(s.UnpricedCalls, "step"))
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
