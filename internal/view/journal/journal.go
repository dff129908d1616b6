package journal

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"winnow/internal/base/bounded"
	"winnow/internal/history"
	"winnow/internal/store"
)

const (
	noteKind = "journal"
	// reach is how many points back an entry is looked for. One that is half as
	// old is written again, so that a run never outgrows it.
	reach = 16
	// readTimeout keeps a slow store from being felt. A replica that did not serve
	// the last turn waits longer, since to miss its entry rewrites the cache.
	readTimeout    = 50 * time.Millisecond
	patientTimeout = 200 * time.Millisecond
	// SignedWait is how long a history with signed thinking waits for an entry to
	// be read or written: to miss one there gets the request refused.
	SignedWait  = 2 * time.Second
	memoryBytes = 32 << 20
)

// A Journal keeps entries in the store, and in memory for when that is down.
// It is safe for concurrent use.
type Journal struct {
	notes  store.Notes
	recent *bounded.Cache[address, []byte]
}

type address struct {
	ref store.Ref
	key string
}

// New returns a journal on the store's notes.
func New(notes store.Notes) *Journal {
	return &Journal{notes: notes, recent: bounded.New[address, []byte](memoryBytes)}
}

// A Page is one request's place in the journal.
type Page struct {
	Entry Entry // the latest that applies, or the zero Entry
	At    int   // the units in the request that left it
	// AfterUntouched means that the request before this one is known to have gone
	// to the upstream as the client sent it.
	AfterUntouched bool

	journal *Journal
	address address
	stored  found // the latest in the store
	// blind means that the request knew nothing of the last turn. Its entry is
	// stored even if it is empty, so that an older one does not return.
	blind bool
}

// A found is an entry and its age in units, which is reach if there is none.
type found struct {
	entry   Entry
	encoded []byte
	age     int
}

// Open finds the latest entry made under the same settings from a prefix of the
// history. The page is usable even with an error.
func (j *Journal) Open(ctx context.Context, ref store.Ref, settings string, h *history.History) (*Page, error) {
	chain := h.Chain()
	keys := make([]string, min(reach, len(chain)))
	remembered := make([][]byte, len(keys))
	fresh := len(h.Units) == 0 // this replica served the last turn, if there was one
	for age, hit := 0, false; age < len(keys); age++ {
		keys[age] = settings + pointName(chain[len(chain)-1-age])
		if !hit {
			remembered[age], hit = j.recent.Get(address{ref, keys[age]})
			fresh = fresh || hit && age <= 1
		}
	}
	timeout := patientTimeout
	if fresh {
		timeout = readTimeout
	} else if h.Thoughts() > 0 {
		timeout = SignedWait
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stored, err := j.notes.Notes(ctx, ref, noteKind, keys)
	if err != nil {
		stored, err = nil, fmt.Errorf("reading the journal: %w", err)
	}

	page := &Page{journal: j, address: address{ref, keys[0]}, stored: latest(stored), blind: err != nil && !fresh}
	page.Entry = page.stored.entry
	age := page.stored.age
	// Without the store, the replica that served the last turn went on from no
	// entry. To use an older one here would move the prefix back and forth.
	switch own := latest(remembered[:min(page.stored.age, len(keys))]); {
	case own.encoded != nil && !page.blind:
		page.Entry, age = own.entry, own.age
	case own.entry.Unsigned > 0:
		// No replica can learn where another dropped the thinking, so each would be
		// refused in turn. They agree on having none.
		page.Entry.Unsigned = len(h.Units)
	}
	if page.Entry.Format != 0 {
		page.At = len(h.Units) - age
	}
	page.AfterUntouched = page.Entry.Untouched && age <= 1
	return page, err
}

func latest(byAge [][]byte) found {
	for age, encoded := range byAge {
		var entry Entry
		if encoded != nil && json.Unmarshal(encoded, &entry) == nil && entry.Format == entryFormat {
			return found{entry, encoded, age}
		}
	}
	return found{age: reach}
}

// Write records the entry in memory, and returns the note to store, or nil
// if later requests can do without it.
func (p *Page) Write(entry Entry) []store.Note {
	entry.Format = entryFormat
	encoded, err := json.Marshal(entry)
	if err != nil {
		return nil
	}
	note := p.journal.put(p.address, encoded)
	needless := p.stored.encoded == nil && entry.Reproducible() && !p.blind
	if needless || bytes.Equal(encoded, p.stored.encoded) && p.stored.age < reach/2 {
		return nil
	}
	return []store.Note{note}
}

// OnlyDates reports whether the store has all that an entry says, but for when
// its request came. A request that misses that only takes the cache for warm.
func (p *Page) OnlyDates(entry Entry) bool {
	stored := p.stored.entry
	entry.Format, entry.Cache.Units, entry.Cache.Used = stored.Format, stored.Cache.Units, stored.Cache.Used
	return p.stored.age < reach/2 && reflect.DeepEqual(entry, stored)
}

// LastModel returns the model of the latest entry made from a prefix of the
// history, under whatever settings, or "". It reads all of a conversation's
// entries, so it is for rare use.
func (j *Journal) LastModel(ctx context.Context, ref store.Ref, h *history.History) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, SignedWait)
	defer cancel()
	rows, err := j.notes.AllNotes(ctx, ref, noteKind)
	if err != nil {
		return "", fmt.Errorf("reading the journal: %w", err)
	}
	chain := h.Chain()
	for _, sum := range slices.Backward(chain[max(len(chain)-reach, 0):]) {
		var newest Entry
		for _, row := range rows {
			if !strings.HasSuffix(row.Key, pointName(sum)) {
				continue
			}
			if entry := latest([][]byte{row.Value}).entry; entry.Cache.Used >= newest.Cache.Used {
				newest = entry
			}
		}
		if newest.Model != "" {
			return newest.Model, nil
		}
	}
	return "", nil
}

func pointName(sum history.Sum) string { return hex.EncodeToString(sum[:16]) }

func (j *Journal) put(at address, value []byte) store.Note {
	j.recent.Put(at, value, len(value)+len(at.ref.Conversation)+len(at.key)+64)
	return store.Note{Ref: at.ref, Kind: noteKind, Key: at.key, Value: value}
}

// Forget removes some conversations' entries from memory.
func (j *Journal) Forget(refs map[store.Ref]bool) {
	j.recent.RemoveIf(func(a address) bool { return refs[a.ref] })
}
