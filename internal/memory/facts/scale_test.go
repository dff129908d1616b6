package facts_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/memory/facts"
	"winnow/internal/testkit/proxytest"
)

// prose writes words by Zipf's law, so that a question's common words match a
// fixed share of the facts, as in real text.
type prose struct {
	random *rand.Rand
	zipf   *rand.Zipf
}

func newProse(seed uint64) prose {
	random := rand.New(rand.NewPCG(seed, 0))
	return prose{random, rand.NewZipf(random, 1.1, 4, 50_000)}
}

func (p prose) words(n int) string {
	var text strings.Builder
	for range n {
		for number := p.zipf.Uint64()*7919 + 100_000; number > 0; number /= 20 {
			text.WriteByte("bcdfghjklmnpqrtvwxzu"[number%20])
		}
		text.WriteByte(' ')
	}
	return text.String()
}

func (p prose) speaker() string { return []string{"Ann", "Bo"}[p.random.IntN(2)] }

func (p prose) question() string {
	return fmt.Sprintf("What did %s say of %s%s?", p.speaker(), p.words(5), []string{"", "", "", "in May 2023"}[p.random.IntN(4)])
}

func embeddingsServer(b *testing.B, dimensions int) string {
	random := rand.New(rand.NewPCG(1, 1))
	vectors := make([]string, 1009)
	for i := range vectors {
		vector := make([]int, dimensions)
		for d := range vector {
			vector[d] = int(30 * random.NormFloat64())
		}
		encoded, _ := json.Marshal(vector)
		vectors[i] = string(encoded)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		for i := range request.Input {
			request.Input[i] = `{"embedding":` + vectors[rand.IntN(len(vectors))] + "}"
		}
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(request.Input, ","))
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func heapBytes() float64 {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}

// filled returns a winnow with so many facts, spread over three years.
func filled(b *testing.B, size int, change func(*config.Config)) *proxytest.Winnow {
	w, p := proxytest.Start(b, proxytest.NewUpstream(b, nil), change), newProse(1)
	posted := make([]facts.Posted, size)
	for i := range posted {
		at := time.Date(2022, time.January, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i/20*20) * (3 * 365 * 24 * time.Hour / time.Duration(size)))
		posted[i] = facts.Posted{Text: p.speaker() + ": " + p.words(8+p.random.IntN(12)), Time: at.Format(time.RFC3339)}
	}
	body, _ := json.Marshal(map[string][]facts.Posted{"facts": posted})
	if got := w.Do(http.MethodPost, home+"/facts", body); got.Status != http.StatusOK {
		b.Fatalf("%d %s", got.Status, got.Body)
	}
	address := decode[workspaceList](b, w.Do(http.MethodGet, w.AdminURL+"/api/workspaces", nil).Body).Workspaces[0].Address
	for decode[facts.Listing](b, w.Do(http.MethodGet, w.AdminURL+"/api/facts?workspace="+address, nil).Body).Totals.Unembedded > 0 {
		time.Sleep(time.Second)
	}
	return w
}

// BenchmarkSearchScale asks the same questions of 10,000 and of 100,000 facts, in
// turn and through the route. The target is a ratio of at most 10.
func BenchmarkSearchScale(b *testing.B) {
	for _, dimensions := range []int{0, 768} {
		b.Run(fmt.Sprint("dimensions=", dimensions), func(b *testing.B) {
			change := func(*config.Config) {}
			if dimensions > 0 {
				address := embeddingsServer(b, dimensions)
				change = func(c *config.Config) { c.Memory.BaseURL, c.Memory.EmbeddingModel = address, "random" }
			}
			small := filled(b, 10_000, change)
			before := heapBytes()
			large := filled(b, 100_000, change)
			held := heapBytes() - before
			p := newProse(2)
			var spent [2]time.Duration
			for b.Loop() {
				path := home + "/facts?q=" + url.QueryEscape(p.question())
				for i, w := range []*proxytest.Winnow{small, large} {
					start := time.Now()
					got := w.Do(http.MethodGet, path, nil)
					if spent[i] += time.Since(start); !strings.Contains(string(got.Body), `"text"`) {
						b.Fatalf("%d %s", got.Status, got.Body)
					}
				}
			}
			b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "ms/10k")
			b.ReportMetric(spent[1].Seconds()*1000/float64(b.N), "ms/100k")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "ratio")
			b.ReportMetric(held/100_000, "B/fact")
		})
	}
}
