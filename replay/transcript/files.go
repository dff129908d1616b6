package transcript

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// stdinPath stands for standard input.
const stdinPath = "-"

var extensions = []string{".json", ".jsonl", ".ndjson"}

// IsFileName reports whether a file of this name is read when its folder is.
func IsFileName(path string) bool {
	return slices.Contains(extensions, filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")))
}

// A file can be read many times, and gives the same bytes each time.
type file struct {
	name string
	size int64    // when it was found: a live log may grow
	copy *os.File // of a pipe, which can be read only once
}

// findFiles expands folders, in order of name. The caller closes the files,
// even beside an error.
func findFiles(paths []string, stdin io.Reader) ([]file, error) {
	var files []file
	for _, path := range paths {
		found, err := filesAt(path, stdin)
		files = append(files, found...)
		if err != nil {
			return files, err
		}
	}
	return files, nil
}

func filesAt(path string, stdin io.Reader) ([]file, error) {
	if path == stdinPath {
		if stdin == nil {
			stdin = os.Stdin
		}
		return spool("standard input", stdin)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, cannotRead(path, err)
	case info.IsDir():
		return filesUnder(path)
	case info.Mode().IsRegular():
		return []file{{name: path, size: info.Size()}}, nil
	}
	pipe, err := os.Open(path)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	defer pipe.Close()
	return spool(path, pipe)
}

func filesUnder(folder string) ([]file, error) {
	var files []file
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
		if hidden || entry.IsDir() || !IsFileName(path) {
			return nil
		}
		info, err := os.Stat(path)
		if err != nil {
			return cannotRead(path, err)
		}
		if info.Mode().IsRegular() {
			files = append(files, file{name: path, size: info.Size()})
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no %s file, gzipped or not", folder, strings.Join(extensions, ", "))
	}
	return files, err
}

func spool(name string, pipe io.Reader) ([]file, error) {
	temporary, err := os.CreateTemp("", "winnow-transcript-")
	if err != nil {
		return nil, fmt.Errorf("copying %s: %w", name, err)
	}
	// Where an open file can be removed, even a killed process leaves no copy.
	_ = os.Remove(temporary.Name())
	size, err := io.Copy(temporary, pipe)
	if err != nil {
		err = fmt.Errorf("copying %s: %w", name, err)
	}
	return []file{{name: name, size: size, copy: temporary}}, err
}

func cannotRead(path string, err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

func (f file) records(_ context.Context, yield func(record) bool) bool {
	content := f.copy
	if content == nil {
		opened, err := os.Open(f.name)
		if err != nil {
			return yield(record{Place: Place{File: f.name}, err: errors.Unwrap(err)})
		}
		defer opened.Close()
		content = opened
	}
	text, err := decode(io.NewSectionReader(content, 0, f.size))
	if err != nil {
		return yield(record{Place: Place{f.name, 1}, err: err})
	}
	values := newSplitter(text, isRecord)
	for {
		value, line, err := values.next()
		if errors.Is(err, io.EOF) {
			return true
		}
		if !yield(record{Place: Place{f.name, line}, value: value, err: err}) {
			return false
		}
	}
}

func (f file) close() {
	if f.copy != nil {
		_ = f.copy.Close()
		_ = os.Remove(f.copy.Name())
	}
}
