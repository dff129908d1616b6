package cache

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"winnow/cache/internal/chain"
	"winnow/cache/internal/sqlite"
	"winnow/internal/history"
)

// The file packs messages and steps. Without that, a history would take up to four
// times its size: a message that loses its cache marker is stored again, and each turn
// adds a record. A packed part's column "name" says how it is packed.
const (
	compressedName = "zstd"
	// A variant is a message that shares a long stretch with another, its base. Its
	// value is the base's key, the stretch's start and length there in 32 bits each, the
	// bytes before the stretch as a field, and the bytes after it.
	variantName = "variant"
	// maxDepth is the most variants on the way to a message that is stored whole.
	maxDepth = 2

	// minPacked is the size of the smallest value that is worth packing.
	minPacked = 128
	// A change with more than maxPackedParts parts is a whole history at once, and is
	// not packed. Packing it would delay the reply, and it has few of the copies
	// and records that make a file large.
	maxPackedParts = 32
)

// dictionary has the JSON that most messages and records repeat. It is part of the
// file's format, so it must never change. A better one would need another id.
//
//go:embed file_pack.dict
var dictionary []byte

const dictionaryID = 1

// The errors are ignored, because the constructors fail only on an invalid option.
var (
	packer = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<17), zstd.WithEncoderDictRaw(dictionaryID, dictionary))
		return encoder
	})
	unpacker = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30), zstd.WithDecoderDictRaw(dictionaryID, dictionary))
		return decoder
	})
)

// pack returns a part's value and name as the file keeps them.
func pack(db *sqlite.Conn, conversation int64, p part, name []byte) (storedValue, storedName []byte) {
	if p.kind == linkPart || p.kind == notePart || len(p.value) < minPacked {
		return p.value, name
	}
	if p.resembles != nil {
		base, _ := readPart(db, conversation, messagePart, p.resembles, maxDepth-1) // without one, the part is stored whole
		if variant := variantOf(p.value, base, p.resembles); variant != nil {
			return variant, []byte(variantName)
		}
	}
	if packed := packer().EncodeAll(p.value, make([]byte, 0, len(p.value))); len(packed) < len(p.value)*7/8 {
		return packed, []byte(compressedName)
	}
	return p.value, name
}

// variantOf encodes a message as a variant. It returns nil if the base lacks too much
// of the message.
func variantOf(message, base, baseKey []byte) []byte {
	const mostMargin = 160 // holds the JSON around a text, with a cache marker
	// The stretch is found by the message's middle, and grows from there both ways.
	margin := min(len(message)/3, mostMargin)
	start, end := margin, len(message)-margin
	at := bytes.Index(base, message[start:end])
	if at < 0 {
		return nil
	}
	for start > 0 && at > 0 && message[start-1] == base[at-1] {
		start, at = start-1, at-1
	}
	for end < len(message) && at+end-start < len(base) && message[end] == base[at+end-start] {
		end++
	}
	variant := binary.BigEndian.AppendUint32(bytes.Clone(baseKey), uint32(at))
	variant = binary.BigEndian.AppendUint32(variant, uint32(end-start))
	return append(appendField(variant, string(message[:start])), message[end:]...)
}

// readPart returns a part's value, or nil if it is not stored. It follows at most depth
// variants to their bases.
func readPart(db *sqlite.Conn, conversation int64, kind partKind, key []byte, depth int) ([]byte, error) {
	value, name := readPacked(db, conversation, kind, key)
	if kind != messagePart || name != variantName {
		return decompress(kind, value, name)
	}
	const keySize = len(history.Sum{})
	before, after, ok := cutField(value[min(keySize+8, len(value)):])
	if !ok || depth == 0 {
		return nil, chain.ErrBroken
	}
	base, err := readPart(db, conversation, kind, value[:keySize], depth-1)
	at, length := uint64(binary.BigEndian.Uint32(value[keySize:])), uint64(binary.BigEndian.Uint32(value[keySize+4:]))
	if err != nil || at+length > uint64(len(base)) {
		return nil, chain.ErrBroken
	}
	return slices.Concat([]byte(before), base[at:at+length], after), nil
}

func readPacked(db *sqlite.Conn, conversation int64, kind partKind, key []byte) (value []byte, name string) {
	for row := range db.Query(`SELECT value, name FROM parts`+wherePart, conversation, int(kind), key) {
		return row.Bytes(0), row.Text(1)
	}
	return nil, ""
}

// decompress takes a part's value and name as the file keeps them.
func decompress(kind partKind, value []byte, name string) ([]byte, error) {
	if kind == notePart || name != compressedName {
		return value, nil
	}
	value, err := unpacker().DecodeAll(value, nil)
	if err != nil {
		return nil, chain.ErrBroken
	}
	return value, nil
}
