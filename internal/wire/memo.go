package wire

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"runtime"
	"sync"
	"sync/atomic"

	"winnow/internal/base/bounded"
	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/tokens"
)

// A Memo remembers parsed messages, so that only a request's new messages are parsed
// and counted. It is safe for concurrent use.
type Memo struct {
	seed    maphash.Seed
	entries *bounded.Cache[memoKey, *remembered]
	// added counts all the bytes that were ever remembered. An entry is marked as
	// recently used only after added has risen by renewAfter, so most uses of an entry
	// need no lookup in the cache.
	added      atomic.Int64
	renewAfter int64
}

// NewMemo returns a memo that holds about limit bytes.
func NewMemo(limit int) *Memo {
	m := &Memo{seed: maphash.MakeSeed(), entries: bounded.New[memoKey, *remembered](limit), renewAfter: int64(limit / 8)}
	m.entries.Dropped = func(gone *remembered) { gone.handle.Store(nil) }
	return m
}

// Tenants share no entries, or the speed of a reply would tell one of them what
// another has sent. A hash only finds an entry: its bytes are always compared.
type memoKey struct{ scope, hash uint64 }

type remembered struct {
	hash          uint64
	element       *history.Element
	tokens        int // of a value that is only counted
	encoding      *tokens.Encoding
	*readEnvelope              // nil unless the element is a request's envelope
	renewed       atomic.Int64 // the value of Memo.added when the entry was last marked as used
	handle        *handle
	// next is the message that followed this one last time. If it follows again, one
	// comparison finds it, with no scanning or hashing.
	next atomic.Pointer[handle]
}

// A handle points to an entry, and is cleared when the memo drops the entry. Entries
// refer to each other through handles, so that they do not keep dropped ones in
// memory.
type handle = atomic.Pointer[remembered]

// successor returns what followed r last time, or nil.
func (r *remembered) successor() *remembered {
	if r == nil {
		return nil
	}
	if next := r.next.Load(); next != nil {
		return next.Load()
	}
	return nil
}

// A memoView is the part of a memo for one tenant and one format. If memo is nil,
// nothing is remembered.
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

// next returns the element that begins at body[at]. Its raw is nil if no JSON value
// begins there.
func (v memoView) next(body []byte, at int, previous *remembered) unread {
	// Messages are objects, so one that matches here also ends here.
	if guess := previous.successor(); guess != nil && bytes.HasPrefix(body[at:], guess.element.Raw) {
		if now := v.memo.added.Load(); now-guess.renewed.Load() > v.memo.renewAfter {
			guess.renewed.Store(now)
			v.memo.entries.Get(memoKey{v.scope, guess.hash})
		}
		return unread{guess.element.Raw, guess}
	}
	end := rawjson.SkipValue(body, at)
	if end < 0 {
		return unread{}
	}
	return unread{body[at:end], v.find(body[at:end])}
}

func (v memoView) find(raw []byte) *remembered {
	if v.memo == nil {
		return nil
	}
	known, ok := v.memo.entries.Get(memoKey{v.scope, maphash.Bytes(v.memo.seed, raw)})
	if !ok || !bytes.Equal(known.element.Raw, raw) {
		return nil
	}
	return known
}

func (v memoView) remember(known *remembered) {
	if v.memo == nil {
		return
	}
	size := 224 + len(known.element.Raw)
	for _, part := range known.element.Parts {
		size += 512 + len(part.Hosted) + len(part.Opaque)
		if len(known.element.Parts) > 1 {
			size += len(part.Raw)
		}
		if part.Bare != nil {
			size += 288 + len(part.Bare.Raw)
		}
		for _, call := range part.Calls {
			size += 96 + len(call.Arguments)
		}
	}
	known.hash = maphash.Bytes(v.memo.seed, known.element.Raw)
	known.handle = new(handle)
	known.handle.Store(known)
	known.renewed.Store(v.memo.added.Add(int64(size)))
	v.memo.entries.Put(memoKey{v.scope, known.hash}, known, size)
}

// read parses an element, unless it is remembered.
func (v memoView) read(raw []byte, encoding *tokens.Encoding) (*remembered, error) {
	if known := v.find(raw); known != nil && known.encoding == encoding {
		return known, nil
	}
	if err := rawjson.Check(raw); err != nil {
		return nil, err
	}
	element, err := v.format.Split(bytes.Clone(raw), encoding)
	if err != nil {
		return nil, err
	}
	known := &remembered{element: element, encoding: encoding}
	v.remember(known)
	return known, nil
}

func (v memoView) messages(elements []unread, encoding *tokens.Encoding) ([]*history.Message, error) {
	v.readInParallel(elements, encoding)
	messages := make([]*history.Message, 0, len(elements))
	var previous *remembered
	for i, element := range elements {
		known := element.known
		if known == nil || known.encoding != encoding {
			var err error
			if known, err = v.read(element.raw, encoding); err != nil {
				return nil, fmt.Errorf("%s[%d]: %w", v.format.Key(), i, err)
			}
		}
		if previous != nil && previous.next.Load() != known.handle {
			previous.next.Store(known.handle)
		}
		messages, previous = append(messages, known.element.Parts...), known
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
		if elements[i].known == nil {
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
				known, err := v.read(unknown[i].raw, encoding)
				if err != nil {
					return
				}
				unknown[i].known = known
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

// envelope reads a body with an empty history, unless it is remembered. If model is not
// empty, it overrules the model that the body names.
func (v memoView) envelope(raw rawjson.Value, model string) (*remembered, error) {
	envelopes := v
	envelopes.scope += 2 // apart from the messages and the counted values
	if known := envelopes.find(raw); known != nil && known.model == cmp.Or(model, known.envelope.Get("model").Text()) {
		return known, nil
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
	known := &remembered{element: &history.Element{Raw: read.envelope.Value}, encoding: encoding, readEnvelope: read}
	envelopes.remember(known)
	return known, nil
}

func (v memoView) counter(encoding *tokens.Encoding) Counter {
	v.scope++ // apart from the messages
	return func(value rawjson.Value) int {
		if value.IsEmpty() {
			return 0
		}
		if known := v.find(value); known != nil && known.encoding == encoding {
			return known.tokens
		}
		count := CountValue(encoding, value)
		v.remember(&remembered{element: &history.Element{Raw: bytes.Clone(value)}, tokens: count, encoding: encoding})
		return count
	}
}
