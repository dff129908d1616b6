package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"winnow/internal/wire/formats"
	"winnow/internal/wire/rawjson"
)

func say(role, text string) string { return fmt.Sprintf(`{"role":%q,"content":%q}`, role, text) }

func calling(id, text string) string {
	return fmt.Sprintf(`{"role":"assistant","content":%q,"tool_calls":[{"id":%q,"function":{"name":"f","arguments":"{}"}}]}`, text, id)
}

func result(id, text string) string {
	return fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%q}`, id, text)
}

var recorded = []string{
	say("system", "rules"), say("user", "task"),
	calling("a", "one"), result("a", strings.Repeat("long ", 900)),
	say("assistant", "more?"), say("user", "yes"),
	calling("b", "two"), result("b", "short"),
	calling("c", "three"), result("c", "newest"),
}

// through sends the recorded request through a proxy that forwards the given
// messages in its place, and returns the kinds of fault that the sweep finds.
func through(t *testing.T, budget int, flag string, view func(ids []string) []string) []string {
	t.Helper()
	s, err := newSubject("run", formats.All[0], []byte(`{"messages":[`+strings.Join(recorded, ",")+"]}"))
	if err != nil {
		t.Fatal(err)
	}
	b := newBench()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		body = rawjson.Value(body).With("messages", rawjson.Value("["+strings.Join(view(s.ids), ",")+"]"))
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		w.Header().Set("X-Winnow-Over-Budget", flag)
		b.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	b.proxyURL = proxy.URL
	x := &exchange{subject: s, setting: setting{"any", budget}, entries: len(recorded), tally: &tally{}}
	x.model = func(prompt) turn { return turn{text: "done"} }
	if _, err := b.send(t.Context(), x); err != nil {
		t.Fatal(err)
	}
	var found []string
	for kind := invalid; kind < counters; kind++ {
		if x.tally.counts[kind] > 0 {
			found = append(found, counterNames[kind])
		}
	}
	return found
}

func TestEachCheckCanFail(t *testing.T) {
	// Indexes pick recorded messages; strings are new ones, with ID for the long result's.
	tests := []struct {
		name   string
		budget int
		flag   string
		view   []any
		want   []string
	}{
		{"a unit dropped", 300, "", []any{0, 1, 4, 5, 6, 7, 8, 9}, nil},
		{"a stub", 300, "", []any{0, 1, 2, result("a", "[ID]"), 4, 5, 8, 9}, nil},
		{"a digest", 300, "", []any{0, 1, 4, 5, 6, result("b", "short, and a note"), 8, 9}, nil},
		{"rightly flagged", 20, "true", []any{0, 1, 4, 5, 8, 9}, nil},
		{"a stub with no id", 300, "", []any{0, 1, 2, result("a", "gone"), 4, 5, 8, 9}, []string{"unfaithful"}},
		{"a result lost", 300, "", []any{0, 1, 2, 4, 5, 8, 9}, []string{"invalid", "unfaithful"}},
		{"a call lost", 300, "", []any{0, 1, 4, 5, 6, 7, 9}, []string{"invalid", "unfaithful"}},
		{"two users", 300, "", []any{0, 1, 5, 8, 9}, []string{"invalid", "unfaithful"}},
		{"the person lost", 300, "", []any{0, 1, 6, 7, 8, 9}, []string{"unfaithful"}},
		{"the task edited", 300, "", []any{0, say("user", "task, and a note"), 4, 5, 8, 9}, []string{"unfaithful"}},
		{"the system lost", 300, "", []any{1, 4, 5, 8, 9}, []string{"unfaithful"}},
		{"the assistant edited", 300, "", []any{0, 1, 4, 5, calling("b", "two, and more"), 7, 8, 9}, []string{"unfaithful"}},
		{"the newest lost", 300, "", []any{0, 1, 4, 5, 6, 7}, []string{"unfaithful"}},
		{"out of order", 300, "", []any{0, 1, 6, 7, 4, 5, 8, 9}, []string{"unfaithful"}},
		{"too large", 300, "", []any{0, 1, 2, 3, 4, 5, 8, 9}, []string{"over budget"}},
		{"flagged for nothing", 300, "true", []any{0, 1, 2, 3, 4, 5, 8, 9}, []string{"over budget"}},
		{"changed though it fitted", 3000, "", []any{0, 1, 4, 5, 8, 9}, []string{"changed"}},
	}
	for _, tt := range tests {
		got := through(t, tt.budget, tt.flag, func(ids []string) (view []string) {
			for _, pick := range tt.view {
				if i, ok := pick.(int); ok {
					view = append(view, recorded[i])
				} else {
					view = append(view, strings.Replace(fmt.Sprint(pick), "ID", ids[3], 1))
				}
			}
			return view
		})
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: found %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestOnlyTheToolsMayGrow(t *testing.T) {
	original := map[string]string{"seed": "1", "tools": "[a]"}
	for view, allowed := range map[[2]string]bool{{"1", "[a,b]"}: true, {"1", "[b]"}: false, {"1.0", "[a]"}: false} {
		if err := checkFields(map[string]string{"seed": view[0], "tools": view[1]}, original); (err == nil) != allowed {
			t.Errorf("%q: error %v", view, err)
		}
	}
}
