package search

import (
	"math"
	"math/bits"
)

// exactVectors is how many embeddings are compared in full. Beyond that, the
// signs of their components choose which.
const exactVectors = 1024

// Quantise keeps a byte of each component. The direction survives; the length,
// which cosines ignore, does not.
func Quantise(vector []float32) []byte {
	var largest float64
	for _, v := range vector {
		largest = max(largest, math.Abs(float64(v)))
	}
	quantised := make([]byte, len(vector))
	for i, v := range vector {
		if largest > 0 {
			quantised[i] = byte(int8(math.Round(float64(v) / largest * math.MaxInt8)))
		}
	}
	return quantised
}

type embedding struct {
	values []byte // nil where a document has none
	length float32
}

// vectors holds embeddings by document.
type vectors struct {
	embeddings []embedding
	signs      []uint64 // signWords for each document
}

// signWords covers 1,024 components; a longer embedding's rest has no sign bits.
const signWords = 16

// SetVector gives a document its embedding, from [Quantise]. It keeps the slice.
func (x *Index) SetVector(id string, quantised []byte) {
	number, known := x.numbers[id]
	if !known {
		return
	}
	v := &x.vectors
	if missing := int(number) + 1 - len(v.embeddings); missing > 0 {
		v.embeddings = append(v.embeddings, make([]embedding, missing)...)
		v.signs = append(v.signs, make([]uint64, missing*signWords)...)
	}
	v.embeddings[number] = embedding{quantised, float32(math.Sqrt(float64(dot(quantised, quantised))))}
	signs := signsOf(quantised)
	copy(v.signs[int(number)*signWords:], signs[:])
}

func (v *vectors) remove(number docNumber) {
	if int(number) < len(v.embeddings) {
		v.embeddings[number] = embedding{}
	}
}

func signsOf(quantised []byte) (signs [signWords]uint64) {
	for i, value := range quantised[:min(len(quantised), signWords*64)] {
		if int8(value) > 0 {
			signs[i/64] |= 1 << (i % 64)
		}
	}
	return signs
}

func dot(a, b []byte) int {
	sum := 0
	for i, value := range b[:len(a)] {
		sum += int(int8(a[i])) * int(int8(value))
	}
	return sum
}

// nearest returns at most n documents by cosine, and
// leaves out any that is less than half as near as the first.
func (v *vectors) nearest(query []byte, n int, hides func(docNumber) bool) []docNumber {
	signs := signsOf(query)
	rough := newLeaders(exactVectors)
	for i := len(v.embeddings) - 1; i >= 0; i-- {
		if _, ok := v.of(docNumber(i), len(query)); !ok || hides(docNumber(i)) {
			continue
		}
		differ := 0
		for w, word := range (*[signWords]uint64)(v.signs[i*signWords:]) {
			differ += bits.OnesCount64(word ^ signs[w])
		}
		rough.offer(docNumber(i), -float32(differ))
	}
	exact := newLeaders(n)
	for _, number := range rough.numbers() {
		exact.offer(number, float32(v.embeddings[number].nearness(query)))
	}
	var found []docNumber
	best := exact.sorted()
	for _, l := range best {
		if l.score > 0 && l.score >= best[0].score/2 {
			found = append(found, l.doc)
		}
	}
	return found
}

// of returns a document's embedding, if it has a usable one of that size.
func (v *vectors) of(number docNumber, size int) (e embedding, ok bool) {
	if int(number) < len(v.embeddings) {
		e = v.embeddings[number]
	}
	return e, len(e.values) == size && e.length > 0
}

// nearness is in proportion to the cosine.
func (e embedding) nearness(query []byte) float64 {
	return float64(dot(query, e.values)) / float64(e.length)
}
