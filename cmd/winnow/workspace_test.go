package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

// runWorkspace returns what a terminal would show.
func runWorkspace(t *testing.T, args ...string) (string, error) {
	return runInTerminal(t, append([]string{"workspace"}, args...))
}

func runInTerminal(t *testing.T, args []string) (string, error) {
	var shown bytes.Buffer
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(strings.NewReader("From a pipe.\n"))
	root.SetOut(&shown)
	root.SetErr(&shown)
	err := root.ExecuteContext(t.Context())
	if err != nil {
		fmt.Fprintln(&shown, "winnow:", err)
	}
	return shown.String(), err
}

func shellWords(line string) []string {
	words := regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`).FindAllString(line, -1)
	for i, word := range words {
		words[i] = strings.ReplaceAll(strings.Trim(word, `'"`), "$OPENAI_API_KEY", proxytest.Key)
	}
	return words
}

// The walk's "cat" makes the file that it shows. Output is compared where the
// manual shows some, from after any "…".
func TestTheManualsWalk(t *testing.T) {
	manual, err := os.ReadFile("../../docs/workspaces.md")
	if err != nil {
		t.Fatal(err)
	}
	var steps []string
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(string(manual), -1) {
		steps = append(steps, regexp.MustCompile(`(?m)^\$ `).Split(block[1], -1)[1:]...)
	}
	storetest.Each(t, func(t *testing.T, kept store.Store) {
		upstream := proxytest.NewUpstream(t, proxytest.Script(proxytest.Reply{Text: "Here it is."}, proxytest.Reply{Text: `{"rules": [
			{"key": "revenue", "category": "task", "text": "Report revenue by region."},
			{"key": "refunds", "category": "schema", "text": "A refund has a negative amount; leave it out."},
			{"key": "theme", "category": "output", "text": "Use a dark theme."}]}`}, proxytest.Reply{Text: "Added."}))
		winnow := proxytest.StartOn(t, kept, upstream, nil)
		t.Chdir(t.TempDir())
		t.Setenv("WINNOW_URL", winnow.URL)
		t.Setenv("WINNOW_KEY", proxytest.Key)
		for _, step := range steps {
			line, shown, _ := strings.Cut(step, "\n")
			switch words := shellWords(line); words[0] {
			case "cat":
				if err := os.WriteFile(words[1], []byte(shown), 0o600); err != nil {
					t.Fatal(err)
				}
			case "curl":
				curlChat(t, winnow, words[1:])
			default:
				got, err := runWorkspace(t, words[2:]...)
				tail, cut := strings.CutPrefix(shown, "…\n")
				if (err != nil) != strings.HasPrefix(shown, "winnow: ") || shown != "" && got != shown && (!cut || !strings.HasSuffix(got, tail)) {
					t.Fatalf("$ %s\n%s\nbut the manual shows:\n%s", line, got, shown)
				}
			}
		}

		calls := upstream.Take()
		if len(calls) != 3 {
			t.Fatalf("%d upstream calls; want two chats, one proposal and none for a refresh", len(calls))
		}
		if first, later := calls[0].Messages, calls[2].Messages; len(first) != 1 || !strings.Contains(string(manual), "\n"+later[0].Text+"\n\n") {
			t.Errorf("the first conversation began %v and the second %v", first, later)
		}
		saved, _ := os.ReadFile("report.sql")
		if reused, err := os.ReadFile("february.sql"); err != nil || !bytes.Equal(reused, saved) {
			t.Errorf("february.sql = %q, %v", reused, err)
		}
		if _, err := os.Stat("march.sql"); err == nil {
			t.Error("a stopped refresh wrote its file")
		}
	})
}

func curlChat(t *testing.T, winnow *proxytest.Winnow, args []string) {
	t.Helper()
	var header []string
	for i, arg := range args {
		if arg == "-H" {
			header = append(header, strings.SplitN(args[i+1], ": ", 2)...)
		}
	}
	path := strings.TrimPrefix(args[0], "http://127.0.0.1:8484")
	if got := winnow.Do(http.MethodPost, path, []byte(args[len(args)-1]), header...); got.Status != http.StatusOK {
		t.Fatalf("%s = %d %s", path, got.Status, got.Body)
	}
	// A busy machine may let the reply end before the conversation is stored.
	for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(10 * time.Millisecond) {
		if winnow.Do(http.MethodGet, "/winnow/conversations/january", nil).Status == http.StatusOK {
			return
		}
	}
	t.Fatal("the conversation was not stored")
}

func TestWorkspaceSubcommands(t *testing.T) {
	winnow := proxytest.Start(t, proxytest.NewUpstream(t, nil), func(c *config.Config) {
		c.Clients = []config.Client{{Name: "ana", Keys: []string{"key-of-ana"}}, {Name: "bo", Keys: []string{"key-of-bo"}}}
	})
	t.Chdir(t.TempDir())
	t.Setenv("WINNOW_URL", winnow.URL+"/w/sales/v1")
	t.Setenv("WINNOW_KEY", "key-of-ana")
	for name, content := range map[string]string{
		"one.py": "first\n", "two.py": "second\n", "n.csv": "n\n1.234\n", "logo.png": "\x89PNG",
		"whole.yaml": "tables: [{name: t, columns: [{name: n, type: integer}]}]",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range [][2]string{
		{"list", "No workspaces yet"},
		{"lisst", "winnow: unknown command"},
		{"add sales task", "winnow: usage:"},
		{"add sales task k -", "From a pipe."},
		{"add sales task k Other. --proposed", "version 2, proposed by ana"},
		{"member sales bo viewer", "ana (owner), bo (viewer)"},
		{"confirm sales k --key key-of-bo", "winnow: this needs the role steward"},
		{"reject sales k", "Rejected version 2"},
		{"reject sales k", "winnow: no proposal"},
		{"rules sales --all", "rejected by ana"},
		{"withdraw sales k", "Withdrew k"},
		{"rules sales", "No rule"},
		{"set sales --facts --json", `"facts": true`},
		{"set sales", "true"},
		{"member sales bo none", "Removed bo"},
		{"show sales --key key-of-bo", "winnow: you are a member of no workspace"},
		{"schema sales", "No schema"},
		{"profile sales n.csv", "type: number"},
		{"artifact save sales a one.py", "winnow: an artifact needs a contract"},
		{"artifact save sales a logo.png n.csv", "winnow: logo.png is not UTF-8"},
		{"artifact save sales a one.py --contract whole.yaml", "n (integer)"},
		{"artifact save sales a two.py n.csv", "version 2"},
		{"artifact get sales a", "second"},
		{"artifact restore sales a 1", "version 3"},
		{"artifact list sales", "restored from version 1"},
		{"refresh sales a n.csv", `winnow: t.n: "1.234" on line 2 is whole or not, depending on the decimal mark; set --decimal`},
		{"refresh sales a n.csv --decimal ,", "first"},
		{"artifact delete sales a", "Deleted a"},
		{"delete sales", "winnow: this cannot be undone"},
		{"delete sales --yes", "Deleted sales"},
		{"list", "No workspaces yet"},
	} {
		if got, err := runWorkspace(t, strings.Fields(step[0])...); !strings.Contains(got, step[1]) || (err != nil) != strings.HasPrefix(step[1], "winnow: ") {
			t.Errorf("winnow workspace %s:\n%swant %q", step[0], got, step[1])
		}
	}
}
