package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"
)

const pageSize = 4096

// churned writes and deletes at random, and calls visit after every commit with
// the pages that bbolt calls free. It returns the file and its last commit.
func churned(t testing.TB, commits int, visit func(*Commit, []uint64)) (file []byte, transaction int) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "file")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true, PageSize: pageSize, FreelistType: bbolt.FreelistMapType})
	must(err)
	defer db.Close()
	random := rand.New(rand.NewPCG(1, 2))
	for range commits {
		must(db.Update(func(tx *bbolt.Tx) error {
			outer, err := tx.CreateBucketIfNotExists([]byte("outer"))
			must(err)
			for range 40 {
				bucket, err := outer.CreateBucketIfNotExists([]byte{byte(random.IntN(1 + random.IntN(6)))})
				must(err)
				if key := fmt.Append(nil, random.IntN(100)); random.IntN(2) == 0 {
					must(bucket.Delete(key))
				} else {
					must(bucket.Put(key, make([]byte, random.IntN(1<<random.IntN(14)))))
				}
			}
			return nil
		}))
		file, err = os.ReadFile(path)
		must(err)
		must(db.View(func(tx *bbolt.Tx) error {
			transaction = tx.ID()
			var free []uint64
			for id := range int(tx.Size() / pageSize) {
				if info, _ := tx.Page(id); info.Type == "free" {
					free = append(free, uint64(id))
				}
			}
			commit, err := Open(bytes.NewReader(file), pageSize, transaction)
			visit(commit, free)
			return err
		}))
	}
	return file, transaction
}

func TestSoundFilesPassAndTheirFreePagesAreBbolts(t *testing.T) {
	churned(t, 150, func(commit *Commit, want []uint64) {
		if err := commit.Check(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got, err := commit.FreePages(); err != nil || !slices.Equal(got, want) {
			t.Fatalf("FreePages = %v (%v), want %v", got, err, want)
		}
	})
}

func TestDamageThatBboltWouldNotSurviveIsFound(t *testing.T) {
	var commit *Commit
	file, _ := churned(t, 10, func(last *Commit, _ []uint64) { commit = last })
	root, list := commit.root*pageSize, commit.freelist*pageSize
	e, _ := page(file[root:]).element(0)
	bucket := root + uint64(bytes.Index(file[root:], e.key)+len(e.key))
	for name, spoil := range map[string]func([]byte){
		"a page in use is listed as free": func(f []byte) { native.PutUint64(f[list+headerSize:], commit.root) },
		"a bucket holds itself":           func(f []byte) { native.PutUint64(f[bucket:], commit.root) },
		"a page of no known kind":         func(f []byte) { f[root+8] = 0x40 },
		"a value of gigabytes":            func(f []byte) { native.PutUint32(f[root+headerSize+12:], 1<<31) },
	} {
		spoiled := bytes.Clone(file)
		spoil(spoiled)
		commit.file = bytes.NewReader(spoiled)
		if err := commit.Check(t.Context()); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: Check gave %v", name, err)
		}
	}
}

func FuzzBboltCanReadWhatPasses(f *testing.F) {
	file, transaction := churned(f, 5, func(*Commit, []uint64) {})
	f.Add(uint16(3), uint16(8), byte(1))
	f.Add(uint16(9), uint16(4000), byte(1))
	f.Fuzz(func(t *testing.T, id, offset uint16, value byte) {
		spoiled := bytes.Clone(file)
		commit, err := Open(bytes.NewReader(spoiled), pageSize, transaction)
		if err != nil {
			t.Fatal(err)
		}
		spoiled[(2+uint64(id)%(commit.pages-2))*pageSize+uint64(offset%pageSize)] = value
		if err := commit.Check(t.Context()); err != nil {
			if !errors.Is(err, ErrDamaged) {
				t.Error(err)
			}
			return
		}
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, spoiled, 0o600); err != nil {
			t.Fatal(err)
		}
		db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true})
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		_ = db.View(func(tx *bbolt.Tx) error {
			tx.Inspect() // it visits every bucket, and panics on what it cannot read
			return nil
		})
	})
}
