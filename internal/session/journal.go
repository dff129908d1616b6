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
	// The constant "reach" is how many units back a request looks for an entry. An entry is
	// written again once it is reach/2 units old, so that a request always looks far enough
	// back to find it.
	reach = 16
	// readTimeout is short, so that a slow store adds little delay. A replica that did not
	// serve the last turn waits longer, for patientTimeout, because without the entry its
	// view may miss the provider's cache.
	readTimeout    = 50 * time.Millisecond
	patientTimeout = 200 * time.Millisecond
	// SignedWait is a long wait for the store, for use where going on without the store's
	// answer would do harm. The main case is a request with signed thinking, when another
	// replica served the previous turn. Without the stored entry, the upstream may refuse
	// that request.
	SignedWait  = 2 * time.Second
	memoryBytes = 32 << 20
	// triggerBytesPerUnit is about how much memory a session's trigger takes for each
	// unit.
	triggerBytesPerUnit = 256
)

// A Journal keeps sessions in memory. It also writes each session's [Entry] to the
// store, for other replicas and for use after a restart. It is safe for concurrent use.
//
// A session is found only through a hash of the messages that it was made from. If a
// session is lost, the next view may begin differently and so miss the provider's cache,
// but the request is still served.
type Journal struct {
	// MemoryOnly means that the store keeps nothing. An entry that is missing from the
	// store is then no sign that its conversation was deleted.
	MemoryOnly bool

	notes    store.Notes
	sessions *bounded.Cache[address, *kept]
	links    *bounded.Cache[address, []byte]
}

type address struct {
	ref store.Ref
	key string
}

// The type "kept" holds a session in memory, together with the latest whole entry that
// was stored for that session.
type kept struct {
	Session
	// The field "stored" is nil until an entry has been written successfully.
	stored atomic.Pointer[storedEntry]
}

type storedEntry struct {
	Entry
	// units is the number of units in the request under whose key the entry is stored.
	units int
}

// NewJournal returns a journal that keeps its entries in the store, as notes.
func NewJournal(notes store.Notes) *Journal {
	return &Journal{notes: notes, sessions: bounded.New[address, *kept](memoryBytes), links: bounded.New[address, []byte](memoryBytes)}
}

// A JournalPage is one request's place in the journal.
type JournalPage struct {
	// Session is the latest session that applies to the request, or the zero Session.
	Session
	// AfterUntouched means that the request before this one is known to have gone
	// to the upstream as the client sent it.
	AfterUntouched bool

	journal *Journal
	address address
	now     int // the units in this request
	stored  *storedEntry
	// blind means that the store could not be read and this replica did not serve the last
	// turn. The view is then worked out from the history alone. Normally such a view needs
	// no stored entry (see [Entry.reproducible]). But if blind is set, the method
	// [JournalPage.Keep] stores an entry anyway. Without that entry, the next request could
	// find an older entry in the store, and build a view that begins differently from this
	// request's view.
	blind bool
}

// Open finds the latest session that was made, under the same settings, from a prefix of
// the history. The page is usable even if Open returns an error. The argument "alone" is
// true if no other replica shares the store.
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

	// fresh means that this replica served the last turn, or that there was no last turn.
	fresh := own != nil && ownAge <= 1 || len(h.Units) == 0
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

	// If page.blind is set, the session in this replica's memory is ignored, and the view
	// is worked out from the history alone. That session is out of date, because another
	// replica served the last turn, and the other replica may not have been able to read
	// the store either. If each replica used its own old session, the view's prefix would
	// change whenever the conversation moved between replicas.
	switch {
	case own == nil:
	case page.blind && own.entry.Unsigned > 0:
		// This conversation has already had the thinking removed from its first units.
		// Another replica may have removed more since then, and only the store could say how
		// much. If this replica sent a different part of the thinking than the other replica
		// did, the upstream would refuse the request. So this replica removes all the
		// thinking.
		page.entry.Unsigned = len(h.Units)
	case page.blind:
	case ownAge < age:
		page.Session, age = own.Session, ownAge
	default:
		// The session comes from the store, but the trigger in memory is reused. That is safe,
		// because a trigger starts over if the history no longer matches what it has read.
		page.trigger = own.trigger
		page.entry.Cache.Warmed = max(page.entry.Cache.Warmed, own.entry.Cache.Warmed)
	}
	page.AfterUntouched = page.entry.Untouched && age <= 1
	return page, err
}

// mayBeDeleted reports whether another process may have deleted the conversation of a
// session in memory. Such a session must not be used. A deletion is suspected if the
// session's entry was once stored, and now the store lacks the entry or cannot be read.
// Only a session with hidden rounds is checked, since no other session holds text that
// the request lacks.
func (j *Journal) mayBeDeleted(ctx context.Context, ref store.Ref, own *kept, keyAt func(age int) string, ages int) bool {
	if j.MemoryOnly || len(own.entry.Rounds) == 0 || own.stored.Load() == nil {
		return false
	}
	keys := make([]string, ages)
	for age := range keys {
		keys[age] = keyAt(age)
	}
	// The wait is long because, without the hidden rounds, the view would miss the
	// provider's cache.
	values, err := j.read(ctx, ref, keys, SignedWait)
	gone := !slices.ContainsFunc(values, func(value []byte) bool { return value != nil })
	if gone && err == nil {
		j.Forget(map[store.Ref]bool{ref: true})
	}
	return gone
}

// The method "answered" reports whether the history continues from the reply that this
// session saw. If the history has a different reply, the client may have retried on
// another replica, where the model may have made other recalls.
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

// takeStored decodes the stored entries in byAge, which are ordered newest first. It
// returns the latest entry and its age in units. If there is no entry, the age equals the
// constant "reach". The argument "known" is the latest whole entry that is older than the
// entries in byAge, or nil.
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
	// Stored is a function to call once the store has saved Notes. Stored is non-nil only
	// if another replica would need these notes to make the same view at the next turn. If
	// it is nil, the notes are not urgent.
	Stored func()
}

// Keep remembers the session that results from the request, and returns what must be
// written to the store. The argument "model" names the model whose settings applied. The
// argument "untouched" is true if the upstream got the client's own bytes.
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
	// Writing a brief entry is not urgent. A replica that does not find the entry merely
	// assumes that the provider's cache is still warm.
	return Write{Notes: p.notesOf(Entry{Format: briefFormat, Model: model, Cache: entry.Cache})}
}

// saysAll reports whether the stored entry equals the given entry, so that no new whole
// entry is needed. Of the fields of Cache, it compares only Misses. Changes to the other
// fields of Cache are left to a brief entry.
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

// LastModel finds the latest entry that was made from a prefix of the history, under any
// settings. It returns that entry's model, or "" if there is no such entry. It reads all
// of a conversation's entries, so it should be called rarely.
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
