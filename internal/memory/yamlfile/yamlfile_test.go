package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestCostlyFilesAreRefused(t *testing.T) {
	aliases := "a0: &a0 [x,x,x,x,x,x,x,x]\n"
	for i := range 12 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
	}
	many := strings.Repeat("a,", maxValues)
	for _, tt := range []struct{ file, want string }{
		{strings.Repeat("a: 1\n", 8000), `line 2: the key "a" is already on line 1`},
		{aliases, "too many values"},
		{"a: &a [*a]", "nested"},
		{"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 1100) + "]", "aliases"},
		{"[" + many + "]", "too many values"},
		{"a: [\"\nb: |\n  \"," + many + "]", "too many values"},
	} {
		var into map[string]any
		if err := Decode([]byte(tt.file), &into); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.40q gave %v, want %q", tt.file, err, tt.want)
		}
	}
}

func TestALongTextIsOneValue(t *testing.T) {
	text := strings.Repeat("a,", 1000)
	file := "format: 1\nrules:\n  - key: don't\n    text: |-\n      " + text + "\n\n      " + text + "\n    a: '" + text + "'''\n    b: \"" + text + "\"\n"
	if got := mostValues([]byte(file)); got > 20 {
		t.Errorf("counted %d values", got)
	}
}

func FuzzTheCountIsNoUnderestimate(f *testing.F) {
	for _, seed := range []string{"a: [\"\nb: |\n  \",a,a,a]", "- a: |\n   x\n  b: [c,d]", "a: |\n x\rb: [c,c,c]", "a: 'x''\nb: |\n '\nc: {d,e}", "? a\n? b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		var root yaml.Node
		if yaml.Unmarshal(file, &root) != nil {
			return
		}
		var count func(*yaml.Node) int
		count = func(node *yaml.Node) (total int) {
			for _, child := range node.Content {
				total += 1 + count(child)
			}
			return total
		}
		// Mappings and lists themselves are not always counted.
		if got, bound := count(&root), mostValues(file); got > 2*bound+2 {
			t.Errorf("%d values, and a bound of %d", got, bound)
		}
	})
}
