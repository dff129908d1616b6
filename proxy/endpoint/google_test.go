package endpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"
)

// The framing must agree with a JSON parser on every array of objects, however it arrives.
func FuzzJSONArray(f *testing.F) {
	for _, seed := range []string{`[]`, "[{\"a\":\"}\\\"{\\\\\"}\n,\r\n{\"b\":[{}]}\n]\n", `[{"a":1},{"b"`, `[{}]x`, `{"error":{}}`, `[1]`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var raw []byte
		var got []json.RawMessage
		next := jsonArray{}.Events(iotest.OneByteReader(bytes.NewReader(stream)))
		event, err := next()
		for ; err == nil; event, err = next() {
			if raw = append(raw, event.Raw...); event.Data != nil {
				got = append(got, bytes.Clone(event.Data))
			}
		}
		whole := errors.Is(err, io.EOF)
		if !bytes.HasPrefix(stream, raw) || whole && (len(raw) < len(stream) || !bytes.HasSuffix(bytes.TrimSpace(raw), []byte("]"))) {
			t.Fatalf("read %q, and then %v", raw, err)
		}
		var want []json.RawMessage
		if json.Unmarshal(stream, &want) != nil || want == nil || slices.ContainsFunc(want, func(element json.RawMessage) bool { return element[0] != '{' }) {
			return
		}
		if !whole || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("read %q, and then %v", got, err)
		}
	})
}
