package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTable(t *testing.T) {
	const sample = `{"qa": [{"answer": "a puppy", "evidence": ["D1:1; D9:9"]}, {"answer": 2022, "evidence": []}], "conversation": {
		"session_1_date_time": "1:56 pm on 8 May, 2023", "session_2_date_time": "9:00 am on 9 May, 2023",
		"session_1": [{"speaker": "A", "dia_id": "D1:1", "text": "I adopted a puppy last week"}, {"speaker": "B", "dia_id": "D1:2", "text": "Wow"}],
		"session_2": [{"speaker": "A", "dia_id": "D2:1", "text": "Hello"}]}}`
	tests := []struct{ file, want string }{
		{"[" + sample + "," + sample + "]", `(?s)\nsupervised +1\.000\n.*\nrecency +0\.000\n`},
		{"[" + sample + "]", "leaving one out needs 2"},
		{"[{},{}]", "conversation 1: it has no turns"},
		{"{", "is not LoCoMo's JSON"},
	}
	for _, tt := range tests {
		path := filepath.Join(t.TempDir(), "locomo.json")
		if err := os.WriteFile(path, []byte(tt.file), 0o600); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if err := run(path, &out); err != nil {
			out.WriteString(err.Error())
		}
		if !regexp.MustCompile(tt.want).MatchString(out.String()) {
			t.Errorf("got\n%s\nwant %s", &out, tt.want)
		}
	}
}
