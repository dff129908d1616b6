package cache

import (
	"sync"

	"github.com/klauspost/compress/zstd"

	"winnow/cache/internal/chain"
	"winnow/cache/internal/sqlite"
)

// The file compresses messages and steps. Without that, a history would take up to
// four times its size: a message that loses its cache marker is stored again, and each
// turn adds a record. A compressed part has packedName in its column "name".
const (
	packedName = "zstd"
	// minPacked is the size of the smallest value that is worth compressing.
	minPacked = 200
	// A change with more than maxPackedParts parts is a whole history at once, and is
	// not compressed. Compressing it would delay the reply, and it has few of the copies
	// and records that make a file large.
	maxPackedParts = 32
)

// The errors are ignored, because the constructors fail only on an invalid option.
var (
	packer = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<17))
		return encoder
	})
	unpacker = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30))
		return decoder
	})
)

// pack returns a part's value and name as the file keeps them.
func pack(p part, name []byte) (storedValue, storedName []byte) {
	if p.kind == linkPart || p.kind == notePart || len(p.value) < minPacked {
		return p.value, name
	}
	if packed := packer().EncodeAll(p.value, make([]byte, 0, len(p.value))); len(packed) < len(p.value)*7/8 {
		return packed, []byte(packedName)
	}
	return p.value, name
}

// unpack returns the value of a row whose first columns are a part's value and name.
func unpack(row sqlite.Row, kind partKind) ([]byte, error) {
	value := row.Bytes(0)
	if kind == notePart || row.Text(1) != packedName {
		return value, nil
	}
	value, err := unpacker().DecodeAll(value, nil)
	if err != nil {
		return nil, chain.ErrBroken
	}
	return value, nil
}
