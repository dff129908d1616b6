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

// The file packs messages and steps: it either compresses them or stores them as
// differences from a similar message (see variantName). Without packing, a conversation
// would take up to four times the size of its history, for two reasons. A message is
// stored a second time when the client moves its cache marker to a newer message, since
// the message's bytes then change. And each turn adds a step. The column "name" of a
// packed part says how the part is packed.
const (
	compressedName = "zstd"
	// A variant is a message that shares a long stretch of bytes with another message,
	// called its base. The stored value of a variant has five things in a row: the
	// base's key; the offset of the stretch in the base (32 bits); the length of the
	// stretch (32 bits); the variant's bytes before the stretch, preceded by their
	// length as a varint; and the variant's bytes after the stretch.
	variantName = "variant"
	// A base may itself be a variant. A chain of variants is at most maxDepth long, and
	// ends at a message that is stored whole.
	maxDepth = 2

	// minPacked is the size of the smallest value that is worth packing.
	minPacked = 128
	// A history that arrives with more than maxPackedParts new parts at once is not
	// packed. Packing so much would delay the reply. Packing would also save little,
	// because most of a file's growth comes later, from the steps and the repeated
	// messages that each turn adds.
	maxPackedParts = 32
)

// dictionary is the Zstandard dictionary. It holds the JSON fragments that occur in
// most messages and steps. The dictionary is part of the file's format, so it must
// never change. A better dictionary would need another dictionaryID.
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
		// If the base cannot be read, the part is not stored as a variant.
		base, _ := readPart(db, conversation, messagePart, p.resembles, maxDepth-1)
		if variant := variantOf(p.value, base, p.resembles); variant != nil {
			return variant, []byte(variantName)
		}
	}
	if packed := packer().EncodeAll(p.value, make([]byte, 0, len(p.value))); len(packed) < len(p.value)*7/8 {
		return packed, []byte(compressedName)
	}
	return p.value, name
}

// variantOf encodes a message as a variant. It returns nil if the message differs too
// much from the base.
func variantOf(message, base, baseKey []byte) []byte {
	// At each end of the message, up to mostMargin bytes may differ from the base. That
	// many bytes are enough for the JSON around a text, including a cache marker.
	const mostMargin = 160
	// Search the base for the middle of the message. Then extend the match in both
	// directions, as far as the bytes agree.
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

// readPart returns a part's value, or nil if the part is not stored. The argument depth
// limits how long a chain of variants may be.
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

// decompress returns a part's value, given the columns "value" and "name" of its row.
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
