package wire

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"sync/atomic"

	"winnow/internal/base/bounded"
	"winnow/internal/history"
	"winnow/internal/tokens"
	"winnow/internal/wire/rawjson"
)

// A Memo remembers parsed messages, so that a request costs what is new in it.
// It is safe for concurrent use.
type Memo struct {
	seed    maphash.Seed
	entries *bounded.Cache[memoKey, *remembered]
}

// NewMemo returns a memo that holds about limit bytes.
func NewMemo(limit int) *Memo {
	return &Memo{seed: maphash.MakeSeed(), entries: bounded.New[memoKey, *remembered](limit)}
}

// Tenants share no entries, or the speed of a reply would tell one of them what
// another has sent. A hash only finds an entry: its bytes are always compared.
type memoKey struct{ scope, hash uint64 }

type remembered struct {
	hash     uint64
	message  *history.Message
	encoding *tokens.Encoding
	// next is the hash of the message that followed last time. Guessing right
	// turns scanning and hashing into one comparison.
	next atomic.Uint64
}

// A memoView is one tenant's part of a memo, which may be nil, for one format.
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

// element returns the element that begins at at; its raw is nil if none does.
func (v memoView) element(body []byte, at int, previous *remembered) element {
	if previous != nil {
		// Messages are objects, so one that matches here also ends here.
		guess, ok := v.memo.entries.Get(memoKey{v.scope, previous.next.Load()})
		if ok && bytes.HasPrefix(body[at:], guess.message.Raw) {
			return element{guess.message.Raw, guess}
		}
	}
	end := rawjson.SkipValue(body, at)
	if end < 0 {
		return element{}
	}
	return element{body[at:end], v.find(body[at:end])}
}

func (v memoView) find(raw []byte) *remembered {
	if v.memo == nil {
		return nil
	}
	known, ok := v.memo.entries.Get(memoKey{v.scope, maphash.Bytes(v.memo.seed, raw)})
	if !ok || !bytes.Equal(known.message.Raw, raw) {
		return nil
	}
	return known
}

func (v memoView) remember(message *history.Message, encoding *tokens.Encoding) *remembered {
	known := &remembered{message: message, encoding: encoding}
	if v.memo != nil {
		size := 320 + len(message.Raw) + len(message.Text)
		for _, call := range message.Calls {
			size += 96 + len(call.Arguments) + len(call.Values)
		}
		known.hash = maphash.Bytes(v.memo.seed, message.Raw)
		v.memo.entries.Put(memoKey{v.scope, known.hash}, known, size)
	}
	return known
}

func (v memoView) messages(elements []element, encoding *tokens.Encoding) ([]*history.Message, error) {
	messages := make([]*history.Message, len(elements))
	var previous *remembered
	for i, element := range elements {
		known := element.known
		if known == nil || known.encoding != encoding {
			if err := rawjson.Check(element.raw); err != nil {
				return nil, err
			}
			message, err := v.format.Message(bytes.Clone(element.raw), encoding)
			if err != nil {
				return nil, fmt.Errorf("%s[%d]: %w", v.format.Key(), i, err)
			}
			known = v.remember(message, encoding)
		}
		if previous != nil && previous.next.Load() != known.hash {
			previous.next.Store(known.hash)
		}
		messages[i], previous = known.message, known
	}
	return messages, nil
}

func (v memoView) counter(encoding *tokens.Encoding) Counter {
	v.scope++ // apart from the messages
	return func(value rawjson.Value) int {
		if value.IsEmpty() {
			return 0
		}
		if known := v.find(value); known != nil && known.encoding == encoding {
			return known.message.Tokens
		}
		count := CountValue(encoding, value)
		v.remember(&history.Message{Raw: bytes.Clone(value), Tokens: count}, encoding)
		return count
	}
}
