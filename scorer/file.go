package scorer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"

	"winnow/internal/base/bounded"
	"winnow/scorer/internal/chat"
	"winnow/scorer/internal/logit"
	"winnow/scorer/internal/unit"
	"winnow/scorer/need"
)

const (
	formatName = "winnow-weights"
	// formatVersion names the layout of the file and the meaning of every
	// feature in it. A change to either needs a new version, and the old one
	// must still load.
	formatVersion = 3
	// needsSince is the version that brought the scorers of package need. Earlier
	// files have others in their place, which nothing uses any longer.
	needsSince = 3

	// MaxFileSize bounds a weights file.
	MaxFileSize = 16 << 20
	maxWeight   = 1e6 // far above any fit, and far below an overflow
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type file struct {
	header
	Runs    int                    `json:"runs"`
	Scorers map[string]storedModel `json:"scorers"`
}

type storedModel struct {
	Bias     *float64             `json:"bias"`
	Features map[string][]float64 `json:"features"`
	Terms    map[string][]float64 `json:"terms,omitempty"` // IDF, then weight
}

const (
	unitsName = "units"
	chatName  = "chat"
)

// Load reads a weights file that winnow train wrote.
func Load(path string) (*Weights, error) {
	data, err := bounded.ReadFile(path, MaxFileSize)
	if err != nil {
		return nil, fmt.Errorf("reading weights: %w", err)
	}
	w, err := parse(data, Shipped())
	if err != nil {
		return nil, fmt.Errorf("weights file %s: %w", path, err)
	}
	return w, nil
}

// parse reads a file, and takes from fallback the scorers that its version lacks.
func parse(data []byte, fallback *Weights) (*Weights, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var f file
	if err := json.Unmarshal(data, &f.header); err != nil {
		return nil, fmt.Errorf("damaged, or not written by winnow train: %w", err)
	}
	switch {
	case f.Format != formatName || f.Version < 1:
		return nil, fmt.Errorf("not written by winnow train: it lacks the format %q and a version", formatName)
	case f.Version > formatVersion:
		return nil, fmt.Errorf("it has version %d, and this winnow reads up to version %d: upgrade winnow, or train again with this one",
			f.Version, formatVersion)
	}
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	w, err := f.weights(fallback)
	if err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	return w, nil
}

func (f *file) weights(fallback *Weights) (*Weights, error) {
	w := &Weights{runs: f.Runs}
	var err error
	if w.units, err = f.model(unitsName, single(unit.Names)); err != nil {
		return nil, err
	}
	for kind := range need.Kinds {
		if f.Version < needsSince && fallback != nil {
			w.needs[kind] = fallback.needs[kind]
		} else if w.needs[kind], err = f.model(kind.String(), kind.Features()); err != nil {
			return nil, err
		}
	}
	dense, err := f.model(chatName, single(chat.Names))
	if err != nil {
		return nil, err
	}
	stored := f.Scorers[chatName].Terms
	if len(stored) > chat.MaxTerms {
		return nil, fmt.Errorf("scorer %q has %d terms, and may have %d", chatName, len(stored), chat.MaxTerms)
	}
	terms := slices.Sorted(maps.Keys(stored))
	var idf, weights []float64
	for _, term := range terms {
		pair := stored[term]
		if len(pair) != 2 || pair[0] < 1 || !inRange(pair) {
			return nil, fmt.Errorf("scorer %q: term %q needs an IDF of 1 or more and a weight", chatName, term)
		}
		idf, weights = append(idf, pair[0]), append(weights, pair[1])
	}
	w.chat = chat.NewModel(terms, idf, append(weights, dense...))
	return w, nil
}

func (f *file) model(name string, features []need.Feature) (logit.Model, error) {
	stored := f.Scorers[name]
	if stored.Bias == nil {
		return nil, fmt.Errorf("scorer %q is missing, or has no bias", name)
	}
	var model logit.Model
	for _, feature := range features {
		weights := stored.Features[feature.Name]
		if len(weights) != feature.Levels {
			return nil, fmt.Errorf("scorer %q: feature %q has %d weights, not %d", name, feature.Name, len(weights), feature.Levels)
		}
		model = append(model, weights...)
	}
	if len(stored.Features) != len(features) {
		return nil, fmt.Errorf("scorer %q has %d features, not %d", name, len(stored.Features), len(features))
	}
	if model = append(model, *stored.Bias); !inRange(model) {
		return nil, fmt.Errorf("scorer %q: %w", name, errOutOfRange)
	}
	return model, nil
}

var errOutOfRange = errors.New("a weight is out of range")

func inRange(weights []float64) bool {
	return !slices.ContainsFunc(weights, func(w float64) bool { return math.Abs(w) > maxWeight })
}

// single describes features that have one weight each.
func single(names []string) []need.Feature {
	features := make([]need.Feature, len(names))
	for i, name := range names {
		features[i] = need.Feature{Name: name, Levels: 1}
	}
	return features
}

// Marshal returns the file that [Load] reads.
func (w *Weights) Marshal() ([]byte, error) {
	terms := len(w.chat.Terms)
	talk := store(w.chat.Weights[terms:], single(chat.Names))
	talk.Terms = make(map[string][]float64, terms)
	for i, term := range w.chat.Terms {
		talk.Terms[term] = rounded(w.chat.IDF[i], w.chat.Weights[i])
	}
	f := file{header{formatName, formatVersion}, w.runs, map[string]storedModel{
		unitsName: store(w.units, single(unit.Names)),
		chatName:  talk,
	}}
	for kind := range need.Kinds {
		f.Scorers[kind.String()] = store(w.needs[kind], kind.Features())
	}
	data, err := json.MarshalIndent(f, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encoding weights: %w", err)
	}
	// A line for each feature keeps the file readable.
	data = regexp.MustCompile(`\[\n[^]]*]`).ReplaceAllFunc(data, func(list []byte) []byte {
		return bytes.Join(bytes.Fields(list), nil)
	})
	return append(data, '\n'), nil
}

func store(model logit.Model, features []need.Feature) storedModel {
	weights := rounded(model...)
	stored := storedModel{Bias: &weights[len(weights)-1], Features: map[string][]float64{}}
	for _, feature := range features {
		stored.Features[feature.Name], weights = weights[:feature.Levels], weights[feature.Levels:]
	}
	return stored
}

// rounded keeps four digits. The rest is noise, and differs between processors.
func rounded(weights ...float64) []float64 {
	const negligible = 1e-7
	short := make([]float64, len(weights))
	for i, w := range weights {
		if math.Abs(w) >= negligible || math.IsNaN(w) {
			short[i], _ = strconv.ParseFloat(strconv.FormatFloat(w, 'g', 4, 64), 64)
		}
	}
	return short
}
