package lineage

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"winnow/internal/store"
)

const (
	noteKind = "lineage1"
	// At each write, the store postpones the expiry of all notes under the same Ref. If a
	// family always used the same Ref, the notes of a popular opening would never expire.
	// So each retention period, called a generation, has its own Ref. A search reads the
	// notes of the present generation and of the previous one.
	generations = 2
)

// A note describes one of three things: a point of the tree, an anchor (see [path]), or
// the tip of a branch, which is the branch's latest request.
type note struct {
	// Version rises with each change. It shows whether the store or memory has the newer
	// copy of the note.
	Version int `json:"v"`

	Branch string `json:"branch,omitempty"`
	// Requested means that some request's history ended at this point.
	Requested bool `json:"requested,omitempty"`
	// Shared means that more than one sender may have had this point or anchor.
	Shared bool `json:"shared,omitempty"`

	// The next three fields are set only in a tip. They come from the [path] of the
	// branch's latest request.
	End    string `json:"end,omitempty"`
	Stem   string `json:"stem,omitempty"`
	Anchor string `json:"anchor,omitempty"`
}

func (n note) exists() bool { return n.Version > 0 }

func tipKey(branch string) string { return "tip" + branch }

type address struct {
	family store.Ref
	key    string
}

type question struct {
	key string
	age int // in generations
}

// A search holds the notes that one request reads and changes in the tree.
type search struct {
	tree    *Tree
	family  store.Ref
	path    path
	now     time.Time
	stored  map[string]note
	asked   map[question]bool
	changed []string
	// err is the store's first error. After an error, the search reads no more.
	err error
}

// home returns the Ref under which a family's notes are stored. The name in the Ref
// holds a line break, so it cannot clash with a conversation's name.
func (t *Tree) home(family store.Ref, now time.Time, age int) store.Ref {
	generation := int64(0)
	if t.retention > 0 {
		generation = now.UnixNano() / int64(t.retention)
	}
	return store.Ref{Tenant: family.Tenant, Conversation: family.Conversation + "\n" + strconv.FormatInt(generation-int64(age), 10)}
}

// read fetches the wanted notes that have not been found or asked for yet.
func (s *search) read(ctx context.Context, age int, wanted ...string) {
	var keys []string
	for _, key := range wanted {
		if key != "" && !s.stored[key].exists() && !s.asked[question{key, age}] {
			keys, s.asked[question{key, age}] = append(keys, key), true
		}
	}
	if len(keys) == 0 || s.err != nil {
		return
	}
	values, err := s.tree.notes.Notes(ctx, s.tree.home(s.family, s.now, age), noteKind, keys)
	if err != nil {
		s.err = fmt.Errorf("looking for the conversation: %w", err)
	}
	for i, value := range values {
		var found note
		if json.Unmarshal(value, &found) == nil {
			s.stored[keys[i]] = found
		}
	}
}

// get returns the newer of the stored note and the remembered one.
func (s *search) get(key string) note {
	remembered, _ := s.tree.recent.Get(address{s.family, key})
	if remembered.Version > s.stored[key].Version {
		return remembered
	}
	return s.stored[key]
}

func (s *search) put(key string, n note) {
	if key == "" {
		return
	}
	n.Version = s.get(key).Version
	if n == s.stored[key] && n.exists() {
		return
	}
	n.Version++
	s.tree.recent.Put(address{s.family, key}, n, 256)
	s.changed = append(s.changed, key)
}

// changedNotes returns the notes to store. It returns none after a failed read, since
// new notes might overwrite stored ones that the search did not see.
func (s *search) changedNotes() (notes []store.Note) {
	if s.err != nil {
		return nil
	}
	home := s.tree.home(s.family, s.now, 0)
	for _, key := range s.changed {
		value, _ := json.Marshal(s.get(key)) // strings and numbers always encode
		notes = append(notes, store.Note{Ref: home, Kind: noteKind, Key: key, Value: value})
	}
	return notes
}

// Forget deletes the trees of some families.
func (t *Tree) Forget(ctx context.Context, families map[store.Ref]bool) error {
	t.recent.RemoveIf(func(a address) bool { return families[a.family] })
	var homes []store.Ref
	for family := range families {
		for age := range generations {
			homes = append(homes, t.home(family, time.Now(), age))
		}
	}
	return t.notes.Delete(ctx, homes...)
}
