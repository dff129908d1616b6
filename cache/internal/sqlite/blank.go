package sqlite

import (
	"encoding/binary"
	"errors"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// SQLite's secure_delete misses one case. When SQLite rearranges a page, old copies of
// the page's rows stay in the unused space in the middle of the page, even after the
// rows are deleted. This package therefore adds a layer between SQLite and the disk.
// The layer fills that unused space with zeros whenever a page is written. The layer
// changes only the leaf pages of tables, which hold the rows, and only in the database
// file itself. The layout of a page is described at www.sqlite.org/fileformat.html.
const (
	blankingName = "blanking"

	// tableLeaf is the first byte of a table's leaf page.
	tableLeaf  = 0x0d
	leafHeader = 8

	// MaxPages is the most pages that a file may have, which is about 400 GB in pages
	// of 2 KiB. The limit is needed because [blankingFile] recognises a leaf page by
	// its first byte. Overflow pages and pages of the free list begin with a 32-bit
	// page number. Below this limit, the first byte of that number is never tableLeaf,
	// so such a page cannot be mistaken for a leaf.
	MaxPages = 200_000_000
)

func init() { vfs.Register(blankingName, blankingVFS{vfs.Find("")}) }

type blankingVFS struct{ vfs.VFS }

func (v blankingVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := vfsutil.WrapOpenFilename(v.VFS, name, flags)
	if err != nil {
		return file, opened, err
	}
	return &blankingFile{File: file, holdsPages: flags&vfs.OPEN_MAIN_DB != 0}, opened, nil
}

type blankingFile struct {
	vfs.File
	// holdsPages is set for the database file, and not for the write-ahead log.
	holdsPages bool
	page       []byte
}

func (f *blankingFile) WriteAt(page []byte, offset int64) (int, error) {
	if f.holdsPages && len(page) > leafHeader && page[0] == tableLeaf {
		rows, firstRow := int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
		if unused := leafHeader + 2*rows; unused < firstRow && firstRow <= len(page) {
			f.page = append(f.page[:0], page...)
			page = f.page
			clear(page[unused:firstRow])
		}
	}
	n, err := f.File.WriteAt(page, offset)
	if errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		// Report a full disk. SQLite would otherwise report only a general I/O error.
		return n, sqlite3.FULL
	}
	return n, err
}

func (f *blankingFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }

func (f *blankingFile) HasMoved() (bool, error) { return vfsutil.WrapHasMoved(f.File) }
