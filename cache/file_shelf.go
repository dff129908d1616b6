package cache

import (
	"encoding/binary"
	"errors"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
)

// A shelf holds items that expire. Each is a bucket in data and, under the same
// key, a short label in index: its expiry, and then what listings need.
type shelf struct{ index, data []byte }

// expiry returns the time at which something kept from now on expires.
func expiry(keep time.Duration) uint64 {
	if keep == 0 {
		return 1<<64 - 1
	}
	return uint64(time.Now().UnixNano()) + uint64(keep)
}

// live returns what follows the expiry in an index's value, unless it has passed.
func live(value []byte) (label []byte, ok bool) {
	if len(value) < 8 || binary.BigEndian.Uint64(value) <= uint64(time.Now().UnixNano()) {
		return nil, false
	}
	return value[8:], true
}

// find returns an item and its label, or nil if it is absent or has expired.
func (s shelf) find(tx *bbolt.Tx, key []byte) (item *bbolt.Bucket, label []byte) {
	label, ok := live(tx.Bucket(s.index).Get(key))
	if !ok {
		return nil, nil
	}
	return tx.Bucket(s.data).Bucket(key), label
}

// create makes an empty item, in place of one that has expired.
func (s shelf) create(tx *bbolt.Tx, key []byte) (*bbolt.Bucket, error) {
	if tx.Bucket(s.index).Get(key) != nil {
		if err := s.remove(tx, key); err != nil {
			return nil, err
		}
	}
	return tx.Bucket(s.data).CreateBucket(key)
}

func (s shelf) renew(tx *bbolt.Tx, key []byte, keep time.Duration, label []byte) error {
	return tx.Bucket(s.index).Put(key, append(binary.BigEndian.AppendUint64(nil, expiry(keep)), label...))
}

func (s shelf) remove(tx *bbolt.Tx, key []byte) error {
	if err := deleteBucket(tx.Bucket(s.data), key); err != nil {
		return err
	}
	return tx.Bucket(s.index).Delete(key)
}

func deleteBucket(parent *bbolt.Bucket, key []byte) error {
	switch err := parent.DeleteBucket(key); {
	case errors.Is(err, bbolterrors.ErrBucketNotFound):
		return nil
	case err != nil:
		return err
	}
	return countDeletion(parent.Tx())
}

// fileKey makes a bbolt key, which must be short and not empty, of any name.
// The value under it begins with the name in full.
func fileKey(name string) []byte {
	const longest = 256
	if len(name) > longest {
		return append([]byte{'#'}, digest(name)...)
	}
	return append([]byte{'='}, name...)
}

func putNamed(bucket *bbolt.Bucket, name string, value []byte) error {
	return bucket.Put(fileKey(name), append(appendField(make([]byte, 0, len(name)+len(value)+4), name), value...))
}

// getNamed returns nil for an absent name. The value lasts only as long as the
// transaction.
func getNamed(bucket *bbolt.Bucket, name string) []byte {
	_, value, _ := cutField(bucket.Get(fileKey(name)))
	return value
}

func forEachNamed(bucket *bbolt.Bucket, visit func(name string, value []byte)) error {
	return bucket.ForEach(func(_, stored []byte) error {
		name, value, ok := cutField(stored)
		if !ok {
			return errDamaged
		}
		visit(name, value)
		return nil
	})
}
