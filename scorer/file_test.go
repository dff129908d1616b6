package scorer

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestShippedFileSurvivesARoundTrip(t *testing.T) {
	data, err := Shipped().Marshal()
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(data, shippedFile) {
		t.Error("loading and saving the shipped weights changed them")
	}
}

func TestLoadNamesTheFault(t *testing.T) {
	good := string(shippedFile)
	changed := func(old, new string) string { return strings.Replace(good, old, new, 1) }
	tests := []struct{ name, file, want string }{
		{"empty", "", "damaged, or not written by winnow train"},
		{"cut short", good[:len(good)/2], "damaged, or not written by winnow train"},
		{"other JSON", `{"messages": []}`, "not written by winnow train"},
		{"newer", `{"format": "winnow-weights", "version": 3, "scorers": "a new layout"}`, "it has version 3, and this winnow reads up to version 2"},
		{"lost scorer", changed(`"seen_lines": {`, `"x": {`), `scorer "seen_lines" is missing`},
		{"lost feature", changed(`"first_age"`, `"x"`), `feature "first_age" has 0 weights, not 9`},
		{"extra weight", changed(`"first_age": [`, `"first_age": [0,`), `feature "first_age" has 10 weights, not 9`},
		{"extra feature", changed(`"first_age"`, `"x": [1], "first_age"`), "features, not"},
		{"text for a number", changed(`"first_age": [`, `"first_age": ["x",`), "damaged"},
		{"huge weight", changed(`"bias": `, `"bias": 1e300, "was": `), "out of range"},
		{"bad term", changed(`"terms": {`, `"terms": {"odd_term": [0, 1],`), `term "odd_term"`},
		{"too large", good + strings.Repeat(" ", MaxFileSize), "limit of 16 MiB"},
	}
	for _, tt := range tests {
		path := filepath.Join(t.TempDir(), "weights.json")
		if err := os.WriteFile(path, []byte(tt.file), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), tt.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want the path and %q", tt.name, err, tt.want)
		}
	}
}

func TestAnEditorsMarksChangeNothing(t *testing.T) {
	if _, err := parse([]byte("\ufeff" + strings.ReplaceAll(string(shippedFile), "\n", "\r\n"))); err != nil {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(shippedFile)
	f.Add([]byte(`{"format":"winnow-weights","version":1,"scorers":{"units":{"bias":0}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		w, err := parse(data)
		if err != nil {
			return
		}
		for _, chance := range allScores(w, ticketRun(0)) {
			if !(chance >= 0 && chance <= 1) {
				t.Fatalf("weights that loaded give the chance %v", chance)
			}
		}
	})
}

func TestWeightsOfVersion1StillLoad(t *testing.T) {
	packed, err := os.Open("testdata/version1.json.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		t.Fatal(err)
	}
	data, _ := io.ReadAll(unpacked) // a short file does not parse
	old, err := parse(data)
	if err != nil {
		t.Fatal(err)
	}
	// Written again, it has every weight that it had, and zeros for what is new.
	again, _ := old.Marshal()
	for line := range strings.Lines(string(data)) {
		if line = strings.TrimRight(line, ",\n"); !strings.Contains(string(again), line) && !strings.Contains(line, `"version"`) {
			t.Errorf("lost %s", line)
		}
	}
	if !strings.Contains(string(again), `"long_age": [0,0,0,0,0]`) {
		t.Error("a feature that version 1 lacks has weights")
	}
}
