package ledger

import (
	"context"
	"slices"
	"strings"

	"winnow/internal/memory/replica"
	"winnow/internal/store"
	"winnow/internal/web/caller"
)

// An Owner stands for whoever spoke: an end user or else a key, by a hash. Facts
// from before there were owners have none.
type Owner string

const endUserMark = "user:"

// OwnerOf returns the caller's end user or, if it names none, its key.
func OwnerOf(who caller.Caller) Owner {
	if who.User != "" {
		return Owner(endUserMark + who.UserKey())
	}
	return keyOf(who)
}

func keyOf(who caller.Caller) Owner { return Owner("key:" + Hash(who.Tenant)) }

func (o Owner) isEndUser() bool { return strings.HasPrefix(string(o), endUserMark) }

// A Person names an owner for operators. It is kept with a fact's text, and
// erased with it. Callers and models never see it.
type Person struct {
	Tenant string `json:"tenant"`
	User   string `json:"user,omitempty"`
}

// maxUser bounds an end user's id, which the caller chooses.
const maxUser = 256

// PersonOf names the owner that [OwnerOf] returns.
func PersonOf(who caller.Caller) Person {
	return Person{who.Tenant, strings.ToValidUTF8(who.User[:min(len(who.User), maxUser)], "")}
}

// A Reader is someone who is given facts.
type Reader struct {
	Owner    Owner
	Client   string         // its name, where clients are configured
	Shared   bool           // the workspace shares what is said in its chats
	Operator bool           // sees everything, unless Only is set
	Only     map[Owner]bool // the owners whose facts an operator has asked for
}

// Facts that the same readers see form a group. Those that were posted for all
// are in the empty one, and those of a chat in their owner's.
const (
	postedFor = "for "  // and an owner
	ownerless = "from " // and a conversation, unless the fact merges several
)

func (f *Fact) group() string {
	switch {
	case len(f.Origins) == 0 && f.Owner != "":
		return postedFor + string(f.Owner)
	case len(f.Origins) == 0, f.Owner != "":
		return string(f.Owner)
	case slices.ContainsFunc(f.Origins, func(o Origin) bool { return o.Conversation != f.Origins[0].Conversation }):
		return ownerless
	}
	return ownerless + f.Origins[0].Conversation
}

// sees is the one rule of who gets which facts.
func (l *Ledger) sees(r Reader, group string) bool {
	if r.Operator {
		return r.Only == nil || r.Only[Owner(strings.TrimPrefix(group, postedFor))]
	}
	if group == "" {
		return true
	}
	if owner, posted := strings.CutPrefix(group, postedFor); posted {
		return Owner(owner) == r.Owner
	}
	if l.namesUsers[r.Owner] { // so this may be any of them
		return false
	}
	if key, old := strings.CutPrefix(group, ownerless); old {
		c := l.conversations[key]
		theirs := r.Client == "" || c != nil && (c.owner == r.Owner || slices.Contains(c.speakers, r.Client))
		return !r.Owner.isEndUser() && (theirs || r.Shared)
	}
	return Owner(group) == r.Owner || r.Shared
}

// noteSpeaker learns whose an ownerless conversation was, from the name that its
// verbatim turns begin with.
func (c *conversation) noteSpeaker(fact *Fact) {
	name, _, labelled := strings.Cut(fact.Text, ": ")
	verbatim := labelled && len(fact.Origins) == 1 && len(fact.Keywords)+len(fact.Entities) == 0
	if fact.Owner == "" && verbatim && name != "assistant" && name != "tool" && !slices.Contains(c.speakers, name) {
		c.speakers = append(c.speakers, name)
	}
}

// NoteEndUser records that the caller's key names end users, if this caller does.
// From then on, that key's nameless requests have no part in what chats say.
func (l *Ledger) NoteEndUser(ctx context.Context, who caller.Caller) error {
	key := keyOf(who)
	if who.User == "" || l.IsNameless(key) {
		return nil
	}
	return l.copy.Update(ctx, func() ([]store.Row, error) { return []store.Row{mark(namesUsersPrefix, string(key))}, nil })
}

// IsNameless reports whether the owner is a key that has named end users.
func (l *Ledger) IsNameless(owner Owner) (nameless bool) {
	l.copy.Read(func() { nameless = l.namesUsers[owner] })
	return nameless
}

func mark(prefix, key string) store.Row {
	return store.Row{Key: prefix + key, Value: []byte{replica.Format}}
}
