package steps

import (
	"crypto/sha256"
	"hash/maphash"
	"math/rand/v2"

	"winnow/internal/base/bounded"
	"winnow/internal/history"
	"winnow/internal/store"
)

// Text is cut into pieces at places that depend only on the bytes nearby, as in
// FastCDC. So a change in one place, such as the date in a system prompt, leaves the
// other pieces as they were.
const (
	minPiece = 1024
	maxPiece = 16384
	// Once a piece has minPiece bytes, it ends at the first place where the top cutBits
	// bits of the rolling hash are all zero. That is true of one place in 512.
	cutBits = 9
	// hashWindow is how many of the last bytes the rolling hash depends on.
	hashWindow = 64
)

var gears = func() (gears [256]uint64) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range gears {
		gears[i] = random.Uint64()
	}
	return gears
}()

// The tools' definitions, and the text that winnow adds to a view, recur at every turn.
// So knownCuts remembers where each text was cut. Its keys are quick hashes with secret
// seeds, so knownCuts holds none of the text.
var (
	seeds     = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}
	knownCuts = bounded.New[[2]uint64, []cutPiece](4 << 20)
	commaSum  = sha256.Sum256([]byte(","))
)

type cutPiece struct {
	size int
	sum  history.Sum
}

// cut splits a text into pieces, and appends them to the given slice. The pieces share
// the text's memory.
func cut(pieces []store.Piece, text []byte) []store.Piece {
	switch {
	case len(text) == 0:
		return pieces
	case string(text) == ",":
		return append(pieces, store.Piece{Bytes: text, Sum: commaSum})
	case len(text) <= minPiece:
		return append(pieces, store.Piece{Bytes: text, Sum: sha256.Sum256(text)})
	}
	key := [2]uint64{maphash.Bytes(seeds[0], text), maphash.Bytes(seeds[1], text)}
	cuts, known := knownCuts.Get(key)
	if !known {
		for rest := text; len(rest) > 0; {
			size := firstPiece(rest[:min(len(rest), maxPiece)])
			cuts, rest = append(cuts, cutPiece{size, sha256.Sum256(rest[:size])}), rest[size:]
		}
		knownCuts.Put(key, cuts, cap(cuts)*(8+sha256.Size))
	}
	for _, c := range cuts {
		pieces, text = append(pieces, store.Piece{Bytes: text[:c.size], Sum: c.sum}), text[c.size:]
	}
	return pieces
}

func firstPiece(text []byte) (size int) {
	var hash uint64
	for i := minPiece - hashWindow; i < len(text); i++ {
		hash = hash<<1 + gears[text[i]]
		if hash>>(64-cutBits) == 0 && i >= minPiece {
			return i
		}
	}
	return len(text)
}
