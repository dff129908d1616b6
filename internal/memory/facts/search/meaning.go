package search

import "math"

const (
	// sampleSize is how many embeddings stand for all.
	sampleSize = 256
	// fewEmbeddings is a sample that says only half as much about what is common.
	fewEmbeddings = 10
)

// A meaning compares documents with a question's embedding. Models differ in
// their cosines, so it counts in standard deviations above the mean.
type meaning struct {
	vectors         *vectors
	query           []byte
	mean, deviation float64
	known           map[*doc]float64
}

// meaningOf turns a question away from what all documents have in common, and
// towards the best hits so far. Without an embedding it gives nil.
func (v *vectors) meaningOf(question []float32, best []hit) *meaning {
	if len(question) == 0 {
		return nil
	}
	var sample, leading []embedding
	for i := 0; i < len(v.embeddings); i += 1 + len(v.embeddings)/sampleSize {
		if e, ok := v.of(docNumber(i), len(question)); ok {
			sample = append(sample, e)
		}
	}
	for _, h := range best[:min(len(best), feedbackHits)] {
		if e, ok := v.of(h.doc.number, len(question)); ok {
			leading = append(leading, e)
		}
	}
	vector, count := unit(question), float64(len(sample))
	addMean(vector, sample, -commonWeight*count/(count+fewEmbeddings))
	addMean(vector, leading, leadingWeight)

	m := &meaning{vectors: v, query: Quantise(vector), known: map[*doc]float64{}}
	squares := 0.0
	for _, e := range sample {
		nearness := e.nearness(m.query)
		m.mean, squares = m.mean+nearness/count, squares+nearness*nearness/count
	}
	m.deviation = math.Sqrt(max(squares-m.mean*m.mean, 1))
	return m
}

func unit(vector []float32) []float32 {
	squares := 0.0
	for _, value := range vector {
		squares += float64(value) * float64(value)
	}
	scaled := make([]float32, len(vector))
	for i, value := range vector {
		if value != 0 {
			scaled[i] = value / float32(math.Sqrt(squares))
		}
	}
	return scaled
}

func addMean(vector []float32, embeddings []embedding, weight float64) {
	for _, e := range embeddings {
		share := float32(weight) / float32(len(embeddings)) / e.length
		for i, value := range e.values {
			vector[i] += share * float32(int8(value))
		}
	}
}

// of returns how far a document stands out, or zero.
func (m *meaning) of(d *doc) float64 {
	if m == nil || d == nil {
		return 0
	}
	excess, known := m.known[d]
	if !known {
		if e, ok := m.vectors.of(d.number, len(m.query)); ok {
			excess = max((e.nearness(m.query)-m.mean)/m.deviation-meaningFloor, 0)
		}
		m.known[d] = excess
	}
	return excess
}
