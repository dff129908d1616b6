package config

import (
	"strings"
	"testing"
	"unicode/utf16"
)

const sampleFile = `upstream: https://llm.test/v1
upstream-key: ${KEY}
admin_token: pa$$word
clients:
  - name: ci
    keys: [old, "new-${KEY}"]
  - name: laptop
    keys: 0012
memory:
  embedding-model: small
  model:
`

func TestFileAsEditorsSaveIt(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(sampleFile)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := Default()
	want.Upstream, want.UpstreamKey, want.AdminToken = "https://llm.test/v1", "a: #b", "pa$$word"
	want.Clients = []Client{{"ci", []string{"old", "new-a: #b"}}, {"laptop", []string{"0012"}}}
	want.Memory.EmbeddingModel = "small"
	for name, content := range map[string]string{
		"plain":           sampleFile,
		"Windows":         "\ufeff" + strings.ReplaceAll(sampleFile, "\n", "\r\n"),
		"UTF-16":          string(wide),
		"document marks":  "---\n" + sampleFile + "---\n",
		"comments around": "# winnow\n\n" + sampleFile + "# end",
	} {
		equal(t, name, sources{file: content, env: variables{"KEY": "a: #b"}}.mustLoad(t), want)
	}
	equal(t, "only a comment", sources{file: "# nothing yet\n"}.mustLoad(t), sources{}.mustLoad(t))
}

func TestAnchorsAndMerges(t *testing.T) {
	c := sources{file: "models:\n- &a {name: a, budget: &n 5, token_ratio: 2}\n- {<<: *a, name: b}\n- &c {<<: [*c], name: c, window: *n}"}.mustLoad(t)
	equal(t, "models", c.Models, []Model{{"a", 5, 0, 2, ""}, {"b", 5, 0, 2, ""}, {"c", 0, 5, 0, ""}})
}

var badFiles = map[string][]string{
	"recent: 1\nbugdet: 5":                  {"bugdet", "line 2", "did you mean budget?", "allowed here: upstream,"},
	"upstream_kee: hunter2":                 {"did you mean upstream_key?"},
	"memory:\n  moddel: m":                  {"memory.moddel", "line 2", "did you mean model?"},
	"memory_model: m":                       {"memory: {model: ...}"},
	"clients: [{name: a, key: hunter2}]":    {"clients[0].key", "did you mean keys?"},
	"clients: [{name: a, keys:hunter2}]":    {"clients[0].a key", "name, keys"},
	"clients: [{name: a, keys: b, hunter}]": {"clients[0].a key", "name, keys"},
	"clients: [hunter2]":                    {"clients[0]", "name, keys"},
	"clients: {a: hunter2}":                 {"clients", "must be a list"},
	"max_body: 1\nmax-body: 2":              {"max_body", "line 2", "already set on line 1"},
	"budget: [1, 2]":                        {"budget", "single value"},
	"admin_token:hunter2":                   {"line 1", "space after the colon"},
	"admin_token: *hunter2":                 {"put it in quotes"},
	"admin_token: &hunter2":                 {"admin_token", "in quotes"},
	"admin_token: !hunter2":                 {"admin_token", "in quotes"},
	"admin_token: “hunter2”":                {"admin_token", "curly quotes"},
	"admin_token: ${UNSET}":                 {"admin_token", "UNSET", "not set"},
	"admin_token: ${A:-hunter2}":            {"admin_token", "${NAME}"},
	"admin_token: $TOKEN":                   {"admin_token", "${NAME}"},
	"clients: [{name: a, keys: [${A}]}]":    {"winnow.yaml", "put quotes around"},
	"memory:\n\tmodel: m":                   {"line 2", "spaces, not tabs"},
	"# caf\xe9\nbudget: 1":                  {"save the file as UTF-8"},
	"budget: 1\n---\nbudget: 2":             {"line 2", "second document"},
	"recent: 1\nbudget:\u00a05\nfill: 1":    {"non-breaking space"},
	"```yaml\nbudget: 5\n```":               {"remove the ``` lines"},
	"<<: 5":                                 {"no such setting"},
}

func TestBadFilesNameTheCause(t *testing.T) {
	for content, want := range badFiles {
		sources{file: content}.mustRefuse(t, want...)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(sampleFile)
	f.Add(experimentFile)
	for content := range badFiles {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		c, err := sources{file: content, env: variables{"KEY": "k"}}.load(t)
		if err != nil {
			return
		}
		for _, arm := range append(c.Experiment.Arms, Arm{Eviction: c.Eviction}) {
			if e := c.ForModel(arm.Eviction, "m"); e.Validate() != nil || e.TokenBudget() < 1 {
				t.Errorf("loaded settings that cannot be used: %+v", e)
			}
		}
	})
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := (sources{file: strings.Repeat("#\n", maxFileBytes)}).load(t); err == nil || !strings.Contains(err.Error(), "limit of 4 MiB") {
		t.Errorf("got %v", err)
	}
}
