package cache

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"go.etcd.io/bbolt"

	"winnow/internal/store"
)

// The contents of a table's bucket.
var (
	stateKey  = []byte("state")
	nameKey   = []byte("name")
	rowBucket = []byte("rows") // key: its order, then its value
	logBucket = []byte("log")  // order: key
)

// A tableState is stored as it stands, big-endian.
type tableState struct {
	Version store.Version
	Floor   uint64 // the log covers the writes after this one
	Rows    uint64
	Logged  uint64
}

// findTable returns nil and the zero state for an absent table.
func findTable(tx *bbolt.Tx, name string) (table *bbolt.Bucket, state tableState, err error) {
	if table = tx.Bucket(tableBucket).Bucket(digest(name)); table == nil {
		return nil, state, nil
	}
	if _, err := binary.Decode(table.Get(stateKey), binary.BigEndian, &state); err != nil {
		return nil, state, errDamaged
	}
	return table, state, nil
}

func rowValue(rows *bbolt.Bucket, key string) []byte {
	if stored := getNamed(rows, key); stored != nil {
		return bytes.Clone(stored[8:])
	}
	return nil
}

func (s *fileStore) Read(_ context.Context, name string, keys ...string) (values [][]byte, version store.Version, err error) {
	values = make([][]byte, len(keys))
	err = s.view(func(tx *bbolt.Tx) error {
		table, state, err := findTable(tx, name)
		if table == nil {
			return err
		}
		version = state.Version
		rows := table.Bucket(rowBucket)
		for i, key := range keys {
			values[i] = rowValue(rows, key)
		}
		return nil
	})
	return values, version, err
}

func (s *fileStore) Since(_ context.Context, name string, after store.Version) (changes store.Changes, err error) {
	err = s.view(func(tx *bbolt.Tx) error {
		table, state, err := findTable(tx, name)
		changes = store.Changes{
			Version: state.Version,
			Reset:   table == nil || after.Epoch != state.Version.Epoch || after.Sequence < state.Floor || after.Sequence > state.Version.Sequence,
		}
		switch {
		case table == nil:
		case changes.Reset:
			changes.Rows, err = wholeTable(table)
		default:
			changes.Rows = loggedRows(table, after.Sequence)
		}
		return err
	})
	return changes, err
}

func wholeTable(table *bbolt.Bucket) ([]store.Row, error) {
	var rows []orderedRow
	err := forEachNamed(table.Bucket(rowBucket), func(key string, stored []byte) {
		rows = append(rows, orderedRow{store.Row{Key: key, Value: bytes.Clone(stored[8:])}, binary.BigEndian.Uint64(stored)})
	})
	return inOrder(rows), err
}

func loggedRows(table *bbolt.Bucket, after uint64) []store.Row {
	var changed []store.Row
	log := table.Bucket(logBucket).Cursor()
	for order, key := log.Seek(orderKey(after+1, 0)); order != nil; order, key = log.Next() {
		changed = append(changed, store.Row{Key: string(key)})
	}
	changed = lastOfEach(changed)
	rows := table.Bucket(rowBucket)
	for i := range changed {
		changed[i].Value = rowValue(rows, changed[i].Key)
	}
	return changed
}

func orderKey(sequence uint64, place int) []byte {
	return binary.BigEndian.AppendUint64(nil, sequence*maxRows+uint64(place))
}

func (s *fileStore) Write(ctx context.Context, name string, expect *store.Version, rows ...store.Row) (version store.Version, err error) {
	err = s.update(ctx, func(tx *bbolt.Tx) error {
		table, state, err := findTable(tx, name)
		if err != nil {
			return err
		}
		if expect != nil && *expect != state.Version {
			return store.ErrConflict
		}
		if table == nil {
			state.Version.Epoch = newEpoch()
			if table, err = createTable(tx, name); err != nil {
				return err
			}
		}
		state.Version.Sequence++
		version = state.Version
		if err := logRows(table, &state, rows); err != nil {
			return err
		}
		if err := putRows(table.Bucket(rowBucket), &state, rows); err != nil {
			return err
		}
		if slices.ContainsFunc(rows, func(row store.Row) bool { return row.Value == nil }) {
			if err := countDeletion(tx); err != nil {
				return err
			}
		}
		encoded, err := binary.Append(nil, binary.BigEndian, state)
		if err != nil {
			return err
		}
		return table.Put(stateKey, encoded)
	})
	return version, err
}

func createTable(tx *bbolt.Tx, name string) (*bbolt.Bucket, error) {
	table, err := tx.Bucket(tableBucket).CreateBucket(digest(name))
	if err != nil {
		return nil, err
	}
	if _, err := table.CreateBucket(rowBucket); err != nil {
		return nil, err
	}
	return table, table.Put(nameKey, []byte(name))
}

func logRows(table *bbolt.Bucket, state *tableState, rows []store.Row) error {
	if state.Logged > 2*state.Rows+logSlack {
		state.Floor, state.Logged = state.Version.Sequence-1, 0
		if err := deleteBucket(table, logBucket); err != nil {
			return err
		}
	}
	log, err := table.CreateBucketIfNotExists(logBucket)
	if err != nil {
		return err
	}
	log.FillPercent = 1 // it is only appended to
	state.Logged += uint64(len(rows))
	for place, row := range rows {
		if err := log.Put(orderKey(state.Version.Sequence, place), []byte(row.Key)); err != nil {
			return err
		}
	}
	return nil
}

func putRows(bucket *bbolt.Bucket, state *tableState, rows []store.Row) error {
	// bbolt splits pages only at the commit, so unsorted keys take quadratic time.
	places := make([]int, len(rows))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int { return strings.Compare(rows[a].Key, rows[b].Key) })
	for _, place := range places {
		row := rows[place]
		if bucket.Get(fileKey(row.Key)) != nil {
			state.Rows--
		}
		var err error
		if row.Value == nil {
			err = bucket.Delete(fileKey(row.Key))
		} else {
			state.Rows++
			err = putNamed(bucket, row.Key, append(orderKey(state.Version.Sequence, place), row.Value...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *fileStore) Drop(ctx context.Context, name string) error {
	return s.erase(ctx, func(tx *bbolt.Tx) error { return deleteBucket(tx.Bucket(tableBucket), digest(name)) })
}

func (s *fileStore) TableNames(_ context.Context, prefix string) (names []string, err error) {
	err = s.view(func(tx *bbolt.Tx) error {
		tables := tx.Bucket(tableBucket)
		return tables.ForEachBucket(func(key []byte) error {
			if name := string(tables.Bucket(key).Get(nameKey)); strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
			return nil
		})
	})
	return names, err
}
