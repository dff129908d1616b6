// Package buffers lends out byte slices. A fresh one of a request's size costs
// about as much to clear and fault in as the request does to parse.
package buffers

import (
	"math/bits"
	"sync"
)

// Sizes rise in quarters of a power of two, so a slice is at most a fifth empty.
const (
	minBits = 10
	maxBits = 23
)

var pools [4*(maxBits-minBits) + 1]sync.Pool

// class returns the smallest pool whose slices hold size bytes, and their capacity.
func class(size int) (index, capacity int) {
	size = max(size, 1<<minBits)
	power := bits.Len(uint(size)) - 1
	quarters := (size-1)>>(power-2) + 1
	return 4*(power-minBits) + quarters - 4, quarters << (power - 2)
}

// Get returns an empty slice with room for size bytes.
func Get(size int) []byte {
	if size > 1<<maxBits {
		return make([]byte, 0, size)
	}
	index, capacity := class(size)
	if lent, ok := pools[index].Get().(*[]byte); ok {
		return (*lent)[:0]
	}
	return make([]byte, 0, capacity)
}

// Put takes back a slice. Nothing may use it, or any piece of it, afterwards.
func Put(data []byte) {
	if index, capacity := class(cap(data)); capacity == cap(data) && index < len(pools) {
		pools[index].Put(&data)
	}
}
