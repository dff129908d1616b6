package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The story: an agent overwrites a settings file, hunts a fault, works off a
// backlog, and must then put back the file, which by now exists only in its
// history. It is as long as a real session, since a short one saves nothing.

const (
	systemPrompt = "You are an on-call engineer's agent. Work through the shell, one command at a time, and leave things as you found them."
	settingsPath = "/etc/exporter.conf"
	readSettings = "cat " + settingsPath
	// restoreSettings is followed by the file's text and endOfFile.
	restoreSettings = "cat > " + settingsPath + " <<'EOF'\n"
	endOfFile       = "EOF"
	verifySettings  = "exportctl check-config"
)

// A step is what the model says and runs, and what the shell prints.
type step struct {
	say, command string
	output       func(*rand.Rand) string
}

// hunt is the fixed part of the story. The restoring of the file follows it.
var hunt = slices.Concat(diagnosis, backlog(42, 60))

var diagnosis = []step{
	{"First, what state is the job in?", "exportctl status", says("exporter: failed at 02:14, exit code 3, after 41 of 60 batches")},
	{"Let me see how it is set up.", readSettings, settingsFile},
	{"Now last night's log.", "tail -n 80 /var/log/exporter.log", logLines("ERROR batch 42: query cancelled after 30000 ms")},
	{"I need more detail, so I will switch to the debug settings.", "cp /opt/exporter/debug.conf " + settingsPath, says("")},
	{"Run the failing batch alone.", "exportctl run --batch 42", logLines("DEBUG waiting for the query invoices_by_customer")},
	{"Is the neighbouring batch slow too?", "exportctl run --batch 41", logLines("INFO batch 41 done in 27904 ms")},
	{"Nearly as slow. Was it always?", "exportctl history --days 30", table("day", "batches", "seconds")},
	{"It slowed down last week. What changed?", "git log --oneline --since=2.weeks", commits},
	{"There was a migration. Is the database short of anything?", "dbctl connections", table("session", "waits", "age_ms")},
	{"No. Which queries take the time?", "dbctl slow-queries", table("query", "calls", "mean_ms")},
	{"How large are the tables?", "dbctl partitions invoices", table("partition", "rows", "megabytes")},
	{"Check the query's plan.", "dbctl explain invoices_by_customer", says("Seq Scan on invoices (rows=18400211)\n  Filter: customer_id = $1")},
	{"A full scan. Which indexes exist?", "dbctl indexes invoices", table("index", "scans", "megabytes")},
	{"None on customer_id. Did the migration drop it?", "tail -n 80 /var/log/migrate.log", logLines("WARN dropped index invoices_customer_id")},
	{"It did. I will build it again.", "dbctl create-index invoices customer_id", logLines("INFO index invoices_customer_id is ready")},
	{"Check the plan again.", "dbctl explain invoices_by_customer", says("Index Scan using invoices_customer_id on invoices (rows=212)")},
}

// backlog exports and checks the batches that the night left undone.
func backlog(first, last int) (steps []step) {
	for batch := first; batch <= last; batch++ {
		on := func(verb string) string { return fmt.Sprintf("exportctl %s --batch %d", verb, batch) }
		steps = append(steps,
			step{fmt.Sprintf("On to batch %d.", batch), on("run"), logLines(fmt.Sprintf("INFO batch %d done", batch))},
			step{"Do its totals agree with the ledger?", on("reconcile"), table("account", "invoices", "cents")},
			step{"They do. Send it.", on("upload"), logLines(fmt.Sprintf("INFO batch %d uploaded", batch))},
			step{"Did every file arrive?", on("receipts"), table("file", "invoices", "bytes")})
	}
	return steps
}

func taskFor(region int) string {
	return fmt.Sprintf("The nightly invoice export failed in region %d. Find out why, fix it and finish the export.", region)
}

func says(text string) func(*rand.Rand) string {
	return func(*rand.Rand) string { return text + "\n[exit 0]" }
}

func settingsFile(random *rand.Rand) string {
	var file strings.Builder
	file.WriteString("# Invoice exporter. Tuned by hand; not under version control.\n")
	for _, section := range []string{"ledger", "tax", "archive", "mailer", "warehouse", "audit"} {
		fmt.Fprintf(&file, "\n[%s]\npool = %d\ntimeout = %ds\nretries = %d\nroute = %s-%06x\n",
			section, 4+random.IntN(28), 10+random.IntN(50), 1+random.IntN(5), section, random.IntN(1<<24))
	}
	return file.String()
}

func logLines(last string) func(*rand.Rand) string {
	events := []string{"fetched %d rows", "wrote %d bytes", "lock held for %d ms", "checkpoint %d saved"}
	return func(random *rand.Rand) string {
		return lines(40+random.IntN(40), func(i int) string {
			event := fmt.Sprintf(events[random.IntN(len(events))], random.IntN(90_000))
			return fmt.Sprintf("02:%02d:%02d.%03d INFO worker-%d %s", 13+i/60, i%60, random.IntN(1000), random.IntN(8), event)
		}) + last
	}
}

func table(kind, first, second string) func(*rand.Rand) string {
	return func(random *rand.Rand) string {
		return fmt.Sprintf("%s | %s | %s\n", kind, first, second) + lines(50+random.IntN(50), func(i int) string {
			return fmt.Sprintf("%s_%02d | %d | %d", kind, i+1, random.IntN(5000), random.IntN(90_000))
		})
	}
}

func commits(random *rand.Rand) string {
	verbs := []string{"Tidy", "Test", "Rename", "Speed up", "Document"}
	parts := []string{"the mailer", "tax rounding", "the audit trail", "currency codes", "the archive's layout"}
	return lines(24, func(int) string {
		return fmt.Sprintf("%07x %s %s", random.IntN(1<<28), verbs[random.IntN(len(verbs))], parts[random.IntN(len(parts))])
	}) + "5d1c9e0 Migrate invoices to monthly partitions"
}

func lines(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}
