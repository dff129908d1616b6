package cache_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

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
	for path, want := range map[string]os.FileMode{"winnow": 0o700, "winnow/store.db": 0o600} {
		info, err := os.Stat(filepath.Join(folder, path))
		check(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode().Perm(), want)
		}
	}
	wantRefused(t, folder, cache.Options{}, "it is not a file")
}

// bbolt locks with flock, which treats a second handle as it would a second process.
func TestFileInUseIsRefused(t *testing.T) {
	t.Parallel()
	path := storetest.Path(t)
	s := storetest.Open(t, path, cache.Options{})
	wantRefused(t, path, cache.Options{}, "another process is using it")
	save(t, s, ref, "a")
	wantLatest(t, s, ref, "a")
}

// filled returns a closed store's path. Its conversations span many pages.
func filled(t *testing.T) string {
	t.Helper()
	path := storetest.Path(t)
	s := open(t, path)
	for i := range 20 {
		save(t, s, store.Ref{Conversation: fmt.Sprint(i)}, fmt.Sprint("opening ", i, strings.Repeat("x", 3000)))
	}
	check(t, s.Close())
	return path
}

func editBolt(t *testing.T, path string, edit func(*bbolt.Tx) error) {
	t.Helper()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoFreelistSync: true})
	check(t, err)
	check(t, db.Update(edit))
	check(t, db.Close())
}

// overwrite puts junk in place of each page that holds text.
func overwrite(t *testing.T, path, text string) {
	t.Helper()
	data, page := contents(t, path), os.Getpagesize()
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
	page := int64(os.Getpagesize())
	tests := map[string]struct {
		spoil func(t *testing.T, path string)
		want  string
	}{
		"text":             {func(t *testing.T, path string) { check(t, os.WriteFile(path, []byte("my notes\n"), 0o600)) }, damaged},
		"all overwritten":  {func(t *testing.T, path string) { overwrite(t, path, "") }, damaged},
		"root overwritten": {func(t *testing.T, path string) { overwrite(t, path, "counter-index") }, damaged},
		"cut to one page":  {func(t *testing.T, path string) { check(t, os.Truncate(path, page)) }, damaged},
		"cut short":        {func(t *testing.T, path string) { check(t, os.Truncate(path, 8*page)) }, damaged},
		"another program's": {func(t *testing.T, path string) {
			editBolt(t, path, func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte("winnow")) })
		}, damaged},
		"newer format": {func(t *testing.T, path string) {
			editBolt(t, path, func(tx *bbolt.Tx) error { return tx.Bucket([]byte("winnow")).Put([]byte("format"), []byte("2")) })
		}, `it has format "2", and this winnow reads format 1: upgrade winnow`},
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

func TestDamageFoundLaterStopsWritesAndNotReads(t *testing.T) {
	t.Parallel()
	path := filled(t)
	s, log := openLogged(t, path)
	overwrite(t, path, "opening 7")
	before := contents(t, path)
	_, readErr := s.Latest(t.Context(), store.Ref{Conversation: "7"})
	for _, err := range []error{readErr, s.Save(t.Context(), ref, snapshot("a")), s.Delete(t.Context(), ref)} {
		if err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("a call on a damaged file gave %v", err)
		}
	}
	intact := "opening 8" + strings.Repeat("x", 3000)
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
	check(t, os.Truncate(path, 2*int64(os.Getpagesize())))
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

func awaitErased(t *testing.T, path, text string) {
	t.Helper()
	eventually(t, text+" has left the file", func() bool { return !bytes.Contains(contents(t, path), []byte(text)) })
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
		check(t, s.PutNote(t.Context(), ref, "kind", row(secret, secret)))
		write(t, s, secret, row(secret, secret))
		if !bytes.Contains(contents(t, path), []byte(secret)) {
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

	editBolt(t, path, func(tx *bbolt.Tx) error { return <-tx.Check() })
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
	check(t, s.Add(t.Context(), time.Millisecond, store.Increment{Field: "fleeting", By: 1}))
	awaitErased(t, path, "fleeting")
	wantSince(t, s, "table", store.Version{}, "reset:key=lasting")
}
