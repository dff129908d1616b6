// Package layers holds only the test that keeps imports pointing down.
package layers

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const module = "winnow/"

// layers lists the layers from the top down. A package may import from its own
// layer and from those below it. Tests may import anything.
//
// A folder includes its subfolders, unless the table names one of those too.
// docs/architecture.md describes the layers.
var layers = []struct {
	name    string
	folders []string
}{
	{"tools", []string{"scripts", "deploy", "internal/layers", "internal/testkit", "scorer/internal/locomo"}},
	{"commands", []string{"cmd"}},
	{"wiring", []string{"internal/app"}},
	{"features", []string{"cache", "replay", "internal/memory", "internal/ops"}},
	{"proxy", []string{"proxy"}},
	{"endpoints", []string{"proxy/endpoint", "proxy/internal/resend"}},
	{"session", []string{"internal/session", "internal/store/steps"}},
	{"formats", []string{"internal/wire"}},
	{"contracts", []string{"internal/store", "internal/turn", "internal/web"}},
	{"decisions", []string{"policy", "scorer", "internal/ops/experiment"}},
	{"history", []string{"internal/history"}},
	// The mock provider is this low so that it checks requests with none of the
	// code that wrote them. The demo runs it too.
	{"settings", []string{"config", "internal/models", "internal/tokens", "internal/testkit/provider"}},
	{"base", []string{"internal/base"}},
}

// layerOf returns the index of a folder's layer, or -1 if it is in none.
func layerOf(folder string) int {
	for ; folder != "."; folder = path.Dir(folder) {
		for i, layer := range layers {
			if slices.Contains(layer.folders, folder) {
				return i
			}
		}
	}
	return -1
}

// faults returns the Go files that are in no layer, and the imports that point
// up. It reads the source, so it also sees files for other operating systems.
func faults(t *testing.T, tree fs.FS) (found []string) {
	t.Helper()
	err := fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && (entry.Name() == "testdata" || entry.Name() == "node_modules" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(file) != ".go":
			return nil
		}
		own := layerOf(path.Dir(file))
		if own < 0 {
			found = append(found, file+" is in no layer")
			return nil
		}
		if strings.HasSuffix(file, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(tree, file)
		if err != nil {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			folder, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if other := layerOf(folder); ours && other >= 0 && other < own {
				found = append(found, fmt.Sprintf("%s (%s) imports %s (%s), which is above it", file, layers[own].name, folder, layers[other].name))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestImportsPointDown(t *testing.T) {
	root := os.DirFS("../..")
	if mod, err := fs.ReadFile(root, "go.mod"); err != nil || strings.Fields(string(mod))[1]+"/" != module {
		t.Fatalf("go.mod does not declare the module %q, so no import would be checked (error: %v)", module, err)
	}
	for _, layer := range layers {
		for _, folder := range layer.folders {
			if _, err := fs.Stat(root, folder); err != nil {
				t.Errorf("the layer %q names a missing folder: %v", layer.name, err)
			}
		}
	}
	for _, fault := range faults(t, root) {
		t.Error(fault)
	}
}

func TestFaultsAreFound(t *testing.T) {
	importing := func(folder string) *fstest.MapFile {
		return &fstest.MapFile{Data: fmt.Appendf(nil, "package p\nimport %q", module+folder)}
	}
	got := faults(t, fstest.MapFS{
		"internal/new/new.go":          importing("config"),
		"policy/down.go":               importing("internal/history/plan"),
		"policy/sideways.go":           importing("scorer"),
		"policy/up_test.go":            importing("proxy"),
		"policy/up_windows.go":         importing("internal/wire/chat"),
		"proxy/endpoint/subfolders.go": importing("proxy/internal/refusal"),
	})
	want := []string{
		"internal/new/new.go is in no layer",
		"policy/up_windows.go (decisions) imports internal/wire/chat (formats), which is above it",
		"proxy/endpoint/subfolders.go (endpoints) imports proxy/internal/refusal (proxy), which is above it",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got faults:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
