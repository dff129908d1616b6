package contract

import (
	"bytes"
	"fmt"
	"strings"

	"winnow/internal/base/charset"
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
func (d *Data) decode(content []byte) (string, error) {
	for _, format := range otherFormats {
		if bytes.HasPrefix(content, []byte(format.magic)) {
			return "", fmt.Errorf("it is %s; save it as CSV or JSON", format.name)
		}
	}
	text, err := charset.Decode(content, d.options.Encoding)
	text = strings.TrimRight(strings.TrimLeft(text, "\ufeff"), "\x1a") // a doubled mark, and DOS's end of file
	return unfenced(lineEnds.Replace(text)), err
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
