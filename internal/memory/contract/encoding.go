package contract

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var otherFormats = []struct{ magic, name string }{
	{"PK\x03\x04", "a spreadsheet or a zip archive"},
	{"\xd0\xcf\x11\xe0", "a spreadsheet"},
	{"\x1f\x8b", "compressed with gzip"},
	{"PAR1\x15", "a Parquet file"},
	{"%PDF-", "a PDF"},
	{"<?xml", "XML"},
	{"<!DOCTYPE", "a web page"},
	{"<!doctype", "a web page"},
	{"<html", "a web page"},
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// decode returns the file as UTF-8 whose lines end in \n.
func (d *Data) decode(file File) (string, error) {
	content := file.Content
	for _, format := range otherFormats {
		if bytes.HasPrefix(content, []byte(format.magic)) {
			return "", fmt.Errorf("it is %s; save it as CSV or JSON", format.name)
		}
	}
	source := wideEncoding(content)
	switch {
	case d.options.Encoding != "":
		var err error
		if source, err = htmlindex.Get(d.options.Encoding); err != nil {
			return "", fmt.Errorf("the option encoding is %q, which is not a known one such as utf-8 or shift_jis", d.options.Encoding)
		}
	case source == nil && !utf8.Valid(content):
		source = charmap.Windows1252
		d.notes.add("%s: not UTF-8, so read as windows-1252; the option encoding names another", file.Name)
	}
	if source != nil {
		var err error
		if content, err = source.NewDecoder().Bytes(content); err != nil {
			return "", fmt.Errorf("decoding it: %w", err)
		}
	}
	text := strings.TrimRight(strings.TrimLeft(string(content), "\ufeff"), "\x00\x1a")
	if strings.Contains(text, "\x00") {
		return "", errors.New("it is not text; save it as CSV or JSON, or set the option encoding")
	}
	return unfenced(lineEnds.Replace(text)), nil
}

// unfenced removes the code fence around data that was copied from a chat, and
// keeps the lines where they were.
func unfenced(text string) string {
	opening, rest, _ := strings.Cut(text, "\n")
	if inner, closed := strings.CutSuffix(strings.TrimRight(rest, " \n"), "```"); closed && strings.HasPrefix(opening, "```") {
		return "\n" + inner
	}
	return text
}

// wideEncoding recognises UTF-16 and UTF-32 by their mark or their zero bytes.
func wideEncoding(content []byte) encoding.Encoding {
	has := func(mark string) bool { return bytes.HasPrefix(content, []byte(mark)) }
	unmarked := func(zero int) bool {
		return len(content) >= 4 && content[zero] == 0 && content[zero+2] == 0 && content[1-zero] != 0
	}
	switch {
	case has("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case has("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case has("\xff\xfe"), unmarked(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case has("\xfe\xff"), unmarked(0):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}
