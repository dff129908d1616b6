package wire

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
)

// A Memo remembers parsed messages, so that only a request's new messages are parsed
// and counted. It is safe for concurrent use.
//
// A Memo does not use bounded.Cache. It has an entry for every message, so each entry must
// be small, and using an entry must need no lock.
type Memo struct {
	seed  maphash.Seed
	limit int

	mu      sync.Mutex // guards the fields below
	size    int
	entries map[uint64]*remembered
	// queue holds the entries, oldest first. When room is needed, the oldest entry is dropped.
	// If that entry has been used since it was queued, it goes to the back of the queue
	// instead.
	queue []*remembered
}

// NewMemo returns a memo that holds about limit bytes.
func NewMemo(limit int) *Memo {
	return &Memo{seed: maphash.MakeSeed(), limit: limit, entries: map[uint64]*remembered{}}
}

// The type "remembered" is an entry of a memo. Other entries may still point to an entry
// that has been dropped. So a dropped entry's pointers are cleared, to free its memory.
type remembered struct {
	key   uint64
	value atomic.Pointer[parsed]
	// The field "next" is the entry of the message that followed this message last time. If
	// the same message follows again, one comparison finds it, with no scanning or hashing.
	next atomic.Pointer[remembered]
	size int32
	used atomic.Bool
}

// The type "parsed" holds the result of parsing some bytes. The bytes are a message, an
// envelope, or a value whose tokens were only counted.
type parsed struct {
	raw      []byte
	encoding *tokens.Encoding
	// Only one of these fields is set.
	element *history.Element
	*readEnvelope
	tokens int
}

// The type "known" holds an entry together with its value. The value stays usable even if
// the memo drops the entry. The zero value of this type means that there is no entry.
type known struct {
	entry *remembered
	*parsed
}

// The method "use" returns the entry and its value if the given text begins with the entry's
// bytes. The receiver may be nil.
func (r *remembered) use(text []byte) known {
	if r == nil {
		return known{}
	}
	value := r.value.Load()
	if value == nil || !bytes.HasPrefix(text, value.raw) {
		return known{}
	}
	if !r.used.Load() {
		r.used.Store(true)
	}
	return known{r, value}
}

func (m *Memo) add(entry *remembered) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries[entry.key], m.queue, m.size = entry, append(m.queue, entry), m.size+int(entry.size)
	// Entries are queued again only a limited number of times, so the loop ends even if other
	// goroutines keep using them.
	for chances := len(m.queue); m.size > m.limit; chances-- {
		oldest := m.queue[0]
		m.queue[0], m.queue = nil, m.queue[1:]
		current := m.entries[oldest.key] == oldest
		if current && chances > 0 && oldest.used.Swap(false) {
			m.queue = append(m.queue, oldest)
			continue
		}
		if current {
			delete(m.entries, oldest.key)
		}
		m.size -= int(oldest.size)
		oldest.value.Store(nil)
		oldest.next.Store(nil)
	}
}

// A memoView is the part of a memo for one tenant and one format. If the field "memo" is
// nil, nothing is remembered.
type memoView struct {
	memo   *Memo
	scope  uint64
	format Format
}

func (m *Memo) open(tenant string, format Format) memoView {
	if m == nil {
		return memoView{format: format}
	}
	return memoView{m, maphash.String(m.seed, format.Name()+" "+tenant), format}
}

// key returns the map key for some bytes. Two texts may have the same key, so a lookup
// always compares the bytes too.
//
// Equal bytes have different keys in different scopes, so tenants share no entries. If
// tenants shared entries, the speed of a reply would tell one tenant what another has sent.
func (v memoView) key(raw []byte) uint64 { return maphash.Bytes(v.memo.seed, raw) + v.scope }

// next returns the element that begins at body[at]. The result's raw field is nil if no JSON
// value begins there.
func (v memoView) next(body []byte, at int, previous *remembered) unread {
	if previous != nil {
		// A message is a JSON object. So if the body continues with a remembered message's
		// bytes, the element ends where those bytes end.
		if guess := previous.next.Load().use(body[at:]); guess.parsed != nil {
			return unread{guess.raw, guess}
		}
	}
	end := rawjson.SkipValue(body, at)
	if end < 0 {
		return unread{}
	}
	return unread{body[at:end], v.find(body[at:end])}
}

func (v memoView) find(raw []byte) known {
	if v.memo == nil {
		return known{}
	}
	key := v.key(raw)
	v.memo.mu.Lock()
	entry := v.memo.entries[key]
	v.memo.mu.Unlock()
	if found := entry.use(raw); found.parsed != nil && len(found.raw) == len(raw) {
		return found
	}
	return known{}
}

// remember keeps a value, unless it would fill half the memo.
func (v memoView) remember(value *parsed) known {
	// These constants estimate how much memory an entry, a message and a call use in addition
	// to their text. messageBytes includes the values that policies later calculate and cache
	// on a message.
	const entryBytes, messageBytes, callBytes = 256, 640, 96
	size := entryBytes + len(value.raw)
	if value.element != nil {
		for _, part := range value.element.Parts {
			size += messageBytes + len(part.Rare().Hosted) + len(part.Rare().Opaque)
			if len(value.element.Parts) > 1 {
				size += len(part.Raw)
			}
			for _, call := range part.Calls {
				size += callBytes + len(call.Arguments)
			}
		}
	}
	if v.memo == nil || size > min(v.memo.limit/2, math.MaxInt32) {
		return known{parsed: value}
	}
	entry := &remembered{key: v.key(value.raw), size: int32(size)}
	entry.value.Store(value)
	v.memo.add(entry)
	return known{entry, value}
}

// read returns a parsed element, from the memo if possible.
func (v memoView) read(raw []byte, encoding *tokens.Encoding) (known, error) {
	if found := v.find(raw); found.parsed != nil && found.encoding == encoding {
		return found, nil
	}
	if err := rawjson.Check(raw); err != nil {
		return known{}, err
	}
	raw = bytes.Clone(raw)
	element, err := v.format.Split(raw, encoding)
	if err != nil {
		return known{}, err
	}
	return v.remember(&parsed{raw: raw, encoding: encoding, element: element}), nil
}

func (v memoView) messages(elements []unread, encoding *tokens.Encoding) ([]*history.Message, error) {
	v.readInParallel(elements, encoding)
	messages := make([]*history.Message, 0, len(elements))
	var previous *remembered
	for i, element := range elements {
		found := element.known
		if found.parsed == nil || found.encoding != encoding {
			var err error
			if found, err = v.read(element.raw, encoding); err != nil {
				return nil, fmt.Errorf("%s[%d]: %w", v.format.Key(), i, err)
			}
		}
		if previous != nil && previous.next.Load() != found.entry {
			previous.next.Store(found.entry)
		}
		messages, previous = append(messages, found.element.Parts...), found.entry
	}
	return messages, nil
}

// readInParallel uses several cores to parse the elements that the memo does not know,
// if there are many. It stops silently at an error or a panic. The caller then parses
// the rest in order, and meets the same error on its own goroutine.
func (v memoView) readInParallel(elements []unread, encoding *tokens.Encoding) {
	const leastElements, mostCores = 32, 4
	var unknown []*unread
	for i := range elements {
		if elements[i].known.parsed == nil {
			unknown = append(unknown, &elements[i])
		}
	}
	if len(unknown) < leastElements {
		return
	}
	var taken atomic.Int64
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), mostCores) {
		readers.Go(func() {
			defer func() {
				_ = recover()
				taken.Store(int64(len(unknown)))
			}()
			for i := int(taken.Add(1)) - 1; i < len(unknown); i = int(taken.Add(1)) - 1 {
				found, err := v.read(unknown[i].raw, encoding)
				if err != nil {
					return
				}
				unknown[i].known = found
			}
		})
	}
	readers.Wait()
}

type readEnvelope struct {
	envelope rawjson.Indexed
	model    string
	options  Options
}

// envelope returns a parsed envelope, from the memo if possible. If the model argument is
// not empty, it overrides the model that the body names.
func (v memoView) envelope(raw rawjson.Value, model string) (*parsed, error) {
	envelopes := v
	// Envelopes have their own scope, so that they are never confused with the memo's other
	// entries.
	envelopes.scope += 2
	if found := envelopes.find(raw); found.parsed != nil && found.model == cmp.Or(model, found.envelope.Get("model").Text()) {
		return found.parsed, nil
	}
	if err := rawjson.Check(raw); err != nil {
		return nil, err
	}
	read := &readEnvelope{envelope: rawjson.Index(bytes.Clone(raw))}
	read.model = cmp.Or(model, read.envelope.Get("model").Text())
	encoding, _ := tokens.ForModel(read.model)
	var err error
	if read.options, err = v.format.Options(read.envelope, v.counter(encoding)); err != nil {
		return nil, err
	}
	return envelopes.remember(&parsed{raw: read.envelope.Value, encoding: encoding, readEnvelope: read}).parsed, nil
}

func (v memoView) counter(encoding *tokens.Encoding) Counter {
	// Values whose tokens were only counted have their own scope, so that they are never
	// confused with messages.
	v.scope++
	return func(value rawjson.Value) int {
		if value.IsEmpty() {
			return 0
		}
		if found := v.find(value); found.parsed != nil && found.encoding == encoding {
			return found.tokens
		}
		count := CountValue(encoding, value)
		v.remember(&parsed{raw: bytes.Clone(value), encoding: encoding, tokens: count})
		return count
	}
}
