package cache_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/storetest"
)

// The fixtures are what format 1 looks like in users' hands. Every later release
// must read them, so they are never made again.
var makeFixtures = flag.Bool("make-fixtures", false, "write the fixtures that do not exist yet")

var (
	fixtureTime = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	longText    = strings.Repeat("long ", 4000)
)

func writeFixture(t *testing.T, location string) {
	s := open(t, location)
	for i, texts := range [][]string{{"system 1", "a" + marker}, {"system 2", "a", longText}, {"system 3", "a", "c"}} {
		turn := snapshot(texts...)
		turn.Time = fixtureTime.Add(time.Duration(i-2) * time.Second)
		check(t, s.Save(t.Context(), ref, turn))
	}
	check(t, s.PutNote(t.Context(), ref, "journal", row("key", "value")))
	check(t, s.PutNote(t.Context(), ref, "long", row(longText, "value")))
	write(t, s, "table", row("b", "1"), row("gone", "2"))
	write(t, s, "table", row("a", ""), store.Row{Key: "gone"})
	check(t, s.Add(t.Context(), 0, store.Increment{Set: "set", Field: "field", By: -300}))
	check(t, s.Close())
}

func wantFixture(t *testing.T, s store.Store) {
	wantTenants(t, s, ref.Tenant)
	listed, err := s.Conversations(t.Context(), ref.Tenant)
	check(t, err)
	if want := []store.Conversation{{ID: ref.Conversation, Format: "chat", Messages: 3, Updated: fixtureTime}}; !slices.Equal(listed, want) {
		t.Errorf("Conversations = %v, want %v", listed, want)
	}
	wantLatest(t, s, ref, "system 3", "a", "c")
	wantNotes(t, s, ref, "journal", "key=value")
	if values, err := s.Notes(t.Context(), ref, "long", []string{longText}); err != nil || string(values[0]) != "value" {
		t.Errorf("the note with a long key is %q (%v)", values, err)
	}
	version := wantSince(t, s, "table", store.Version{}, "reset:b=1 a=")
	wantSince(t, s, "table", store.Version{Epoch: version.Epoch, Sequence: 1}, "a= -gone")
	if names, err := s.TableNames(t.Context(), ""); !slices.Equal(names, []string{"table"}) {
		t.Errorf("TableNames = %q (%v)", names, err)
	}
	wantCounts(t, s, "set", map[string]int64{"field": -300})

	save(t, s, ref, "system 4", "a", "c", "d")
	wantBranches(t, s, ref, "system 4,a,c,d", "system 2,a,"+longText)
}

// fixture returns a compressed file's contents.
func fixture(t *testing.T, name string, create func() []byte) []byte {
	if _, err := os.Stat(name); *makeFixtures && err != nil {
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		_, err := writer.Write(create())
		check(t, err)
		check(t, writer.Close())
		check(t, os.WriteFile(name, compressed.Bytes(), 0o644))
	}
	reader, err := gzip.NewReader(bytes.NewReader(contents(t, name)))
	check(t, err)
	data, err := io.ReadAll(reader)
	check(t, err)
	return data
}

func TestFileOfFormat1Opens(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	check(t, os.WriteFile(path, fixture(t, "testdata/format1.db.gz", func() []byte {
		writeFixture(t, path)
		return contents(t, path)
	}), 0o600))
	wantFixture(t, storetest.Open(t, path, cache.Options{}))
}

func TestRedisOfFormat1Opens(t *testing.T) {
	t.Parallel()
	dumps := map[string][]byte{}
	check(t, json.Unmarshal(fixture(t, "testdata/format1.redis.json.gz", func() []byte {
		server := redistest.Start(t)
		writeFixture(t, server.URL())
		for _, key := range keys(t, server, "*") {
			dumps[key] = []byte(server.Do(t, "dump", key).(string))
		}
		encoded, err := json.Marshal(dumps)
		check(t, err)
		return encoded
	}), &dumps))
	server := redistest.Start(t)
	for key, dump := range dumps {
		server.Do(t, "restore", key, 0, dump)
	}
	wantFixture(t, open(t, server.URL()))
}
