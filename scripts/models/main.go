// Models refreshes the catalogue that winnow embeds. It needs npm and node. Run
// it from the repository's root, and read the diff.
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
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"winnow/internal/models"
)

const target = "internal/models/catalogue.json"

// A source is an npm package. The first to list a model wins.
var sources = []struct {
	name string
	read func(folder string) ([]models.Entry, error)
}{
	{"@pydantic/genai-prices", readGenAI},
	{"@earendil-works/pi-ai", readPi},
}

// No agent runs on some of the makers' models, and the price of those with open
// weights is the host's.
var unwanted = regexp.MustCompile(`(?i)audio|realtime|transcribe|tts|image|live|ocr|voxtral|voice|whisper|moderation|gemma|gpt-oss|mixtral|mistral.*-\d+b|nemo|ada$|babbage|curie|davinci|\.ft-|:`)

func main() {
	log.SetFlags(0)
	if err := refresh(); err != nil {
		log.Fatalln("models:", err)
	}
}

func refresh() error {
	snapshot := models.Snapshot{Date: time.Now().UTC().Format(time.DateOnly)}
	taken := map[string]bool{}
	for _, source := range sources {
		version, entries, err := fetch(source.name, source.read)
		if err != nil {
			return fmt.Errorf("%s: %w", source.name, err)
		}
		snapshot.Sources = append(snapshot.Sources, source.name+" "+version)
		fillGaps(snapshot.Models, entries)
		snapshot.Models = append(snapshot.Models, fresh(entries, taken)...)
	}
	slices.SortFunc(snapshot.Models, func(a, b models.Entry) int { return cmp.Compare(a.Name, b.Name) })
	log.Printf("%d models from %q", len(snapshot.Models), snapshot.Sources)
	encoded, err := json.Marshal(snapshot)
	if err != nil {
		return err
	}
	// A line for each model, so that a diff shows what changed.
	return os.WriteFile(target, append(bytes.ReplaceAll(encoded, []byte(`{"name"`), []byte("\n"+`{"name"`)), '\n'), 0o644)
}

// fetch unpacks a package's latest version, without what it depends on, and reads it.
func fetch(name string, read func(string) ([]models.Entry, error)) (string, []models.Entry, error) {
	folder, err := os.MkdirTemp("", "models")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(folder)
	var packed []struct{ Version, Filename string }
	if err := runJSON(folder, &packed, "npm", "pack", "--json", name+"@latest"); err != nil {
		return "", nil, err
	}
	if output, err := exec.Command("tar", "-xzf", filepath.Join(folder, packed[0].Filename), "-C", folder).CombinedOutput(); err != nil {
		return "", nil, fmt.Errorf("tar: %w: %s", err, output)
	}
	entries, err := read(filepath.Join(folder, "package"))
	if err == nil && len(entries) == 0 {
		err = fmt.Errorf("version %s has no models where they used to be", packed[0].Version)
	}
	return packed[0].Version, entries, err
}

func runJSON[T any](folder string, into *T, name string, args ...string) error {
	command := exec.Command(name, args...)
	command.Dir, command.Stderr = folder, os.Stderr
	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return json.Unmarshal(output, into)
}

// fillGaps gives the entries without a window or a price those of a later source.
func fillGaps(entries, later []models.Entry) {
	for _, other := range later {
		i := slices.IndexFunc(entries, func(e models.Entry) bool { return models.Key(e.Name) == models.Key(other.Name) })
		if i < 0 {
			continue
		}
		e := &entries[i]
		e.Window = cmp.Or(e.Window, other.Window)
		if e.Price.Input == 0 {
			e.Price, e.LongFrom, e.LongPrice = other.Price, other.LongFrom, other.LongPrice
		}
	}
}

// fresh returns the entries and aliases that no earlier one answers to.
func fresh(entries []models.Entry, taken map[string]bool) []models.Entry {
	earlier := maps.Clone(taken)
	entries = slices.DeleteFunc(entries, func(e models.Entry) bool {
		key := models.Key(e.Name)
		skip := e.Price.Input == 0 && e.Window == 0 || unwanted.MatchString(e.Name) || taken[key] || earlier[models.Undated(key)]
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

// complete fills in what a source leaves out: with no price of its own, a
// cached token costs as much as any other.
func complete(p models.Price) models.Price {
	p.CacheRead, p.CacheWrite = cmp.Or(p.CacheRead, p.Input), cmp.Or(p.CacheWrite, p.Input)
	return p
}
