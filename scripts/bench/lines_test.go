package main

import (
	"testing"
	"testing/fstest"
)

func TestOnlyTheProductsCodeIsCounted(t *testing.T) {
	file := &fstest.MapFile{Data: []byte("// A comment.\npackage a // and another\n\n/* Two\nlines. */\nvar b = `one\n\n// no comment\n`\n")}
	module := fstest.MapFS{"a/a.go": file, "a/a_test.go": file, "a/a.md": file, "scripts/a.go": file, "internal/testkit/a.go": file}
	if got, err := countLines(module); got != 4 || err != nil {
		t.Errorf("countLines = %d, %v; want 4", got, err)
	}
}
