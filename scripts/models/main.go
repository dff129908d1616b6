// Models refreshes the catalogue that winnow embeds. It needs python3 with pip,
// and npm. Run it from the repository's root, and read the diff.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"winnow/internal/models"
)

const target = "internal/models/catalogue.json"

// sources are packages, which read fetches into a folder. The first to list a model wins.
var sources = []struct {
	name string
	read func(folder string) (version string, entries []models.CatalogueEntry, err error)
}{
	{"genai-prices", readGenAI},
	{piPackage, readPi},
}

// No agent runs on some of the makers' models, and the price of those with open
// weights is the host's.
var unwanted = regexp.MustCompile(`(?i)audio|realtime|transcribe|tts|image|live|ocr|voxtral|voice|whisper|moderation|gemma|gpt-oss|mixtral|mistral.*-\d+b|nemo|-maas$|ada$|babbage|curie|davinci|\.ft-|:`)

func main() {
	log.SetFlags(0)
	if err := refresh(); err != nil {
		log.Fatalln("models:", err)
	}
}

func refresh() error {
	snapshot := models.CatalogueFile{Date: time.Now().UTC().Format(time.DateOnly)}
	taken := map[string]bool{}
	for _, source := range sources {
		version, entries, err := fetch(source.read)
		if err != nil {
			return fmt.Errorf("%s: %w", source.name, err)
		}
		snapshot.Sources = append(snapshot.Sources, source.name+" "+version)
		fillGaps(entries, entries) // two makers may list one model
		fillGaps(snapshot.Models, entries)
		snapshot.Models = append(snapshot.Models, fresh(entries, taken)...)
	}
	slices.SortFunc(snapshot.Models, func(a, b models.CatalogueEntry) int { return cmp.Compare(a.Name, b.Name) })
	log.Printf("%d models from %q", len(snapshot.Models), snapshot.Sources)
	encoded, err := json.Marshal(snapshot)
	if err != nil {
		return err
	}
	// A line for each model, so that a diff shows what changed.
	return os.WriteFile(target, append(bytes.ReplaceAll(encoded, []byte(`{"name"`), []byte("\n"+`{"name"`)), '\n'), 0o644)
}

// fetch reads a source in a folder of its own.
func fetch(read func(string) (string, []models.CatalogueEntry, error)) (string, []models.CatalogueEntry, error) {
	folder, err := os.MkdirTemp("", "models")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(folder)
	version, entries, err := read(folder)
	if err == nil && len(entries) == 0 {
		err = fmt.Errorf("version %s has no models where they used to be", version)
	}
	return version, entries, err
}

func run(folder, name string, args ...string) ([]byte, error) {
	command := exec.Command(name, args...)
	command.Dir, command.Stderr = folder, os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return output, nil
}

func runJSON[T any](folder string, into *T, name string, args ...string) error {
	output, err := run(folder, name, args...)
	if err != nil {
		return err
	}
	return json.Unmarshal(output, into)
}

// fillGaps gives the entries without a window or a price those of a later source.
func fillGaps(entries, later []models.CatalogueEntry) {
	for _, other := range later {
		i := slices.IndexFunc(entries, func(e models.CatalogueEntry) bool { return models.Key(e.Name) == models.Key(other.Name) })
		if i < 0 {
			continue
		}
		e := &entries[i]
		e.Window = cmp.Or(e.Window, other.Window)
		if e.Rates == nil {
			e.Rates = other.Rates
		}
	}
}

// fresh returns the entries and aliases that no earlier one answers to.
func fresh(entries []models.CatalogueEntry, taken map[string]bool) []models.CatalogueEntry {
	earlier := maps.Clone(taken)
	entries = slices.DeleteFunc(entries, func(e models.CatalogueEntry) bool {
		key := models.Key(e.Name)
		skip := e.Rates == nil && e.Window == 0 || unwanted.MatchString(e.Name) || taken[key] || earlier[models.Undated(key)]
		taken[key] = taken[key] || !skip
		return skip
	})
	for i, e := range entries {
		entries[i].Aliases = nil
		for _, alias := range e.Aliases {
			key := models.Key(alias)
			if !taken[key] && models.Undated(key) != models.Key(e.Name) && !unwanted.MatchString(alias) {
				taken[key], entries[i].Aliases = true, append(entries[i].Aliases, alias)
			}
		}
	}
	return entries
}

// complete fills in what a source leaves out. With no price of its own, a cached
// token costs as much as any other. A write for the longer lifetime costs twice
// the input at Anthropic, and 2.5 times where OpenAI charges for writes at all.
func complete(maker string, p models.Price) models.Price {
	p.CacheRead, p.CacheWrite = cmp.Or(p.CacheRead, p.Input), cmp.Or(p.CacheWrite, p.Input)
	switch {
	case maker == "anthropic":
		p.CacheWriteHour = cmp.Or(p.CacheWriteHour, 2*p.Input)
	case maker == "openai" && p.CacheWrite > p.Input:
		p.CacheWriteHour = 2.5 * p.Input
	}
	return p
}
