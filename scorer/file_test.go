package scorer

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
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
		{"newer", `{"format": "winnow-weights", "version": 4, "scorers": "a new layout"}`, "it has version 4, and this winnow reads up to version 3"},
		{"lost scorer", changed(`"files": {`, `"x": {`), `scorer "files" is missing`},
		{"lost feature", changed(`"first_age"`, `"x"`), `feature "first_age" has 0 weights, not 16`},
		{"extra weight", changed(`"first_age": [`, `"first_age": [0,`), `feature "first_age" has 17 weights, not 16`},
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
	if _, err := parse([]byte("\ufeff"+strings.ReplaceAll(string(shippedFile), "\n", "\r\n")), nil); err != nil {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(shippedFile)
	f.Add([]byte(`{"format":"winnow-weights","version":1,"scorers":{"units":{"bias":0}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		w, err := parse(data, Shipped())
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

func TestWeightsOfEarlierVersionsStillLoad(t *testing.T) {
	for _, path := range []string{"testdata/version1.json.gz", "testdata/version2.json.gz"} {
		packed, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		unpacked, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			t.Fatal(err)
		}
		data, _ := io.ReadAll(unpacked) // a short file does not parse
		old, err := parse(data, Shipped())
		if err != nil {
			t.Fatal(err)
		}
		// Written again, it has its own scorers for lre, and the shipped ones for excerpt.
		again, _ := old.Marshal()
		var before, after file
		if err := errors.Join(json.Unmarshal(data, &before), json.Unmarshal(again, &after)); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{unitsName, chatName} {
			if !reflect.DeepEqual(before.Scorers[name], after.Scorers[name]) {
				t.Errorf("%s: the scorer %q has changed", path, name)
			}
		}
		if !reflect.DeepEqual(old.needs, Shipped().needs) {
			t.Errorf("%s: the scorers that it lacks are not the shipped ones", path)
		}
	}
}
