package transcript

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"winnow/internal/base/charset"
)

var extensions = []string{".json", ".jsonl", ".ndjson"}

// IsFileName reports whether a file of this name is read when its folder is.
func IsFileName(path string) bool {
	return slices.Contains(extensions, filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")))
}

// addPath adds a file, a pipe, or a folder's files in order of name.
func (s *Set) addPath(path string) error {
	if path == "-" {
		return s.addPipe("standard input", cmp.Or[io.Reader](s.source.Stdin, os.Stdin))
	}
	opened, err := os.Open(path)
	if err != nil {
		return cannotRead(path, err)
	}
	defer opened.Close()
	info, err := opened.Stat()
	switch {
	case err != nil:
		return cannotRead(path, err)
	case info.IsDir():
		return s.addFolder(path)
	case !info.Mode().IsRegular():
		return s.addPipe(path, opened)
	}
	// A live log may grow, so each pass reads what the file holds now.
	s.inputs = append(s.inputs, func(yield func(record) bool) {
		content, err := os.Open(path)
		if err != nil {
			yield(record{Place: Place{File: path}, err: errors.Unwrap(err)})
			return
		}
		defer content.Close()
		s.read(path, io.LimitReader(content, info.Size()), yield)
	})
	return nil
}

func (s *Set) addFolder(folder string) error {
	before := len(s.inputs)
	// The separator makes the walk follow a folder that is itself a link.
	root := folder + string(filepath.Separator)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return cannotRead(path, err)
		}
		hidden := path != root && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || !IsFileName(path) {
			return nil
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil
		}
		return s.addPath(path)
	})
	if err == nil && len(s.inputs) == before {
		return fmt.Errorf("%s holds no %s file, gzipped or not", folder, strings.Join(extensions, ", "))
	}
	return err
}

// addPipe keeps a copy, as a pipe can be read only once.
func (s *Set) addPipe(name string, pipe io.Reader) error {
	copied, err := os.CreateTemp("", "winnow-transcript-")
	if err != nil {
		return fmt.Errorf("copying %s: %w", name, err)
	}
	// Where an open file can be removed, even a killed process leaves no copy.
	_ = os.Remove(copied.Name())
	s.copies = append(s.copies, copied)
	size, err := io.Copy(copied, pipe)
	if err != nil {
		return fmt.Errorf("copying %s: %w", name, err)
	}
	s.inputs = append(s.inputs, func(yield func(record) bool) { s.read(name, io.NewSectionReader(copied, 0, size), yield) })
	return nil
}

func cannotRead(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w", path, cmp.Or(errors.Unwrap(err), err))
}

// read yields a file's records. It knows gzip by content and not by name.
func (s *Set) read(name string, file io.Reader, yield func(record) bool) {
	buffered := bufio.NewReader(file)
	file = buffered
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" {
		inflated, err := gzip.NewReader(buffered)
		file = gzipReader{inflated, err}
	}
	text, _ := charset.NewReader(file, s.source.Encoding) // Open has checked the name
	split(name, text, yield)
}

// A gzipReader says that its errors come from gzip.
type gzipReader struct {
	inflated  io.Reader
	badHeader error
}

func (g gzipReader) Read(p []byte) (n int, err error) {
	err = g.badHeader
	if err == nil {
		n, err = g.inflated.Read(p)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the gzip data is cut short")
	case err != nil && !errors.Is(err, io.EOF):
		err = fmt.Errorf("the gzip data is damaged: %w", err)
	}
	return n, err
}
