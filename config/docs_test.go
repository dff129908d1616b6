package config

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func manual(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(page), "\r\n", "\n")
}

// defaultsOf adds each key under parent to defaults, as the manual should show it.
func defaultsOf(parent string, group reflect.Value, defaults map[string]string) {
	for _, s := range settingsOf(parent, group) {
		// The manual says once that these entries take the general keys.
		if parent == "experiment.arms[]" && s.tag.Get("help") != "" || parent == "prices.models[]" && s.name != "name" {
			continue
		}
		switch {
		case s.value.Kind() == reflect.Struct:
			defaultsOf(s.key, s.value, defaults)
		case s.isList() && s.value.Type().Elem().Kind() == reflect.Struct:
			defaults[s.key] = ""
			defaultsOf(s.key+"[]", reflect.Zero(s.value.Type().Elem()), defaults)
		case s.value.IsZero() && s.value.Kind() != reflect.Bool:
			defaults[s.key] = ""
		default:
			defaults[s.key] = "`" + format(s.value.Interface()) + "`"
		}
	}
}

func TestManualListsEveryKeyWithItsDefault(t *testing.T) {
	missing := map[string]string{}
	defaultsOf("", reflect.ValueOf(Default()), missing)
	for _, table := range regexp.MustCompile(`(?m)^\| key \| default .*\n(\|.*\n)+`).FindAllString(manual(t), -1) {
		for _, row := range regexp.MustCompile("(?m)^\\| `(.*?)` \\| (.*?) ?\\|").FindAllStringSubmatch(table, -1) {
			if want, known := missing[row[1]]; !known {
				t.Errorf("the manual lists %s, which is no key or is listed twice", row[1])
			} else if row[2] != want {
				t.Errorf("the manual gives %s the default %q, want %q", row[1], row[2], want)
			}
			delete(missing, row[1])
		}
	}
	for key := range missing {
		t.Errorf("the manual lacks %s", key)
	}
}

func TestManualsExamplesLoad(t *testing.T) {
	env := variables{"WINNOW_UPSTREAM": "https://api.openai.com/v1", "OPENAI_API_KEY": "a", "ANTHROPIC_API_KEY": "b", "ANN_KEY": "c"}
	var examples []Config
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual(t), -1) {
		examples = append(examples, sources{file: block[1], env: env}.mustLoad(t))
	}
	budget := func(c Config, model string) int { return c.ForModel(c.Eviction, model).BudgetFor(c.Model(model)) }
	equal(t, "the budget of qwen3 in the first example", budget(examples[0], "qwen3"), 24576)
	for model, want := range map[string]int{"qwen3": 24576, "gpt-4o": 16000, "gpt-6.2-sol": 96000} {
		equal(t, "the budget of "+model+" in the example of windows", budget(examples[2], model), want)
	}
}
