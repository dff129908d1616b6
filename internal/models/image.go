package models

import (
	"cmp"
	"math"
)

// Images is a model's formula for the tokens of an image: by square patches, or
// else by tiles. The zero value is GPT-4o's, the guess for any other model.
type Images struct {
	base, tile int

	patch              int     // a side, in pixels
	most, mostOriginal int     // patches; a larger image is scaled down
	factor             float64 // tokens for a patch, if not 1
	autoIsOriginal     bool    // an image that names no detail keeps its size
}

// An image is scaled down to fit these sides, and then cut into tiles.
const (
	maxLongSide  = 2048
	maxShortSide = 768
	tileSide     = 512
	lowSide      = 512 // of an image at low detail, for a model that counts patches
)

// Tokens returns what an image costs. The detail is the request's, if it has one.
func (i Images) Tokens(width, height int, detail string) int {
	long, short := int64(max(width, height, 1)), int64(max(min(width, height), 1))
	if i.patch > 0 {
		most := i.most
		switch {
		case detail == "original", i.autoIsOriginal && (detail == "" || detail == "auto"):
			most = cmp.Or(i.mostOriginal, most)
		case detail == "low" && i.mostOriginal > 0 && long > lowSide:
			long, short = lowSide, max(1, short*lowSide/long)
		}
		patches := min(pieces(long, i.patch)*pieces(short, i.patch), int64(most))
		return int(math.Round(float64(patches) * cmp.Or(i.factor, 1)))
	}
	base, tile := cmp.Or(i.base, 85), cmp.Or(i.tile, 170)
	if detail == "low" {
		return base
	}
	if long > maxLongSide {
		long, short = maxLongSide, max(1, short*maxLongSide/long)
	}
	if short > maxShortSide {
		long, short = long*maxShortSide/short, maxShortSide
	}
	return base + tile*int(pieces(long, tileSide)*pieces(short, tileSide))
}

func pieces(side int64, size int) int64 { return (side + int64(size) - 1) / int64(size) }
