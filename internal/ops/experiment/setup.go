package experiment

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"winnow/config"
	"winnow/internal/base/bounded"
	"winnow/scorer"
)

// A Setup is an arm as it is configured. Its JSON is also what the store keeps.
type Setup struct {
	Name   string  `json:"name"`
	Policy string  `json:"policy"`
	Weight float64 `json:"weight"`
	Budget int     `json:"budget,omitempty"`
	Window int     `json:"window,omitempty"`
	// Settings has the other keys, where they are not at their defaults. A key
	// that a later release adds therefore changes no setup.
	Settings map[string]string `json:"settings,omitempty"`
}

// Setups describes an experiment's arms.
func Setups(e config.Experiment) []Setup {
	var setups []Setup
	for _, arm := range e.Arms {
		setups = append(setups, Setup{arm.Name, arm.Policy, arm.Weight, arm.Budget, arm.Window, otherSettings(arm.Eviction)})
	}
	return setups
}

func otherSettings(e config.Eviction) map[string]string {
	usual := config.Default().Eviction
	e.Policy, e.Budget, e.Window = usual.Policy, usual.Budget, usual.Window
	// Replicas may keep one file at different paths, and training again keeps the path.
	if weights, err := bounded.ReadFile(e.Weights, scorer.MaxFileSize); err == nil {
		e.Weights = fmt.Sprintf("sha256:%.6x", sha256.Sum256(weights))
	}
	settings := map[string]string{}
	for field, value := range reflect.ValueOf(e).Fields() {
		text := fmt.Sprint(value)
		if field.IsExported() && text != fmt.Sprint(reflect.ValueOf(usual).FieldByIndex(field.Index)) {
			settings[field.Tag.Get("yaml")] = text
		}
	}
	return settings
}

// Summary gives all that the arm does to a request, which leaves out its name and weight.
func (s Setup) Summary() string {
	text := "policy " + s.Policy
	if s.Budget > 0 {
		text += fmt.Sprint(", budget ", s.Budget)
	}
	if s.Window > 0 {
		text += fmt.Sprint(", window ", s.Window)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		text += ", " + key + " " + s.Settings[key]
	}
	return text
}
