package buffers

import "testing"

func TestEverySizeGetsRoomAndLittleMore(t *testing.T) {
	for size := 0; size < 3<<maxBits; size += 1 + size/9 {
		for range 2 {
			data := Get(size)
			if len(data) != 0 || cap(data) < size || cap(data) > max(size+size/4, 1<<minBits) {
				t.Fatalf("Get(%d) has length %d and capacity %d", size, len(data), cap(data))
			}
			Put(append(data, 'x'))
			Put(make([]byte, size))
		}
	}
}
