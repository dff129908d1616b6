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

	"winnow/replay/transcript/agentlog"
)

// maxPipeBytes bounds the copy of a pipe on disk.
const maxPipeBytes = 8 << 30

var extensions = []string{".json", ".jsonl", ".ndjson"}

// IsFileName reports whether a file of this name is read when its folder is.
func IsFileName(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	isDatabase, _ := filepath.Match("opencode*.db", name)
	return isDatabase || slices.Contains(extensions, filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")))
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
	case begins(bufio.NewReader(opened), "SQLite format 3\x00"):
		return s.addDatabase(path)
	}
	s.unnamed[len(s.inputs)] = s.source.Found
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
	s.walk(folder, map[string]bool{})
	for i := before; i < len(s.inputs); i++ {
		s.unnamed[i] = true
	}
	if len(s.inputs) == before && !s.source.Found {
		return fmt.Errorf("%s holds no %s file, gzipped or not", folder, strings.Join(extensions, ", "))
	}
	return nil
}

// walk follows links to folders, and enters each folder once. What it cannot
// read becomes a bad record, so it never fails.
func (s *Set) walk(folder string, walked map[string]bool) {
	// The separator makes the walk follow a folder that is itself a link.
	root, storages := folder+string(filepath.Separator), map[string]bool{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			s.addUnreadable(path, err)
			return nil
		}
		hidden := path != root && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() {
			absolute, _ := filepath.Abs(path)
			resolved, _ := filepath.EvalSymlinks(absolute) // the walk has just found it
			// The folders within opencode's storage are read as one, but exports may lie beside them.
			inStorage := path != root && storages[filepath.Dir(path)]
			if hidden || walked[resolved] || inStorage {
				return fs.SkipDir
			}
			walked[resolved] = true
			if agentlog.IsStorage(path) {
				s.addSessions(filepath.Clean(path), agentlog.OpenStorage(path))
				storages[filepath.Clean(path)] = true
			}
		}
		isLink := entry.Type() == fs.ModeSymlink
		if hidden || !isLink && !IsFileName(path) {
			return nil
		}
		info, err := os.Stat(path)
		switch {
		case isLink && err == nil && info.IsDir():
			s.walk(path, walked)
		case !IsFileName(path), err == nil && !info.Mode().IsRegular():
		default:
			if err := s.addPath(path); err != nil {
				s.addUnreadable(path, err)
			}
		}
		return nil
	})
}

// addUnreadable has a folder's file reported as a bad record, so that the rest is still read.
func (s *Set) addUnreadable(path string, err error) {
	s.inputs = append(s.inputs, func(yield func(record) bool) { yield(record{Place: Place{File: path}, err: errors.Unwrap(err)}) })
}

// addPipe keeps a copy, as a pipe can be read only once.
func (s *Set) addPipe(name string, pipe io.Reader) error {
	copied, err := os.CreateTemp("", "winnow-transcript-")
	if err != nil {
		return fmt.Errorf("copying %s: %w", name, err)
	}
	// Where an open file can be removed, even a killed process leaves no copy.
	_ = os.Remove(copied.Name())
	s.cleanups = append(s.cleanups, func() { _, _ = copied.Close(), os.Remove(copied.Name()) })
	size, err := io.Copy(copied, io.LimitReader(pipe, maxPipeBytes))
	if size == maxPipeBytes {
		err = fmt.Errorf("a pipe may hold %d GiB; name the files in its place", maxPipeBytes>>30)
	}
	if err != nil {
		return fmt.Errorf("copying %s: %w", name, err)
	}
	s.inputs = append(s.inputs, func(yield func(record) bool) { s.read(name, io.NewSectionReader(copied, 0, size), yield) })
	return nil
}

func (s *Set) addDatabase(path string) error {
	sessions, database, err := agentlog.OpenDatabase(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	s.cleanups = append(s.cleanups, func() { _ = database.Close() })
	s.addSessions(path, sessions)
	return nil
}

func (s *Set) addSessions(path string, sessions []agentlog.Stored) {
	for _, stored := range sessions {
		s.inputs = append(s.inputs, func(yield func(record) bool) {
			yieldSessions(Place{File: path + "#" + stored.ID}, stored.Read(), yield)
		})
	}
}

func cannotRead(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w", path, cmp.Or(errors.Unwrap(err), err))
}
