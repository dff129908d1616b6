package steps

import (
	"crypto/sha256"
	"math/rand/v2"

	"winnow/internal/store"
)

// Text is cut where its content says, as in FastCDC, so that a change in one
// place, such as the date in a system prompt, leaves the other pieces as they were.
const (
	minPiece = 1024
	maxPiece = 16384
	// After minPiece, one place in 512 has these top bits of its hash all zero.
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

// cut appends the pieces of a text, which share its memory.
func cut(pieces []store.Piece, text []byte) []store.Piece {
	for len(text) > 0 {
		size := firstPiece(text[:min(len(text), maxPiece)])
		pieces = append(pieces, store.Piece{Sum: sha256.Sum256(text[:size]), Bytes: text[:size]})
		text = text[size:]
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
