package journal

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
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
	// readTimeout keeps a slow store from being felt.
	readTimeout = 50 * time.Millisecond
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

	journal *Journal
	address address
	found   []byte
	age     int // of what was found, in units
}

// Open finds the latest entry made under the same settings from a prefix of the
// history. The page is usable even with an error.
func (j *Journal) Open(ctx context.Context, ref store.Ref, settings string, h *history.History) (*Page, error) {
	chain := h.Chain()
	keys := make([]string, min(reach, len(chain)))
	for age := range keys {
		keys[age] = settings + hex.EncodeToString(chain[len(chain)-1-age][:16])
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	stored, err := j.notes.Notes(ctx, ref, noteKind, keys)
	if err != nil {
		stored, err = make([][]byte, len(keys)), fmt.Errorf("reading the journal: %w", err)
	}

	page := &Page{journal: j, address: address{ref, keys[0]}}
	for age, encoded := range stored {
		fromMemory := encoded == nil
		if fromMemory {
			encoded, _ = j.recent.Get(address{ref, keys[age]})
		}
		var entry Entry
		if encoded != nil && json.Unmarshal(encoded, &entry) == nil && entry.Format == entryFormat {
			page.Entry, page.found, page.age = entry, encoded, age
			if fromMemory && err == nil {
				page.age = reach // the store lacks it
			}
			break
		}
	}
	return page, err
}

// Write records the entry in memory, and returns the work of storing it, or nil
// if later requests can do without it.
func (p *Page) Write(entry Entry) func(context.Context) error {
	if p.found == nil && entry.Reproducible() {
		return nil
	}
	entry.Format = entryFormat
	encoded, err := json.Marshal(entry)
	if err != nil || string(encoded) == string(p.found) && p.age < reach/2 {
		return nil
	}
	return p.journal.put(p.address, encoded)
}

func (j *Journal) put(at address, value []byte) func(context.Context) error {
	j.recent.Put(at, value, len(value)+len(at.ref.Conversation)+len(at.key)+64)
	return func(ctx context.Context) error {
		return j.notes.PutNote(ctx, at.ref, noteKind, store.Row{Key: at.key, Value: value})
	}
}

// Forget removes a conversation's entries from memory.
func (j *Journal) Forget(ref store.Ref) {
	j.recent.RemoveIf(func(a address) bool { return a.ref == ref })
}
