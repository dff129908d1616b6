package cache_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"winnow/cache"
	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func TestDefaultFileIsPrivateAndInTheDataFolder(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("XDG_DATA_HOME", folder)
	wantRefused(t, "", cache.Options{ReadOnly: true}, "no such file")
	if made, _ := os.ReadDir(folder); len(made) > 0 {
		t.Errorf("a read-only Open made %v", made)
	}
	open(t, "")
	for path, want := range map[string]os.FileMode{"winnow": 0o700, "winnow/store.db": 0o600, "winnow/store.db-wal": 0o600, "winnow/store.db-shm": 0o600} {
		info, err := os.Stat(filepath.Join(folder, path))
		check(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode().Perm(), want)
		}
	}
	wantRefused(t, folder, cache.Options{}, "it is not a file")
}

// Locks belong to a handle, so a second one is treated as a second process is.
func TestStoresShareAFileFromItsCreation(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "odd ?#%20+&é", "store.db")
	var sharers sync.WaitGroup
	for i := range 4 {
		sharers.Go(func() {
			s, err := cache.Open(path, cache.Options{NoSync: true})
			if err != nil {
				t.Error(err)
				return
			}
			defer s.Close()
			for turn := range 20 {
				_, err := s.Write(t.Context(), "table", nil)
				err = errors.Join(err, s.Save(t.Context(), store.Ref{Conversation: fmt.Sprint(i)}, snapshot("a", fmt.Sprint(turn))))
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	sharers.Wait()
	reader := storetest.Open(t, path, cache.Options{ReadOnly: true})
	if _, version, err := reader.Read(t.Context(), "table"); version.Sequence != 80 {
		t.Errorf("the table has had %d of 80 writes (%v)", version.Sequence, err)
	}
	wantLatest(t, reader, store.Ref{Conversation: "3"}, "a", "19")
	save(t, open(t, path), ref, "later")
	wantLatest(t, reader, ref, "later")
}

func TestLogOfAFileThatWasMovedAsideIsNotApplied(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	save(t, open(t, path), ref, "a")
	check(t, os.Rename(path, path+".old"))
	wantTenants(t, open(t, path))
}

// noise returns bytes that cannot be compressed, so that the file holds them as they are.
func noise() string {
	random := make([]byte, 3000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // it cannot fail
	return string(random)
}

func TestNewMessagesAreCompressedAndMarkTheFormat(t *testing.T) {
	t.Parallel()
	path := filled(t)
	edit(t, path, "PRAGMA user_version = 2")
	s, text := open(t, path), strings.Repeat("again and ", 100_000)
	saveStep(t, s, snapshot(text), text+"more")
	wantSteps(t, s, ref, text+": "+text+"more")
	check(t, s.Close())
	// The format is at this place in SQLite's header.
	if data := onDisk(t, path); len(data) > len(text)/2 || contents(t, path)[63] != 3 {
		t.Errorf("the file has %d bytes, and the format %d", len(data), contents(t, path)[63])
	}
}

// filled returns a closed store's path. Its conversations span many pages.
func filled(t *testing.T) string {
	t.Helper()
	path := storetest.Path(t)
	s := open(t, path)
	for i := range 20 {
		save(t, s, store.Ref{Conversation: fmt.Sprint(i)}, fmt.Sprint("opening ", i, noise()))
	}
	check(t, s.Close())
	return path
}

func connect(t *testing.T, path string) *sqlite3.Conn {
	t.Helper()
	db, err := sqlite3.Open(path)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func edit(t *testing.T, path, sql string) {
	t.Helper()
	db := connect(t, path)
	check(t, db.Exec(sql))
	check(t, db.Close())
}

const page = 2048

// overwrite puts junk in place of each page that holds text.
func overwrite(t *testing.T, path, text string) {
	t.Helper()
	data := contents(t, path)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	check(t, err)
	defer file.Close()
	for at := 0; at+page <= len(data); at += page {
		if bytes.Contains(data[at:at+page], []byte(text)) {
			_, err := file.WriteAt(bytes.Repeat([]byte("junk"), page/4), int64(at))
			check(t, err)
		}
	}
}

func TestBadFilesAreRefusedAndLeftAsTheyAre(t *testing.T) {
	t.Parallel()
	const damaged = "is damaged, or is not a winnow store: restore a backup"
	tests := map[string]struct {
		spoil func(t *testing.T, path string)
		want  string
	}{
		"text":               {func(t *testing.T, path string) { check(t, os.WriteFile(path, []byte("my notes\n"), 0o600)) }, damaged},
		"all overwritten":    {func(t *testing.T, path string) { overwrite(t, path, "") }, damaged},
		"a page overwritten": {func(t *testing.T, path string) { overwrite(t, path, "opening 7") }, damaged},
		"cut to one page":    {func(t *testing.T, path string) { check(t, os.Truncate(path, page)) }, damaged},
		"cut short":          {func(t *testing.T, path string) { check(t, os.Truncate(path, 8*page)) }, damaged},
		"another program's":  {func(t *testing.T, path string) { edit(t, path, "PRAGMA application_id = 0") }, damaged},
		"newer format": {
			func(t *testing.T, path string) { edit(t, path, "PRAGMA user_version = 4") },
			`it has format "4", and the newest that this winnow reads is format 3: upgrade winnow`,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			path := filled(t)
			test.spoil(t, path)
			before := contents(t, path)
			wantRefused(t, path, cache.Options{}, test.want)
			wantRefused(t, path, cache.Options{ReadOnly: true}, path)
			if !bytes.Equal(contents(t, path), before) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestALargeFileIsSearchedForDamageAfterItOpens(t *testing.T) {
	t.Parallel()
	path := filled(t)
	overwrite(t, path, "opening 7")
	// Empty pages make the file large, and the search no longer. SQLite's header counts them.
	const pages, countAt = 9 << 10, 28
	file := contents(t, path)
	binary.BigEndian.PutUint32(file[countAt:], pages)
	check(t, errors.Join(os.WriteFile(path, file, 0o600), os.Truncate(path, pages*page)))

	log := &log{}
	s := storetest.Open(t, path, log.options())
	eventually(t, "the damage is logged", func() bool { return strings.Contains(log.String(), "store is damaged") })
	if err := s.Save(t.Context(), ref, snapshot("a")); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("Save gave %v", err)
	}
}

func TestDamageFoundLaterStopsWritesAndNotReads(t *testing.T) {
	t.Parallel()
	path := filled(t)
	s, log := openLogged(t, path)
	check(t, s.Delete(t.Context(), ref)) // it waits for the upkeep at the start, which writes
	overwrite(t, path, "opening 7")
	write(t, s, "table") // so that no reader goes by the pages that it remembers
	before := contents(t, path)
	_, readErr := s.Latest(t.Context(), store.Ref{Conversation: "7"})
	for _, err := range []error{readErr, s.Save(t.Context(), ref, snapshot("a")), s.Delete(t.Context(), ref)} {
		if err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("a call on a damaged file gave %v", err)
		}
	}
	intact := "opening 8" + noise()
	wantLatest(t, s, store.Ref{Conversation: "8"}, intact)
	check(t, s.Close())
	log.wantOnce(t, "store is damaged")
	if !bytes.Equal(contents(t, path), before) {
		t.Error("the file was changed")
	}
}

func TestFileCutShortWhileOpenIsAnError(t *testing.T) {
	t.Parallel()
	path := filled(t)
	s := open(t, path)
	check(t, os.Truncate(path, 2*page))
	if err := s.Save(t.Context(), ref, snapshot("a")); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("Save gave %v", err)
	}
}

func TestChangedByteIsNotServed(t *testing.T) {
	t.Parallel()
	path := filled(t)
	check(t, os.WriteFile(path, bytes.ReplaceAll(contents(t, path), []byte("opening 7"), []byte("Opening 7")), 0o600))
	if _, err := open(t, path).Latest(t.Context(), store.Ref{Conversation: "7"}); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("Latest gave %v", err)
	}
}

// onDisk returns all that is in the file and beside it.
func onDisk(t *testing.T, path string) (all []byte) {
	t.Helper()
	for _, suffix := range []string{"-wal", "", "-shm"} {
		all = append(all, contents(t, path+suffix)...)
	}
	return all
}

func awaitErased(t *testing.T, path, text string) {
	t.Helper()
	eventually(t, text+" has left the file", func() bool { return !bytes.Contains(onDisk(t, path), []byte(text)) })
}

// SQLite moves rows between pages as their neighbours come and go.
func TestNoCopyOfAMovedRowOutlivesIt(t *testing.T) {
	t.Parallel()
	path, random := storetest.Path(t), rand.New(rand.NewPCG(1, 2))
	s := open(t, path)
	held := map[string]string{}
	for round := range 40 {
		var rows []store.Row
		for i := range 150 {
			key, word := fmt.Sprint(random.IntN(600)), fmt.Sprintf("<word %03d%03d>", round, i)
			rows, held[key] = append(rows, row(key, strings.Repeat(word, 1+random.IntN(1<<random.IntN(9))))), word
		}
		_, err := s.Write(store.ForDeletion(t.Context()), "table", nil, rows...)
		check(t, err)
		live := map[string]bool{}
		for _, word := range held {
			live[word] = true
		}
		for rest := range bytes.SplitSeq(onDisk(t, path), []byte("<word ")) {
			number, _, _ := strings.Cut(string(rest[:min(len(rest), 7)]), ">")
			if _, err := strconv.Atoi(number); err == nil && len(number) == 6 && !live["<word "+number+">"] {
				t.Fatalf("after round %d, word %s is still on the disk", round, number)
			}
		}
	}
}

func TestReplacedRowsAndNotesLeaveTheFile(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	s := open(t, path)
	for _, value := range [][]byte{[]byte("new"), nil} {
		write(t, s, "table", row("key", "secret row"))
		write(t, s, "table", store.Row{Key: "key", Value: value})
		awaitErased(t, path, "secret row")
	}
	check(t, putNotes(t.Context(), s, ref, "kind", row("key", "secret note")))
	check(t, putNotes(t.Context(), s, ref, "kind", row("key", "new")))
	awaitErased(t, path, "secret note")
}

func TestErasureFollowsOnceAnotherProcessHasRead(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	s := open(t, path)
	save(t, s, ref, "secret")
	reader := connect(t, path)
	check(t, reader.Exec("BEGIN; SELECT * FROM parts"))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_ = s.Delete(ctx, ref) // a slow machine may miss the deadline, and still deletes
	save(t, s, store.Ref{}, "written meanwhile")
	check(t, reader.Exec("COMMIT"))
	awaitErased(t, path, "secret")
}

func TestFileShrinksAfterADeletion(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	s := open(t, path)
	var texts []string
	for i := range 300 {
		texts = append(texts, fmt.Sprint(i, strings.Repeat("x", 10_000)))
	}
	save(t, s, ref, texts...)
	save(t, s, store.Ref{}, "written after it")
	if size := len(onDisk(t, path)); size < 3_000_000 {
		t.Fatalf("the file has only %d bytes", size)
	}
	check(t, s.Delete(t.Context(), ref))
	eventually(t, "the file is small", func() bool { return len(onDisk(t, path)) < 200_000 })
	wantLatest(t, s, store.Ref{}, "written after it")
}

func TestDeletedTextLeavesTheFileAndOtherTextStays(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	s := open(t, path)
	var writers sync.WaitGroup
	kept := make([][]string, 4)
	for i := range kept {
		writers.Go(func() {
			ref := store.Ref{Conversation: fmt.Sprint(i)}
			for turn := range 60 {
				kept[i] = append(kept[i], strings.Repeat(fmt.Sprint("kept ", turn), 10*turn))
				saveErr := s.Save(t.Context(), ref, snapshot(kept[i]...))
				if _, err := s.Latest(t.Context(), ref); err != nil || saveErr != nil {
					t.Errorf("during a deletion, Save gave %v and Latest %v", saveErr, err)
				}
			}
		})
	}
	for round := range 10 {
		secret := fmt.Sprintf("secret-%d-", round)
		ref := store.Ref{Conversation: secret}
		var texts []string
		for _, repeats := range []int{1, 10, 10_000, 100} {
			texts = append(texts, strings.Repeat(secret, repeats))
			save(t, s, ref, texts...)
		}
		check(t, putNotes(t.Context(), s, ref, "kind", row(secret, secret)))
		write(t, s, secret, row(secret, secret))
		if !bytes.Contains(onDisk(t, path), []byte(secret)) {
			t.Fatal("the text never reached the file")
		}
		check(t, s.Delete(t.Context(), ref))
		check(t, s.Drop(t.Context(), secret))
		awaitErased(t, path, secret)
	}
	writers.Wait()
	write(t, s, "table", row("key", "secret row"), row("other", "kept"))
	write(t, s, "table", store.Row{Key: "key"})
	check(t, s.Close())
	awaitErased(t, path, "secret row")

	s = storetest.Open(t, path, cache.Options{ReadOnly: true})
	for i, texts := range kept {
		wantLatest(t, s, store.Ref{Conversation: fmt.Sprint(i)}, texts...)
	}
}

func TestExpiredTextLeavesTheFile(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	s := storetest.Open(t, path, cache.Options{Retention: 50 * time.Millisecond, NoSync: true})
	write(t, s, "table", row("key", "lasting"))
	for i := range 100 {
		save(t, s, store.Ref{Conversation: fmt.Sprint(i)}, strings.Repeat("fleeting", 1000))
	}
	awaitErased(t, path, "fleeting")
	wantSince(t, s, "table", store.Version{}, "reset:key=lasting")
}
