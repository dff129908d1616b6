package cache

import (
	"context"
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"winnow/internal/store"
)

var (
	//go:embed lua/table.lua
	tableLua string
	//go:embed lua/since.lua
	sinceLua string
	//go:embed lua/write.lua
	writeLua string

	sinceScript = newScript(tableLua + sinceLua)
	writeScript = newScript(tableLua + writeLua).atMostOnce()
	dropScript  = newScript(tableLua + "redis.call('UNLINK', rows, log) return redis.call('SREM', names, ARGV[1])")
)

// A table's rows are the fields of a Redis hash. A field's name is rowMark followed by
// the row's key. A field's value is the number [orderedRow.order], then rowMark, and
// then the row's value.
const rowMark = "="

func (s *redisStore) rowsKey(table string) string {
	return s.key(tableShard(table), "rows", digest(table))
}

// tableKeys returns the keys that lua/table.lua expects.
func (s *redisStore) tableKeys(table string) []string {
	in := tableShard(table)
	return []string{s.rowsKey(table), s.key(in, "log", digest(table)), s.key(in, "tables", nil)}
}

// parseVersion gives the zero Version for fields that are absent.
func parseVersion(epoch, sequence string) (version store.Version) {
	version.Epoch, _ = strconv.ParseUint(epoch, 10, 64)
	version.Sequence, _ = strconv.ParseUint(sequence, 10, 64)
	return version
}

// markedValue returns a row's value with rowMark in front, or "" if the row is to be
// deleted. The mark lets a script tell an empty value from a deletion.
func markedValue(row store.Row) string {
	if row.Value == nil {
		return ""
	}
	return rowMark + string(row.Value)
}

func parseRow(field, stored string) orderedRow {
	row := orderedRow{Row: store.Row{Key: strings.TrimPrefix(field, rowMark)}}
	if order, value, present := strings.Cut(stored, rowMark); present {
		row.order, _ = strconv.ParseUint(order, 10, 64)
		row.Value = append([]byte{}, value...)
	}
	return row
}

func (s *redisStore) Read(ctx context.Context, table string, keys ...string) ([][]byte, store.Version, error) {
	names := []string{"epoch", "sequence"}
	for _, key := range keys {
		names = append(names, rowMark+key)
	}
	stored, err := s.fields(ctx, s.rowsKey(table), names)
	if err != nil {
		return nil, store.Version{}, err
	}
	values := stored[2:]
	for i := range values {
		values[i] = parseRow("", string(values[i])).Value
	}
	return values, parseVersion(string(stored[0]), string(stored[1])), nil
}

func (s *redisStore) Since(ctx context.Context, table string, after store.Version) (store.Changes, error) {
	if after == (store.Version{}) {
		return s.wholeTable(ctx, table)
	}
	reply, err := s.run(ctx, sinceScript, s.tableKeys(table), after.Epoch, after.Sequence).StringSlice()
	if err != nil {
		return store.Changes{}, err
	}
	if reply[2] == "whole" {
		return s.wholeTable(ctx, table)
	}
	changes := store.Changes{Version: parseVersion(reply[0], reply[1])}
	for pair := range slices.Chunk(reply[3:], 2) {
		changes.Rows = append(changes.Rows, parseRow(pair[0], pair[1]).Row)
	}
	return changes, nil
}

func (s *redisStore) wholeTable(ctx context.Context, table string) (store.Changes, error) {
	fields, err := s.client().HGetAll(ctx, s.rowsKey(table)).Result()
	var rows []orderedRow
	for field, stored := range fields {
		if strings.HasPrefix(field, rowMark) {
			rows = append(rows, parseRow(field, stored))
		}
	}
	return store.Changes{Version: parseVersion(fields["epoch"], fields["sequence"]), Reset: true, Rows: inOrder(rows)}, s.explain(err)
}

func (s *redisStore) Write(ctx context.Context, table string, expect *store.Version, rows ...store.Row) (store.Version, error) {
	values := []any{table, newEpoch(), "", "", logSlack, store.IsDeletion(ctx)}
	if expect != nil {
		values[2], values[3] = expect.Epoch, expect.Sequence
	}
	for _, row := range rows {
		values = append(values, rowMark+row.Key, markedValue(row))
	}
	reply, err := s.run(ctx, writeScript, s.tableKeys(table), values...).StringSlice()
	if err != nil {
		return store.Version{}, err
	}
	if len(reply) == 0 {
		return store.Version{}, store.ErrConflict
	}
	return parseVersion(reply[0], reply[1]), nil
}

func (s *redisStore) Drop(ctx context.Context, table string) error {
	return s.run(ctx, dropScript, s.tableKeys(table), table).Err()
}

func (s *redisStore) TableNames(ctx context.Context, prefix string) ([]string, error) {
	names, err := s.gatherNames(ctx, func(pipe redis.Pipeliner, in shard) *redis.StringSliceCmd {
		return pipe.SMembers(ctx, s.key(in, "tables", nil))
	})
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), err
}

func (s *redisStore) Counts(ctx context.Context, set string) (map[string]int64, error) {
	fields, err := s.client().HGetAll(ctx, s.key(counterShard, "counters", digest(set))).Result()
	counts := make(map[string]int64, len(fields))
	for field, count := range fields {
		counts[field], _ = strconv.ParseInt(count, 10, 64)
	}
	return counts, s.explain(err)
}
