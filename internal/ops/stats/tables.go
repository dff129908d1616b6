package stats

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"winnow/config"
	"winnow/internal/ops/experiment"
	"winnow/internal/web/apierror"
)

// tableOf names the table of the running experiment. Other arms or settings
// give another table, so their results never mix; weights and order do not.
func tableOf(c config.Config, arms []experiment.Setup) string {
	byName := map[string]experiment.Setup{}
	for _, arm := range arms {
		arm.Weight = 0
		byName[arm.Name] = arm
	}
	encoded, _ := json.Marshal(byName) // sorts the keys, and cannot fail
	kind := experimentKind
	if c.Observe {
		kind = observedKind
	}
	return strings.Join([]string{tableVersion, kind, shortHash(string(encoded)), c.Experiment.Name}, "/")
}

// A table is the stored results of an experiment under one set of arms.
type table struct {
	experiment.Report      // without its results
	first             bool // of the first format, which did not record every setting
	arms              []experiment.Setup
	rows              map[string][]byte // tallies and scores
}

// parseTable returns false for a table that is no experiment's.
func parseTable(name string) (t table, ok bool) {
	version, rest, _ := strings.Cut(name, "/")
	kind, rest, _ := strings.Cut(rest, "/")
	if version == tableVersion {
		_, rest, _ = strings.Cut(rest, "/")
	}
	t.Name, t.Observed, t.first = rest, kind == observedKind, version == storedVersion
	return t, (t.first || version == tableVersion) && (t.Observed || kind == experimentKind)
}

func (t *table) sameExperiment(other *table) bool {
	return t.Name == other.Name && t.Observed == other.Observed
}

// tables reads those of one experiment, or of all if its name is empty.
func (r *Recorder) tables(ctx context.Context, wanted string) ([]*table, error) {
	names, err := r.store.TableNames(ctx, "stats")
	if err != nil {
		return nil, apierror.Store(err)
	}
	if !slices.Contains(names, r.table) {
		names = append(names, r.table)
	}
	var tables []*table
	for _, name := range names {
		if t, ok := parseTable(name); ok && (wanted == "" || wanted == t.Name) {
			if err := r.readTable(ctx, name, &t); err != nil {
				return nil, err
			}
			tables = append(tables, &t)
		}
	}
	slices.SortStableFunc(tables, runningFirst)
	return carryOn(tables), nil
}

func (r *Recorder) readTable(ctx context.Context, name string, t *table) (err error) {
	if t.rows, err = r.read(ctx, place{table: name}); err != nil {
		return err
	}
	if t.Running = name == r.table; t.Running {
		t.rows[armsKey] = r.arms
	}
	for key, into := range map[string]any{armsKey: &t.arms, updatedKey: &t.Updated} {
		if value := t.rows[key]; value != nil {
			if err := json.Unmarshal(value, into); err != nil {
				return fmt.Errorf("reading experiment %q: row %s: %w", t.Name, key, err)
			}
		}
		delete(t.rows, key)
	}
	return nil
}

// carryOn lets an experiment that was under way at an upgrade keep its results,
// for as long as nothing shows that its arms have changed.
func carryOn(tables []*table) []*table {
	for _, old := range tables {
		later := slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return t.first || !t.sameExperiment(old) })
		if !old.first || len(later) != 1 || !agree(old.arms, later[0].arms) {
			continue
		}
		later[0].SettingsUnknown = true
		maps.Copy(old.rows, later[0].rows) // the later score wins
		later[0].rows, old.rows = old.rows, nil
	}
	return slices.DeleteFunc(tables, func(t *table) bool { return t.rows == nil })
}

// agree compares arms by what the first format recorded of them.
func agree(old, now []experiment.Setup) bool {
	return len(old) == len(now) && !slices.ContainsFunc(old, func(was experiment.Setup) bool {
		return !slices.ContainsFunc(now, func(is experiment.Setup) bool {
			return is.Name == was.Name && is.Policy == was.Policy &&
				(was.Budget+was.Window == 0 || is.Budget == was.Budget && is.Window == was.Window)
		})
	})
}

// runningFirst puts the running experiment first, and then the latest.
func runningFirst(a, b *table) int {
	if a.Running != b.Running {
		return int(oneIf(b.Running) - oneIf(a.Running))
	}
	return b.Updated.Compare(a.Updated)
}
