package endpoint_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"winnow/internal/testkit/provider"
	"winnow/internal/wire"
	"winnow/proxy/endpoint"
)

func FuzzFramesKeepEveryByteOrFail(f *testing.F) {
	f.Add(provider.Bedrock{}.Render(provider.Reply{Text: "Hi"}, "r", true), "{}", uint8(7))
	f.Add(provider.ExceptionFrame("throttlingException", "No."), `{"bytes":"e30="}`, uint8(0))
	f.Add(provider.Frame("", ":message-type", "error", ":error-code", "a"), "", uint8(200))
	f.Fuzz(func(t *testing.T, tail []byte, payload string, size uint8) {
		// The checksums would keep a fuzzer from the payload, so one frame has true ones.
		stream := append(provider.Frame(payload, ":event-type", "chunk", ":message-type", "event"), tail...)
		whole, _, _ := readAll(endpoint.Frames{}, stream, len(stream))
		cut, raw, err := readAll(endpoint.Frames{}, stream, int(size)+1)
		if !slices.Equal(whole, cut) || !bytes.HasPrefix(stream, raw) || errors.Is(err, io.EOF) != bytes.Equal(raw, stream) {
			t.Fatalf("whole %q, cut %q, %d of %d bytes, %v", whole, cut, len(raw), len(stream), err)
		}
		if len(tail) > 0 {
			framed := endpoint.Frames{}.Append(nil, wire.Event{Kind: wire.Ordinary, Data: tail}, 0)
			if back, _, _ := readAll(endpoint.Frames{}, framed, int(size)+1); !slices.Equal(back, []string{"|" + string(tail)}) {
				t.Fatalf("%q came back as %q", tail, back)
			}
		}
	})
}
