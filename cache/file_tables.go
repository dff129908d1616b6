package cache

import (
	"context"
	"iter"
	"strings"

	"winnow/cache/internal/sqlite"
	"winnow/internal/store"
)

// A fileTable describes one of the store's tables (see [store.Tables]). It is saved in
// the SQL table "tables", whose columns file_schema.sql explains. The zero value stands
// for a table that does not exist.
type fileTable struct {
	id         int64
	version    store.Version
	floor      uint64
	live, dead int64
}

func findTable(db *sqlite.Conn, name string) fileTable {
	for row := range db.Query(`SELECT id, epoch, sequence, floor, live, dead FROM tables WHERE key = ?`, digest(name)) {
		version := store.Version{Epoch: uint64(row.Int(1)), Sequence: uint64(row.Int(2))}
		return fileTable{id: row.Int(0), version: version, floor: uint64(row.Int(3)), live: row.Int(4), dead: row.Int(5)}
	}
	return fileTable{}
}

func createTable(db *sqlite.Conn, name string, epoch uint64) fileTable {
	id := db.Insert(`INSERT INTO tables (key, epoch, sequence, floor, live, dead, name) VALUES (?, ?, 0, 0, 0, 0, ?)`, digest(name), epoch, name)
	return fileTable{id: id, version: store.Version{Epoch: epoch}}
}

func (t *fileTable) save(db *sqlite.Conn) {
	db.Exec(`UPDATE tables SET sequence = ?, floor = ?, live = ?, dead = ? WHERE id = ?`, t.version.Sequence, t.floor, t.live, t.dead, t.id)
}

// put writes a row, and reports whether that replaced or deleted a stored value.
func (t *fileTable) put(db *sqlite.Conn, row orderedRow) (replaced bool) {
	key := digest(row.Key)
	for old := range db.Query(`SELECT value NOT NULL FROM rows WHERE owner = ? AND key = ?`, t.id, key) {
		replaced = old.Int(0) == 1
		*t.tally(replaced)--
	}
	*t.tally(row.Value != nil)++
	db.Exec(`INSERT OR REPLACE INTO rows (owner, key, position, name, value) VALUES (?, ?, ?, ?, ?)`, t.id, key, row.order, row.Key, row.Value)
	return replaced
}

func (t *fileTable) tally(hasValue bool) *int64 {
	if hasValue {
		return &t.live
	}
	return &t.dead
}

func readRows(query iter.Seq[sqlite.Row]) (rows []store.Row) {
	for row := range query {
		rows = append(rows, store.Row{Key: row.Text(0), Value: row.Bytes(1)})
	}
	return rows
}

func (s *fileStore) Read(ctx context.Context, name string, keys ...string) (values [][]byte, version store.Version, err error) {
	values = make([][]byte, len(keys))
	err = s.view(ctx, func(db *sqlite.Conn) error {
		table := findTable(db, name)
		version = table.version
		for i, key := range keys {
			values[i] = db.Bytes(`SELECT value FROM rows WHERE owner = ? AND key = ?`, table.id, digest(key))
		}
		return nil
	})
	return values, version, err
}

func (s *fileStore) Since(ctx context.Context, name string, after store.Version) (changes store.Changes, err error) {
	err = s.view(ctx, func(db *sqlite.Conn) error {
		table := findTable(db, name)
		changes.Version = table.version
		changes.Reset = table.id == 0 || after.Epoch != table.version.Epoch || after.Sequence < table.floor || after.Sequence > table.version.Sequence
		if changes.Reset {
			changes.Rows = readRows(db.Query(`SELECT name, value FROM rows WHERE owner = ? AND value NOT NULL ORDER BY position`, table.id))
		} else {
			changes.Rows = readRows(db.Query(`SELECT name, value FROM rows WHERE owner = ? AND position >= ? ORDER BY position`, table.id, (after.Sequence+1)*maxRows))
		}
		return nil
	})
	return changes, err
}

func (s *fileStore) Write(ctx context.Context, name string, expect *store.Version, rows ...store.Row) (version store.Version, err error) {
	var replaced bool
	err = s.update(ctx, func(db *sqlite.Conn) error {
		table := findTable(db, name)
		if expect != nil && *expect != table.version {
			return store.ErrConflict
		}
		if table.id == 0 {
			table = createTable(db, name, newEpoch())
		}
		if table.dead > table.live+logSlack {
			db.Exec(`DELETE FROM rows WHERE owner = ? AND value IS NULL`, table.id)
			table.floor, table.dead = table.version.Sequence, 0
		}
		table.version.Sequence++
		for place, row := range rows {
			replaced = table.put(db, orderedRow{row, table.version.Sequence*maxRows + uint64(place)}) || replaced
		}
		table.save(db)
		version = table.version
		return nil
	})
	if err == nil && replaced && store.IsDeletion(ctx) {
		s.awaitErasure(ctx)
	} else if replaced {
		s.eraseSoon()
	}
	return version, err
}

func (s *fileStore) Drop(ctx context.Context, name string) error {
	return s.erase(ctx, func(db *sqlite.Conn) error {
		id := findTable(db, name).id
		db.Exec(`DELETE FROM rows WHERE owner = ?`, id)
		db.Exec(`DELETE FROM tables WHERE id = ?`, id)
		return nil
	})
}

func (s *fileStore) TableNames(ctx context.Context, prefix string) (names []string, err error) {
	err = s.view(ctx, func(db *sqlite.Conn) error {
		for row := range db.Query(`SELECT name FROM tables`) {
			if name := row.Text(0); strings.HasPrefix(name, prefix) {
				names = append(names, name)
			}
		}
		return nil
	})
	return names, err
}

func (s *fileStore) Counts(ctx context.Context, set string) (map[string]int64, error) {
	counts := map[string]int64{}
	return counts, s.view(ctx, func(db *sqlite.Conn) error {
		for row := range db.Query(`SELECT name, count FROM counters WHERE owner = (SELECT id FROM counter_sets WHERE key = ? AND expires > ?)`, digest(set), now()) {
			counts[row.Text(0)] = row.Int(1)
		}
		return nil
	})
}
