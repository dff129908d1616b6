// Package boltfile reads the pages of a bbolt file, for two things that bbolt
// does not offer: its list of free pages, and a check that survives any damage.
// bbolt trusts its pages, and one wrong byte can make it loop until memory runs
// out, or reuse a page that holds data.
package boltfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// ErrDamaged means that a page is not what the pages leading to it say.
var ErrDamaged = errors.New("damaged page")

// The layout of version 2 of bbolt's format.
const (
	headerSize  = 16 // id, kind, count, further pages
	elementSize = 16
	bucketSize  = 16 // root page, sequence

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	holdsBucket  = 0x01 // a leaf element's flag

	countIsInList = 0xFFFF // the count is then a freelist's first element
	notListed     = math.MaxUint64
)

var native = binary.NativeEndian

// A Commit is one state of a file. It is valid while a transaction holds it.
type Commit struct {
	file                  io.ReaderAt
	pageSize              uint64
	root, freelist, pages uint64
}

// Open reads the meta page of the transaction with the given id, which bbolt has
// found sound.
func Open(file io.ReaderAt, pageSize, transaction int) (*Commit, error) {
	var meta [headerSize + 48]byte
	if _, err := file.ReadAt(meta[:], int64(transaction%2*pageSize)); err != nil {
		return nil, err
	}
	field := func(offset int) uint64 { return native.Uint64(meta[headerSize+offset:]) }
	return &Commit{file: file, pageSize: uint64(pageSize), root: field(16), freelist: field(32), pages: field(40)}, nil
}

// A page is its header and all that follows, further pages included.
type page []byte

func (p page) kind() uint16 { return native.Uint16(p[8:]) }
func (p page) count() int   { return int(native.Uint16(p[10:])) }

func damaged(id uint64) error { return fmt.Errorf("%w %d", ErrDamaged, id) }

func (c *Commit) read(id uint64) (page, error) {
	if id < 2 || id >= c.pages {
		return nil, damaged(id)
	}
	first := make(page, c.pageSize)
	if _, err := c.file.ReadAt(first, int64(id*c.pageSize)); err != nil {
		return nil, err
	}
	further := uint64(native.Uint32(first[12:]))
	if native.Uint64(first) != id || id+further >= c.pages {
		return nil, damaged(id)
	}
	whole := slices.Concat(first, make(page, further*c.pageSize))
	_, err := c.file.ReadAt(whole[c.pageSize:], int64((id+1)*c.pageSize))
	return whole, err
}

// ListsFreePages reports whether the commit wrote its list of free pages.
func (c *Commit) ListsFreePages() bool { return c.freelist != notListed }

// FreePages returns the ids of the pages that the commit lists as free.
func (c *Commit) FreePages() ([]uint64, error) {
	p, err := c.read(c.freelist)
	if err != nil {
		return nil, err
	}
	count, list := uint64(p.count()), p[headerSize:]
	if count == countIsInList {
		count, list = native.Uint64(list), list[8:]
	}
	if p.kind() != freelistPage || count > uint64(len(list)/8) {
		return nil, damaged(c.freelist)
	}
	ids := make([]uint64, count)
	_, err = binary.Decode(list, native, ids)
	return ids, err
}
