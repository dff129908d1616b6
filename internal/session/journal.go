package session

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"winnow/internal/base/bounded"
	"winnow/internal/history"
	"winnow/internal/store"
)

const (
	noteKind = "journal"
	// reach is how many units back a request looks for an entry. An entry is written
	// again once it is reach/2 units old, so that it always stays within reach.
	reach = 16
	// readTimeout is short, so that a slow store adds little delay. A replica that did
	// not serve the last turn waits for patientTimeout, because without the entry its
	// view may miss the provider's cache.
	readTimeout    = 50 * time.Millisecond
	patientTimeout = 200 * time.Millisecond
	// SignedWait is how long a history with signed thinking waits for an entry to be
	// read or written. It is long because, without the entry, the upstream may refuse
	// the request.
	SignedWait  = 2 * time.Second
	memoryBytes = 32 << 20
	// triggerBytesPerUnit is about what a session's trigger holds for each unit.
	triggerBytesPerUnit = 256
)

// A Journal keeps sessions in memory, and their entries in the store for other
// replicas and restarts. It is safe for concurrent use.
//
// A session is found only through a hash of the messages that it was made from.
// Losing one may move the cached prefix; it never breaks a request.
type Journal struct {
	// MemoryOnly means that the store keeps nothing. An entry that is missing there is
	// then no sign that its conversation was deleted.
	MemoryOnly bool

	notes    store.Notes
	sessions *bounded.Cache[address, *kept]
	links    *bounded.Cache[address, []byte]
}

type address struct {
	ref store.Ref
	key string
}

// A kept is a session in memory, together with the latest whole entry that was stored
// for it.
type kept struct {
	Session
	stored atomic.Pointer[storedEntry] // nil if there is none, or until a write has succeeded
}

type storedEntry struct {
	Entry
	units int // of the request that it is stored under
}

// NewJournal returns a journal on the store's notes.
func NewJournal(notes store.Notes) *Journal {
	return &Journal{notes: notes, sessions: bounded.New[address, *kept](memoryBytes), links: bounded.New[address, []byte](memoryBytes)}
}

// A JournalPage is one request's place in the journal.
type JournalPage struct {
	Session // the latest that applies, or the zero Session
	// AfterUntouched means that the request before this one is known to have gone
	// to the upstream as the client sent it.
	AfterUntouched bool

	journal *Journal
	address address
	now     int // the units in this request
	stored  *storedEntry
	// blind means that the store could not be read and this replica did not serve the
	// last turn. The request's entry is then stored even if it is empty, so that the
	// next request does not go back to an older one.
	blind bool
}

// Open finds the latest session made under the same settings from a prefix of the
// history. The page is usable even with an error. alone says that no other replica
// shares the store.
func (j *Journal) Open(ctx context.Context, ref store.Ref, settings string, h *history.History, alone bool) (*JournalPage, error) {
	chain := h.Chain()
	keyAt := func(age int) string { return settings + pointName(chain[len(chain)-1-age]) }
	ages := min(reach, len(chain))
	page := &JournalPage{journal: j, address: address{ref, keyAt(0)}, now: len(h.Units)}

	var own *kept
	ownAge := 0
	for ; ownAge < ages; ownAge++ {
		if own, _ = j.sessions.Get(address{ref, keyAt(ownAge)}); own != nil {
			break
		}
	}
	if own != nil && j.mayBeDeleted(ctx, ref, own, keyAt, ages) {
		own = nil
	}
	if own != nil && ownAge == 1 && (alone || own.answered(h)) {
		page.Session, page.stored, page.AfterUntouched = own.Session, own.stored.Load(), own.entry.Untouched
		return page, nil
	}

	fresh := own != nil && ownAge <= 1 || len(h.Units) == 0 // this replica served the last turn, if there was one
	var known *storedEntry
	if own != nil {
		known = own.stored.Load()
	}
	if known != nil {
		ages = ownAge + 1 // entries older than the session in memory add nothing, so they are not read
	}
	keys := make([]string, ages)
	for age := range keys {
		keys[age] = keyAt(age)
	}
	values, err := j.read(ctx, ref, keys, readWait(fresh, h))
	page.blind = err != nil && !fresh
	entry, age := page.takeStored(values, known)
	if age < reach {
		page.Session = Session{entry: entry, units: page.now - age}
	}

	// If the store is failing, the replica that served the last turn had no entry
	// either. So a blind request ignores an older session in memory: to use it would
	// make the prefix alternate between replicas.
	switch {
	case own == nil:
	case page.blind && own.entry.Unsigned > 0:
		// Without the store, no replica can learn where another dropped the thinking, and
		// the upstream would refuse each in turn. So they all drop all of it.
		page.entry.Unsigned = len(h.Units)
	case page.blind:
	case ownAge < age:
		page.Session, age = own.Session, ownAge
	default:
		page.trigger = own.trigger // it checks for itself that it still applies
		page.entry.Cache.Warmed = max(page.entry.Cache.Warmed, own.entry.Cache.Warmed)
	}
	page.AfterUntouched = page.entry.Untouched && age <= 1
	return page, err
}

// mayBeDeleted reports whether the store fails to confirm a session that was stored, as
// when another process has deleted the conversation. It reads the store only for a
// session with hidden rounds, since only those hold text that the request lacks.
func (j *Journal) mayBeDeleted(ctx context.Context, ref store.Ref, own *kept, keyAt func(age int) string, ages int) bool {
	if j.MemoryOnly || len(own.entry.Rounds) == 0 || own.stored.Load() == nil {
		return false
	}
	keys := make([]string, ages)
	for age := range keys {
		keys[age] = keyAt(age)
	}
	values, err := j.read(ctx, ref, keys, SignedWait) // to lose the rounds costs a miss of the cache
	gone := !slices.ContainsFunc(values, func(value []byte) bool { return value != nil })
	if gone && err == nil {
		j.Forget(map[store.Ref]bool{ref: true})
	}
	return gone
}

// answered reports whether a history goes on from the session's own reply. If it
// does not, another replica may have answered a retry, with recalls of its own.
func (s Session) answered(h *history.History) bool {
	return s.reply == "" || isReply(modelTurn(h, len(h.Units)-1), s.reply, nil)
}

func readWait(fresh bool, h *history.History) time.Duration {
	switch {
	case fresh:
		return readTimeout
	case h.Thoughts() > 0:
		return SignedWait
	}
	return patientTimeout
}

func (j *Journal) read(ctx context.Context, ref store.Ref, keys []string, wait time.Duration) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	values, err := j.notes.Notes(ctx, ref, noteKind, keys)
	if err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	return values, nil
}

// takeStored decodes notes, which are ordered from the newest, and returns the latest
// entry with its age in units. The age is reach if there is no entry. known is the
// latest whole entry that is older than these notes, or nil.
func (p *JournalPage) takeStored(byAge [][]byte, known *storedEntry) (entry Entry, age int) {
	var latest Entry
	p.stored, age = known, reach
	for at, encoded := range byAge {
		read := decodeEntry(encoded)
		if read.Format != 0 && age == reach {
			latest, age = read, at
		}
		if read.Format == entryFormat {
			p.stored = &storedEntry{read, p.now - at}
			break
		}
	}
	if p.stored == nil || age == reach {
		return Entry{}, reach
	}
	entry = p.stored.Entry
	entry.Cache = latest.Cache
	return entry, age
}

// decodeEntry returns the zero Entry for a note that is absent or not understood.
func decodeEntry(encoded []byte) (entry Entry) {
	if encoded == nil || json.Unmarshal(encoded, &entry) != nil || entry.Format != entryFormat && entry.Format != briefFormat {
		return Entry{}
	}
	return entry
}

// A Write holds the notes that store a session.
type Write struct {
	Notes []store.Note
	// Stored is set if another replica needs the notes to make the same view at the next
	// turn. Call it once the store has taken them.
	Stored func()
}

// Keep remembers the session that the request leaves. The model is the one whose
// settings applied, and untouched says that the upstream got the client's own bytes.
func (p *JournalPage) Keep(s Session, model string, untouched bool) Write {
	own := &kept{Session: s}
	own.entry.Model, own.entry.Untouched = model, untouched
	entry, whole := own.entry, &storedEntry{own.entry, p.now}
	p.journal.sessions.Put(p.address, own, entry.size()+len(p.address.ref.Conversation)+triggerBytesPerUnit*p.now)

	switch {
	case p.stored == nil && entry.reproducible() && !p.blind:
		return Write{}
	case p.stored == nil || !p.stored.saysAll(entry):
		return Write{Notes: p.notesOf(entry), Stored: func() { own.stored.Store(whole) }}
	case p.now == p.stored.units, p.now-p.stored.units >= reach/2:
		own.stored.Store(whole)
		return Write{Notes: p.notesOf(entry)}
	}
	own.stored.Store(p.stored)
	if entry.Cache.Units == 0 {
		return Write{}
	}
	// A brief entry can wait: a replica that misses it only assumes that the provider's
	// cache is still warm.
	return Write{Notes: p.notesOf(Entry{Format: briefFormat, Model: model, Cache: entry.Cache})}
}

// saysAll reports whether the stored entry equals another, apart from the fields of
// Cache that a brief entry can update later.
func (s *storedEntry) saysAll(entry Entry) bool {
	misses := entry.Cache.Misses
	entry.Cache = s.Cache
	entry.Cache.Misses = misses
	if len(entry.Rounds) == 0 {
		entry.Rounds = s.Rounds[:0] // both are empty, though one may be nil
	}
	return reflect.DeepEqual(entry, s.Entry)
}

func (p *JournalPage) notesOf(entry Entry) []store.Note {
	encoded, err := json.Marshal(entry)
	if err != nil {
		return nil
	}
	return []store.Note{{Ref: p.address.ref, Kind: noteKind, Key: p.address.key, Value: encoded}}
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
			if entry := decodeEntry(row.Value); entry.Format != 0 && entry.Cache.Used >= newest.Cache.Used {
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

// Forget removes some conversations' sessions from memory.
func (j *Journal) Forget(refs map[store.Ref]bool) {
	its := func(a address) bool { return refs[a.ref] }
	j.sessions.RemoveIf(its)
	j.links.RemoveIf(its)
}
