package sqlite

import (
	"encoding/binary"
	"errors"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// secure_delete has a gap: when SQLite rearranges a page, old copies of its rows
// stay in the unused middle, and outlive the rows' deletion. So pages reach the
// file through a layer that blanks that middle, as www.sqlite.org/fileformat.html
// lays it out.
const (
	blankingName = "blanking"

	tableLeaf  = 0x0d // no other kind of page begins so in a file of under MaxPages
	leafHeader = 8

	// MaxPages is the most that a file may have: 200 GB of the smallest that winnow uses.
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
	holdsPages bool // it is not a log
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
		return n, sqlite3.FULL // or SQLite would only speak of an I/O error
	}
	return n, err
}

func (f *blankingFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }

func (f *blankingFile) HasMoved() (bool, error) { return vfsutil.WrapHasMoved(f.File) }
