package cache

import (
	"context"
	"time"

	"winnow/cache/internal/sqlite"
	"winnow/internal/store"
)

func (s *fileStore) Add(ctx context.Context, keep time.Duration, increments ...store.Increment) error {
	return s.update(ctx, func(db *sqlite.Conn) error {
		var set int64
		for i, increment := range increments {
			if i == 0 || increment.Set != increments[i-1].Set {
				set = renewCounters(db, digest(increment.Set), expiry(keep))
			}
			addToCounter(db, set, increment.Field, increment.By)
		}
		return nil
	})
}

// renewCounters returns the id of a set, which is empty if it had expired.
func renewCounters(db *sqlite.Conn, key []byte, expires int64) int64 {
	db.Exec(`DELETE FROM counters WHERE owner = (SELECT id FROM counter_sets WHERE key = ? AND expires <= ?)`, key, now())
	db.Exec(`INSERT INTO counter_sets (key, expires) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET expires = ?2`, key, expires)
	return db.Int(`SELECT id FROM counter_sets WHERE key = ?`, key)
}

func addToCounter(db *sqlite.Conn, set int64, field string, by int64) {
	db.Exec(`INSERT INTO counters (owner, key, count, name) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET count = count + ?3`, set, digest(field), by, field)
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
