package main

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/testkit/proxytest"
)

// guidesOutput matches what a guide shows under a command. A line of … stands for
// lines that the guide leaves out, and a fact's id and date differ in each run.
func guidesOutput(shown string) *regexp.Regexp {
	const idAndDate = `[0-9a-f]{16}  \d{4}-\d\d-\d\d`
	pattern := regexp.MustCompile(idAndDate).ReplaceAllLiteralString(regexp.QuoteMeta(shown), idAndDate)
	return regexp.MustCompile("^" + strings.ReplaceAll(pattern, "…\n", "(?s:.*)") + "$")
}

func TestTheGuideForABot(t *testing.T) {
	guide, err := os.ReadFile("../../docs/bot.md")
	if err != nil {
		t.Fatal(err)
	}
	upstream := proxytest.NewUpstream(t, nil)
	winnow := proxytest.Start(t, upstream, func(c *config.Config) { c.Memory.Deadline = time.Minute })
	t.Setenv("WINNOW_URL", winnow.URL)
	t.Setenv("WINNOW_KEY", proxytest.Key)
	adas := func() string {
		shown, _ := runInTerminal(t, strings.Fields("facts search shop --user ada"))
		return shown
	}
	for _, step := range regexp.MustCompile("(?m)^\\$ (.*)\n([^$`]*)").FindAllStringSubmatch(string(guide), -1) {
		words, shown := shellWords(step[1]), step[2]
		if words[0] != "curl" {
			if got, err := runInTerminal(t, words[1:]); err != nil || !guidesOutput(shown).MatchString(got) {
				t.Fatalf("$ %s\n%s\nbut the guide shows:\n%s", step[1], got, shown)
			}
			continue
		}
		if got := winnow.Do(http.MethodPost, "/w/shop/v1/chat/completions", []byte(words[len(words)-1])); got.Status != http.StatusOK || !strings.HasSuffix(words[2], "/w/shop/v1/chat/completions") {
			t.Fatalf("$ %s\n%d %s", step[1], got.Status, got.Body)
		}
		for end := time.Now().Add(time.Minute); !strings.Contains(adas(), "Elm") && time.Now().Before(end); {
			time.Sleep(10 * time.Millisecond)
		}
	}
	calls := upstream.Take()
	for i, call := range calls {
		if sent := call.Text(); !strings.Contains(sent, "two sentences") || !strings.Contains(sent, "Mondays") || strings.Contains(sent, "Elm") != (i < 2) {
			t.Errorf("request %d sent:\n%s", i+1, sent)
		}
	}
	if left := adas(); len(calls) != 3 || strings.Contains(left, "Elm") || !strings.Contains(left, "Mondays") {
		t.Errorf("after %d requests and the deletion, Ada gets:\n%s", len(calls), left)
	}
}
