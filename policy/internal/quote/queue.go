package quote

// A hope is the most worth for each token that a piece may still add.
type hope struct {
	rate  float64
	piece int32
}

func (a hope) before(b hope) bool { return a.rate > b.rate || a.rate == b.rate && a.piece > b.piece }

// A queue is a binary heap with the best hope on top. With container/heap, the
// calls through its interface were a fifth of a compaction.
type queue []hope

func (h queue) order() {
	for i := len(h)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
}

// sink moves entry i down to its place.
func (h queue) sink(i int) {
	moved := h[i]
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(moved) {
			break
		}
		h[i] = h[child]
	}
	h[i] = moved
}

func (h *queue) push(added hope) {
	*h = append(*h, added)
	for q, i := *h, len(*h)-1; i > 0 && q[i].before(q[(i-1)/2]); i = (i - 1) / 2 {
		q[i], q[(i-1)/2] = q[(i-1)/2], q[i]
	}
}

func (h *queue) pop() {
	last := len(*h) - 1
	(*h)[0] = (*h)[last]
	if *h = (*h)[:last]; last > 0 {
		h.sink(0)
	}
}
