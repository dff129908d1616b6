package cache

import (
	"bytes"
	"context"
	"encoding/binary"
	"time"

	"go.etcd.io/bbolt"

	"winnow/cache/internal/chain"
	"winnow/internal/history"
	"winnow/internal/store"
)

// The buckets within a conversation.
var (
	linkBucket    = []byte("links")
	messageBucket = []byte("messages")
	noteBucket    = []byte("notes")
)

// Messages are cut into pieces, as bbolt rewrites a value whenever one of its
// neighbours changes.
const pieceSize = 16000

// A deletion voids the writes that began before it.
type deletion struct {
	ticket uint64
	at     time.Time
}

// conversationKey keeps a tenant's conversations together.
func conversationKey(ref store.Ref) []byte {
	return append(digest(ref.Tenant), digest(ref.Conversation)...)
}

// A conversation's label is its tenant, its id and, once it has a history, its head.
func encodeLabel(ref store.Ref, head []byte) []byte {
	return append(appendField(appendField(nil, ref.Tenant), ref.Conversation), head...)
}

func decodeLabel(label []byte) (ref store.Ref, latest head, hasHistory bool) {
	ref.Tenant, label, _ = cutField(label)
	ref.Conversation, label, _ = cutField(label)
	latest, err := decodeHead(label)
	return ref, latest, err == nil
}

func createConversation(tx *bbolt.Tx, key []byte) (*bbolt.Bucket, error) {
	conversation, err := conversationShelf.create(tx, key)
	if err != nil {
		return nil, err
	}
	for _, name := range [][]byte{linkBucket, messageBucket, noteBucket} {
		if _, err := conversation.CreateBucket(name); err != nil {
			return nil, err
		}
	}
	return conversation, nil
}

func (s *fileStore) append(ctx context.Context, ref store.Ref, add addition) error {
	key, standsAlone := conversationKey(ref), add.parent == chain.ID{}
	return s.update(ctx, func(tx *bbolt.Tx) (err error) {
		if s.deleted[ref].ticket > add.head.stamp.ticket {
			return nil
		}
		conversation, label := conversationShelf.find(tx, key)
		if !standsAlone && (conversation == nil || conversation.Bucket(linkBucket).Get(add.parent[:]) == nil) {
			return errNoParent
		}
		if conversation == nil {
			if conversation, err = createConversation(tx, key); err != nil {
				return err
			}
		}
		if err := putMessages(conversation.Bucket(messageBucket), add.messages); err != nil {
			return err
		}
		// Replacing a link by one with a parent could close a loop.
		if links := conversation.Bucket(linkBucket); standsAlone || links.Get(add.head.id[:]) == nil {
			if err := links.Put(add.head.id[:], add.link); err != nil {
				return err
			}
		}
		_, latest, _ := decodeLabel(label)
		if latest.stamp.writer != add.head.stamp.writer || latest.stamp.ticket < add.head.stamp.ticket {
			latest = add.head
		}
		return conversationShelf.renew(tx, key, s.retention, encodeLabel(ref, latest.encode()))
	})
}

func pieceKey(sum history.Sum, piece int) []byte {
	return binary.BigEndian.AppendUint32(sum[:], uint32(piece))
}

func putMessages(bucket *bbolt.Bucket, messages []*history.Element) error {
	for _, m := range messages {
		if bucket.Get(pieceKey(m.RawSum, 0)) != nil {
			continue
		}
		for piece := range len(m.Raw)/pieceSize + 1 {
			rest := m.Raw[piece*pieceSize:]
			if err := bucket.Put(pieceKey(m.RawSum, piece), rest[:min(len(rest), pieceSize)]); err != nil {
				return err
			}
		}
	}
	return nil
}

// viewConversation calls read unless the conversation is absent.
func (s *fileStore) viewConversation(ref store.Ref, read func(conversation *bbolt.Bucket, label []byte) error) error {
	return s.view(func(tx *bbolt.Tx) error {
		if conversation, label := conversationShelf.find(tx, conversationKey(ref)); conversation != nil {
			return read(conversation, label)
		}
		return nil
	})
}

func (s *fileStore) links(_ context.Context, ref store.Ref) (chain.Links, chain.ID, error) {
	links := chain.Links{}
	var latest head
	var found bool
	err := s.viewConversation(ref, func(conversation *bbolt.Bucket, label []byte) error {
		_, latest, found = decodeLabel(label)
		return conversation.Bucket(linkBucket).ForEach(func(id, link []byte) error {
			links.Add(id, link)
			return nil
		})
	})
	if err == nil && !found {
		err = store.ErrNotFound
	}
	return links, latest.id, err
}

func (s *fileStore) messages(_ context.Context, ref store.Ref, sums []history.Sum) ([][]byte, error) {
	messages := make([][]byte, len(sums))
	return messages, s.viewConversation(ref, func(conversation *bbolt.Bucket, _ []byte) error {
		cursor := conversation.Bucket(messageBucket).Cursor()
		for i, sum := range sums {
			var pieces [][]byte
			for key, piece := cursor.Seek(sum[:]); bytes.HasPrefix(key, sum[:]); key, piece = cursor.Next() {
				pieces = append(pieces, piece)
			}
			if pieces != nil {
				messages[i] = bytes.Join(append(pieces, nil), nil) // never nil
			}
		}
		return nil
	})
}

func (s *fileStore) remove(ctx context.Context, ref store.Ref, at stamp) error {
	return s.erase(ctx, func(tx *bbolt.Tx) error {
		s.deleted[ref] = deletion{max(at.ticket, s.deleted[ref].ticket), time.Now()}
		return conversationShelf.remove(tx, conversationKey(ref))
	})
}

// forEachConversation visits the live conversations whose keys have a prefix.
func (s *fileStore) forEachConversation(prefix []byte, visit func(store.Ref, head)) error {
	return s.view(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(conversationShelf.index).Cursor()
		for key, value := cursor.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, value = cursor.Next() {
			label, _ := live(value)
			if ref, latest, ok := decodeLabel(label); ok {
				visit(ref, latest)
			}
		}
		return nil
	})
}

func (s *fileStore) tenants(context.Context) (tenants []string, err error) {
	err = s.forEachConversation(nil, func(ref store.Ref, _ head) {
		if len(tenants) == 0 || tenants[len(tenants)-1] != ref.Tenant {
			tenants = append(tenants, ref.Tenant)
		}
	})
	return tenants, err
}

func (s *fileStore) conversations(_ context.Context, tenant string) (conversations []store.Conversation, err error) {
	err = s.forEachConversation(digest(tenant), func(ref store.Ref, latest head) {
		conversations = append(conversations, latest.conversation(ref.Conversation))
	})
	return conversations, err
}
