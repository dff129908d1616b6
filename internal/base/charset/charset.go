// Package charset turns the bytes of users' files into UTF-8. It guesses
// nothing: a file is in the encoding that its byte-order mark or the user names,
// or else in UTF-8.
package charset

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader decodes a file, less its byte-order mark. The name of its encoding
// may be empty. Bytes that are not UTF-8 pass as they are, for [Check] to find.
func NewReader(file io.Reader, name string) (io.Reader, error) {
	var unmarked transform.Transformer = transform.Nop
	if name != "" {
		named, err := htmlindex.Get(name)
		if err != nil {
			return nil, fmt.Errorf("the encoding %q is not a known one, such as windows-1252, shift_jis or utf-16le", name)
		}
		if named != unicode.UTF8 { // whose decoder would hide bad bytes
			unmarked = named.NewDecoder()
		}
	}
	return transform.NewReader(file, unicode.BOMOverride(unmarked)), nil
}

// Check returns an error that says what to do if text, which begins on the given
// line of its file, is not UTF-8 text.
func Check(text []byte, line int) error {
	for row := range bytes.Lines(text) {
		if bytes.IndexByte(row, 0) >= 0 {
			return fmt.Errorf("line %d has a zero byte, so this is not UTF-8 text; save it as UTF-8, or name its encoding, as in --encoding utf-16le", line)
		}
		if !utf8.Valid(row) {
			return fmt.Errorf("line %d is not UTF-8; save the file as UTF-8, or name its encoding, as in --encoding windows-1252", line)
		}
		line++
	}
	return nil
}

// Decode returns a whole file as checked text.
func Decode(content []byte, name string) (string, error) {
	reader, err := NewReader(bytes.NewReader(content), name)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		return "", err
	}
	return string(text), Check(text, 1)
}
