package workspace

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"winnow/internal/memory/secret"
	"winnow/internal/web/apierror"
)

const maxLabel = 512

// Prose is text of any number of lines.
type Prose string

// The YAML library writes some blocks that it reads back changed, or not at all.
var unsafeAsBlock = regexp.MustCompile(`^\s|\n\n$|[\r\x{85}\x{2028}\x{2029}\x{feff}]`)

// MarshalYAML keeps the text readable where that is also exact.
func (p Prose) MarshalYAML() (any, error) {
	if unsafeAsBlock.MatchString(string(p)) || p == "<<" {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: string(p)}, nil
	}
	return string(p), nil
}

// checkText is the gate through which everything that a caller wrote passes.
func checkText(what, text string, limit int) error {
	switch {
	case len(text) > limit:
		return invalid("%s has %d bytes, and the limit is %d", what, len(text), limit)
	case !utf8.ValidString(text):
		return invalid("%s is not UTF-8", what)
	}
	for i, line := range strings.Split(text, "\n") {
		kind, found := secret.Find(line)
		if !found {
			continue
		}
		if line != text {
			what = fmt.Sprintf("line %d of %s", i+1, what)
		}
		return apierror.New(http.StatusBadRequest, "secret_refused",
			"%s holds what looks like a secret (%s); name the connection or the environment variable instead", what, kind)
	}
	return nil
}

// checkLabel is for an optional text of one short line.
func checkLabel(what, label string) error {
	if strings.ContainsFunc(label, unicode.IsControl) {
		return invalid("%s must be one line without control characters", what)
	}
	return checkText(what, label, maxLabel)
}

// checkKey is for a name that is stored.
func checkKey(what, key string) error {
	if err := checkName(what, key); err != nil {
		return err
	}
	return checkText(what, key, maxLabel)
}

// isHidden matches what a model would read, or a terminal obey, and the person
// who confirms a rule would not see.
func isHidden(r rune) bool {
	const firstTag, lastTag = 0xe0000, 0xe007f
	return unicode.IsControl(r) && !strings.ContainsRune("\n\r\t", r) ||
		r >= firstTag && r <= lastTag || r == '\u202d' || r == '\u202e'
}
