package main

import (
	"context"
	"flag"
	"fmt"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"strings"

	"winnow/internal/testkit/child"
)

var source = flag.String("source", ".", "the module whose lines are counted")

// lines counts the product's code. It reads -source, and not the binary.
func (*bench) lines(context.Context, *child.Server) error {
	module := os.DirFS(*source)
	if _, err := fs.Stat(module, "go.mod"); err != nil {
		return fmt.Errorf("-source %s is not the root of the module: %w", *source, err)
	}
	total, err := countLines(module)
	if err == nil {
		fmt.Printf("%-58s %9d\n", "lines of Go, outside tests, scripts and the test kit", total)
	}
	return err
}

// countLines counts the lines of Go that are neither blank nor comments.
func countLines(module fs.FS) (total int, err error) {
	err = fs.WalkDir(module, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == "scripts", path == "internal/testkit", entry.Name() == "testdata", entry.Name() == "node_modules":
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go"), strings.HasSuffix(path, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(module, path)
		total += codeLines(text)
		return err
	})
	return total, err
}

func codeLines(text []byte) int {
	file := token.NewFileSet().AddFile("", -1, len(text))
	var tokens scanner.Scanner
	tokens.Init(file, text, nil, 0) // it skips comments
	withCode := map[int]bool{}
	for at, kind, literal := tokens.Scan(); kind != token.EOF; at, kind, literal = tokens.Scan() {
		if kind == token.SEMICOLON { // the scanner adds them, perhaps after a comment
			continue
		}
		for i, line := range strings.Split(literal, "\n") { // a string may span lines
			if i == 0 || strings.TrimSpace(line) != "" {
				withCode[file.Line(at)+i] = true
			}
		}
	}
	return len(withCode)
}
