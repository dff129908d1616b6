package cache_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/redistest"
	"winnow/internal/testkit/storetest"
)

// The fixtures are what each format looks like in users' hands. Every later release
// must read them, so they are never made again.
var makeFixtures = flag.Bool("make-fixtures", false, "write the fixtures that do not exist yet")

var (
	fixtureTime = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	longText    = strings.Repeat("long ", 4000)
)

const fixtureStep = "system 3,a,c: tools,a"

func writeFixture(t *testing.T, location string) {
	s := open(t, location)
	for i, texts := range [][]string{{"system 1", "a" + marker}, {"system 2", "a", longText}, {"system 3", "a", "c"}} {
		turn := snapshot(texts...)
		turn.Time = fixtureTime.Add(time.Duration(i-2) * time.Second)
		check(t, s.Save(t.Context(), ref, turn))
	}
	check(t, s.SaveStep(t.Context(), ref, step(snapshot("system 3", "a", "c"), "tools", "a")))
	check(t, putNotes(t.Context(), s, ref, "journal", row("key", "value")))
	check(t, putNotes(t.Context(), s, ref, "long", row(longText, "value")))
	write(t, s, "table", row("b", "1"), row("gone", "2"))
	write(t, s, "table", row("a", ""), store.Row{Key: "gone"})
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
}

// wantEarlierFixture also checks the counters, which only earlier releases wrote.
func wantEarlierFixture(t *testing.T, s store.Store) {
	wantFixture(t, s)
	wantCounts(t, s, "set", map[string]int64{"field": -300})
}

func extendFixture(t *testing.T, s store.Store) {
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

// format1File returns the path of a file that the first release wrote.
func format1File(t *testing.T) string {
	path := storetest.Path(t)
	check(t, os.WriteFile(path, fixture(t, "testdata/format1.db.gz", nil), 0o600))
	return path
}

func TestFileOfFormat1IsMigratedOnceInItsPlace(t *testing.T) {
	t.Parallel()
	path, link := format1File(t), storetest.Path(t)
	check(t, os.Symlink(path, link))
	check(t, os.WriteFile(path+"-new", []byte("left by a migration that was killed"), 0o600))
	said := &log{}
	var openers sync.WaitGroup
	for range 3 {
		openers.Go(func() {
			s, err := cache.Open(link, said.options())
			if err == nil {
				err = s.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	openers.Wait()
	said.wantOnce(t, "migrating the store from format 1")
	if left, _ := filepath.Glob(path + "*"); !slices.Equal(left, []string{path, path + "-shm", path + "-wal"}) {
		t.Errorf("the migration left %q", left)
	}
	s := open(t, path)
	wantEarlierFixture(t, s)
	extendFixture(t, s)
}

func TestFileOfFormat1IsReadWithoutAChange(t *testing.T) {
	t.Parallel()
	path := format1File(t)
	before := contents(t, path)
	wantEarlierFixture(t, storetest.Open(t, path, cache.Options{ReadOnly: true}))
	if left, _ := filepath.Glob(path + "*"); len(left) != 1 || !bytes.Equal(contents(t, path), before) {
		t.Errorf("reading changed the file, or left %q", left)
	}
}

func TestFileOfFormat1ThatAnOlderWinnowHasIsRefused(t *testing.T) {
	t.Parallel()
	path := format1File(t)
	older, err := bbolt.Open(path, 0, nil)
	check(t, err)
	defer older.Close()
	wantRefused(t, path, cache.Options{}, "an older winnow is using it")
}

// Whichever page is lost, the migration is whole or does not happen.
func TestDamagedFileOfFormat1IsLeftAsItIs(t *testing.T) {
	t.Parallel()
	const page = 4096 // as bbolt wrote the fixture
	whole, refusals := contents(t, format1File(t)), 0
	for at := 2 * page; at < len(whole); at += page {
		if !bytes.Contains(whole[at:at+page], []byte("long long long")) && !bytes.Equal(whole[at:at+page], make([]byte, page)) {
			for _, spoiled := range [][]byte{whole[:at], slices.Concat(whole[:at], bytes.Repeat([]byte("junk"), page/4), whole[at+page:])} {
				path := storetest.Path(t)
				check(t, os.WriteFile(path, spoiled, 0o600))
				s, err := cache.Open(path, cache.Options{NoSync: true})
				if err == nil {
					wantEarlierFixture(t, s)
					check(t, s.Close())
					continue
				}
				refusals++
				if left, _ := filepath.Glob(path + "*"); len(left) != 1 || !strings.Contains(err.Error(), "is damaged") || !bytes.Equal(contents(t, path), spoiled) {
					t.Errorf("with damage at %d, Open gave %v and left %q, or changed the file", at, err, left)
				}
			}
		}
	}
	if refusals == 0 {
		t.Error("no damage was noticed")
	}
}

func TestFileOfFormat2Opens(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	check(t, os.WriteFile(path, fixture(t, "testdata/format2.db.gz", func() []byte {
		writeFixture(t, path)
		return contents(t, path)
	}), 0o600))
	s := open(t, path)
	wantSteps(t, s, ref, fixtureStep)
	wantEarlierFixture(t, s)
	extendFixture(t, s)
}

func TestFileOfFormat3Opens(t *testing.T) {
	t.Parallel()
	path, packed := storetest.Path(t), store.Ref{Tenant: ref.Tenant, Conversation: "packed"}
	check(t, os.WriteFile(path, fixture(t, "testdata/format3.db.gz", func() []byte {
		// The message is stored compressed, and then again as a variant without its marker.
		s := open(t, path)
		save(t, s, packed, longText+marker)
		save(t, s, packed, longText, "next")
		check(t, s.Close())
		writeFixture(t, path)
		return contents(t, path)
	}), 0o600))
	s := open(t, path)
	wantLatest(t, s, packed, longText, "next")
	check(t, s.Delete(t.Context(), packed))
	wantSteps(t, s, ref, fixtureStep)
	wantFixture(t, s)
	extendFixture(t, s)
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
	s := open(t, server.URL())
	wantEarlierFixture(t, s)
	extendFixture(t, s)
}
