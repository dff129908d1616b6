package session

import (
	"context"
	"encoding/json"
	"fmt"

	"winnow/internal/store"
)

const linkKind = "link"

// A ReplyLink says how a request with previous_response_id continues from a reply in
// which the model recalled. Such a request can need two repairs. The client may know the
// reply by the first round's id, while the provider holds the end of the reply under the
// last round's id, which is Target. Also, the model may have made recalls whose answers
// the provider has not received yet. Calls holds the ids of those recalls.
type ReplyLink struct {
	Format       int      `json:"format"`
	Conversation string   `json:"conversation"`
	Target       string   `json:"target"`
	Calls        []string `json:"calls,omitempty"`

	// Texts holds the answer to each of Calls. The texts are stored apart from the link,
	// under the conversation, so that deleting the conversation deletes them.
	Texts []string `json:"-"`
}

// linkAddress returns where a link is stored. A link is not stored under its
// conversation, because a request that continues a reply does not name the conversation.
// The line break prevents a clash with a conversation's name.
func linkAddress(tenant, reply string) address {
	return address{store.Ref{Tenant: tenant, Conversation: "\n" + reply}, linkKind}
}

func textsAddress(tenant, reply string, link ReplyLink) address {
	return address{store.Ref{Tenant: tenant, Conversation: link.Conversation}, linkKind + " " + reply}
}

// WriteLink keeps a link in memory, and returns the notes to store.
func (j *Journal) WriteLink(tenant, reply string, link ReplyLink) []store.Note {
	link.Format = entryFormat
	head, _ := json.Marshal(link) // strings and numbers always encode
	texts, _ := json.Marshal(link.Texts)
	return []store.Note{j.put(textsAddress(tenant, reply, link), texts), j.put(linkAddress(tenant, reply), head)}
}

// Link returns the link from a reply. The zero ReplyLink means that there is none.
//
// If the store has the link, the texts are read from the store too, so that texts which
// another process has deleted stay deleted.
//
// If the store lacks the link, Link uses the texts in memory. Deleting a conversation
// does not remove its links, so a missing link is no sign of a deletion. It only shows
// that the link was never saved. In that case Link cannot notice a deletion by another
// process.
//
// If the store fails, Link cannot rule out a deletion, and gives an error message in
// place of each text.
func (j *Journal) Link(ctx context.Context, tenant, reply string) (ReplyLink, error) {
	wait := patientTimeout
	remembered, hasRecalls := j.links.Get(linkAddress(tenant, reply))
	if hasRecalls {
		// The link is known to exist, and only the store can supply its texts, so a longer
		// wait is worthwhile.
		wait = SignedWait
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	var link ReplyLink
	head, err := j.readLink(ctx, linkAddress(tenant, reply))
	stored := head != nil
	if !stored {
		head = remembered
	}
	if json.Unmarshal(head, &link) != nil || link.Format != entryFormat {
		return ReplyLink{}, err
	}
	var texts []byte
	if stored {
		texts, err = j.readLink(ctx, textsAddress(tenant, reply, link))
	} else if err == nil {
		texts, _ = j.links.Get(textsAddress(tenant, reply, link))
	}
	if json.Unmarshal(texts, &link.Texts) != nil || len(link.Texts) != len(link.Calls) {
		link.Texts = nil
		for range link.Calls {
			link.Texts = append(link.Texts, "[error: that text is no longer stored]")
		}
	}
	return link, err
}

func (j *Journal) readLink(ctx context.Context, at address) ([]byte, error) {
	values, err := j.notes.Notes(ctx, at.ref, noteKind, []string{at.key})
	if err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	return values[0], nil
}

func (j *Journal) put(at address, value []byte) store.Note {
	j.links.Put(at, value, len(value)+len(at.ref.Conversation)+len(at.key)+64)
	return store.Note{Ref: at.ref, Kind: noteKind, Key: at.key, Value: value}
}
