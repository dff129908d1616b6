package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"winnow/proxy/endpoint"
)

// usualWindow is the largest window that RFC 9659 allows for zstd in HTTP. In this file,
// a window is the decoder's buffer of recent output, and not a model's context window.
const usualWindow = 8 << 20

var errUnknownEncoding = errors.New("unknown Content-Encoding")

func contentEncoding(header http.Header) string {
	return strings.ToLower(strings.TrimSpace(header.Get("Content-Encoding")))
}

func isPlain(header http.Header) bool {
	return contentEncoding(header) == "" || contentEncoding(header) == "identity"
}

// windowOf returns how much memory the decoder needs for a body, not counting the
// decoded text.
func windowOf(header http.Header, body []byte) uint64 {
	if contentEncoding(header) != "zstd" {
		return 0
	}
	var frame zstd.Header
	_ = frame.Decode(body) // the decoder will report what is wrong
	if frame.SingleSegment {
		return max(frame.FrameContentSize, usualWindow)
	}
	return max(frame.WindowSize, usualWindow)
}

// decode undoes a body's Content-Encoding. Closing the result leaves body open.
func decode(header http.Header, body io.Reader, window uint64) (io.ReadCloser, error) {
	switch contentEncoding(header) {
	case "", "identity":
		return io.NopCloser(body), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	case "zstd":
		decoder, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, fmt.Errorf("%w %q", errUnknownEncoding, header.Get("Content-Encoding"))
}

// readWhole reads a decoded reply that is not streamed.
func readWhole(body io.Reader) ([]byte, error) {
	var data bytes.Buffer
	if _, err := data.ReadFrom(io.LimitReader(body, endpoint.MaxEvent+1)); err != nil {
		return nil, err
	}
	if data.Len() > endpoint.MaxEvent {
		return nil, errors.New("it is larger than 64 MiB")
	}
	return data.Bytes(), nil
}

// acceptReadable narrows Accept-Encoding to what winnow can read. It asks for streams
// uncompressed, because winnow could not add an error event to a compressed stream.
func acceptReadable(header http.Header, stream bool) {
	accepted := header.Get("Accept-Encoding")
	switch {
	case accepted == "":
	case !stream && strings.Contains(accepted, "gzip") && !strings.Contains(accepted, "gzip;"):
		header.Set("Accept-Encoding", "gzip")
	default:
		header.Set("Accept-Encoding", "identity")
	}
}
