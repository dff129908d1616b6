package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// invented has LoCoMo's shape and none of its text.
const invented = `[{
	"conversation": {
		"session_1_date_time": "1:56 pm on 8 May, 2023",
		"session_1": [{"speaker": "Ann", "dia_id": "D1:1", "text": "I keep bees."}],
		"session_2_date_time": "9:00 am on 1 August, 2023",
		"session_2": [{"speaker": "Bo", "dia_id": "D2:1", "text": "The gate is green."}]
	},
	"observation": {"session_2_observation": {"Bo": [["The gate is green.", ["D2:1"]]]}},
	"qa": [
		{"question": "Who keeps bees?", "answer": "Ann", "evidence": ["D1:1"], "category": 4},
		{"question": "The gate?", "answer": 2023, "evidence": ["D2:1; D1:1"], "category": 1},
		{"question": "No evidence?", "answer": "x", "evidence": [], "category": 3},
		{"question": "Never said?", "evidence": ["D1:1"], "category": 5}
	]}]`

func measure(t *testing.T, data string, flags ...string) (string, error) {
	path := filepath.Join(t.TempDir(), "locomo.json")
	if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run(t.Context(), append(flags, path), &out)
	return strings.Join(strings.Fields(out.String()), " "), err
}

func TestEvidenceRecall(t *testing.T) {
	if got, err := measure(t, invented); err != nil || !strings.Contains(got, "all 2 0.750 0.250") {
		t.Errorf("got %q, %v; want turns 0.750 and facts 0.250 on 2 questions", got, err)
	}
}

func TestAnswerF1(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := "no idea"
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `Ann keeps bees.\n`) {
			answer = "It is Ann."
		}
		content, _ := json.Marshal(`{"facts":[{"text":"Ann keeps bees."}],"keywords":[],"answer":"` + answer + `"}`)
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%s}}]}`, content)
	}))
	defer server.Close()
	if got, err := measure(t, invented, "-model", "m", "-base-url", server.URL); err != nil || !strings.Contains(got, "all 2 0.250") {
		t.Errorf("got %q, %v; want the mean of 0.5 and 0", got, err)
	}
}

func TestAnotherFileIsRefused(t *testing.T) {
	for _, data := range []string{"", "{}", "[]", "[{}]"} {
		if _, err := measure(t, data); err == nil || !strings.Contains(err.Error(), "locomo.json") {
			t.Errorf("%q gave %v, want an error that names the file", data, err)
		}
	}
}
