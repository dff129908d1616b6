package cache

import (
	"context"
	"encoding/binary"
	"time"

	"go.etcd.io/bbolt"

	"winnow/internal/store"
)

func (s *fileStore) Add(ctx context.Context, keep time.Duration, increments ...store.Increment) error {
	return s.update(ctx, func(tx *bbolt.Tx) (err error) {
		var set *bbolt.Bucket
		for i, increment := range increments {
			if i == 0 || increment.Set != increments[i-1].Set {
				if set, err = renewCounters(tx, increment.Set, keep); err != nil {
					return err
				}
			}
			sum, _ := binary.Varint(getNamed(set, increment.Field))
			if err := putNamed(set, increment.Field, binary.AppendVarint(nil, sum+increment.By)); err != nil {
				return err
			}
		}
		return nil
	})
}

func renewCounters(tx *bbolt.Tx, name string, keep time.Duration) (set *bbolt.Bucket, err error) {
	key := digest(name)
	if set, _ = counterShelf.find(tx, key); set == nil {
		if set, err = counterShelf.create(tx, key); err != nil {
			return nil, err
		}
	}
	return set, counterShelf.renew(tx, key, keep, nil)
}

func (s *fileStore) Counts(_ context.Context, name string) (map[string]int64, error) {
	counts := map[string]int64{}
	return counts, s.view(func(tx *bbolt.Tx) error {
		set, _ := counterShelf.find(tx, digest(name))
		if set == nil {
			return nil
		}
		return forEachNamed(set, func(field string, value []byte) { counts[field], _ = binary.Varint(value) })
	})
}
