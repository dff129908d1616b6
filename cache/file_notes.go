package cache

import (
	"bytes"
	"context"
	"strings"

	"go.etcd.io/bbolt"

	"winnow/internal/store"
)

func (s *fileStore) putNote(ctx context.Context, ref store.Ref, at stamp, name string, value []byte) error {
	key := conversationKey(ref)
	return s.update(ctx, func(tx *bbolt.Tx) (err error) {
		if s.deleted[ref].ticket > at.ticket {
			return nil
		}
		conversation, label := conversationShelf.find(tx, key)
		if conversation == nil {
			if conversation, err = createConversation(tx, key); err != nil {
				return err
			}
		}
		if _, _, hasHistory := decodeLabel(label); !hasHistory {
			if err := conversationShelf.renew(tx, key, s.retention, encodeLabel(ref, nil)); err != nil {
				return err
			}
		}
		if value == nil {
			return conversation.Bucket(noteBucket).Delete(fileKey(name))
		}
		return putNamed(conversation.Bucket(noteBucket), name, value)
	})
}

func (s *fileStore) notes(_ context.Context, ref store.Ref, names []string) ([][]byte, error) {
	values := make([][]byte, len(names))
	return values, s.viewConversation(ref, func(conversation *bbolt.Bucket, _ []byte) error {
		notes := conversation.Bucket(noteBucket)
		for i, name := range names {
			values[i] = bytes.Clone(getNamed(notes, name))
		}
		return nil
	})
}

func (s *fileStore) allNotes(_ context.Context, ref store.Ref, prefix string) (notes []store.Row, err error) {
	err = s.viewConversation(ref, func(conversation *bbolt.Bucket, _ []byte) error {
		return forEachNamed(conversation.Bucket(noteBucket), func(name string, value []byte) {
			if strings.HasPrefix(name, prefix) {
				notes = append(notes, store.Row{Key: name, Value: bytes.Clone(value)})
			}
		})
	})
	return notes, err
}
