package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
)

// decode undoes gzip and UTF-16, which it knows by content and not by name.
func decode(file io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(file)
	start, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !bytes.Equal(start, []byte{0x1f, 0x8b}) {
		return decodeText(buffered), nil
	}
	inflated, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, damagedGzip(err)
	}
	return decodeText(bufio.NewReader(gzipReader{inflated})), nil
}

// decodeText also knows UTF-16 without a mark, as JSON begins with ASCII.
func decodeText(text *bufio.Reader) io.Reader {
	start, _ := text.Peek(2) // an error comes again with the first read
	switch {
	case len(start) < 2:
		return text
	case bytes.Equal(start, []byte{0xff, 0xfe}), start[0] != 0 && start[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(text)
	case bytes.Equal(start, []byte{0xfe, 0xff}), start[0] == 0 && start[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(text)
	default:
		return text
	}
}

// A gzipReader says that its errors come from gzip.
type gzipReader struct{ io.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damagedGzip(err)
	}
	return n, err
}

func damagedGzip(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the gzip data is cut short")
	}
	return fmt.Errorf("the gzip data is damaged: %w", err)
}
