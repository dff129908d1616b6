package tokens

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

// A twin is one of our encodings beside tiktoken-go's.
type twin struct {
	ours      *Encoding
	reference *tiktoken.Tiktoken
}

var twins = sync.OnceValue(func() (all []twin) {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	for _, ours := range []*Encoding{O200k(), cl100k()} {
		reference, err := tiktoken.GetEncoding(ours.Name)
		if err != nil {
			panic(err)
		}
		all = append(all, twin{ours, reference})
	}
	return all
})

func checkCount(t *testing.T, text string) {
	t.Helper()
	for _, twin := range twins() {
		if got, want := twin.ours.Count(text), len(twin.reference.EncodeOrdinary(text)); got != want {
			t.Fatalf("%s: Count(%+q) = %d, tiktoken-go counts %d", twin.ours.Name, text, got, want)
		}
	}
}

// fragments has a member of each class, and each thing that a pattern names.
var fragments = []string{
	" ", " ", "  ", "\t", "\n", "\r\n", "\r", "\v", "\u0085", "\u00a0", "\u2028", "\u3000", "\u200b", "\x00", "\x1c",
	"a", "the", "ing", "information", "A", "HTTP", "Server", "é", "É", "ß", "ǅ", "ʰ", "中", "日本語", "мир", "Ж", "ש", "𝐀", "𠀀",
	"\u0301", "\u093e", "\u20dd", "\U000e0100", "\U000e0041", "\U0010ffff",
	"'", "'s", "'S", "'t", "'re", "'rE", "'ve", "'m", "'ll", "'LL", "'l", "'d", "'ſ", "’s",
	"1", "23", "4567", "٣", "Ⅷ", "½", "/", "//", ".", ",", "_", "-", "====", "{\"", "\":", "§", "😀", "\ufffd",
	"<|endoftext|>", "\xff", "\x80", "\xe4\xb8", "\xed\xa0\x80", "\xf0\x9f",
}

func randomText(random *rand.Rand, from []string, parts int) string {
	var text strings.Builder
	for range parts {
		text.WriteString(from[random.IntN(len(from))])
	}
	return text.String()
}

// hardTexts are about size bytes each, in long pieces or in unusual ones.
func hardTexts(size int) map[string]string {
	random := rand.New(rand.NewPCG(1, 1))
	noise := make([]byte, size)
	for i := range noise {
		noise[i] = byte(random.Uint32())
	}
	return map[string]string{
		"one letter":     strings.Repeat("a", size),
		"spaces":         strings.Repeat(" ", size),
		"line breaks":    strings.Repeat(" \n", size/2),
		"dashes":         strings.Repeat("-", size),
		"random letters": randomText(random, strings.Split("abcdefghijklmnopqrstuvwxyz", ""), size),
		"DNA":            randomText(random, strings.Split("ACGT", ""), size),
		"Chinese":        randomText(random, strings.Split("我们的中文没有空格所以很长", ""), size/3),
		"emoji":          strings.Repeat("🧬", size/4),
		"base64":         base64.StdEncoding.EncodeToString(noise[:size*3/4]),
		"binary":         string(noise),
	}
}

func TestCountEqualsTiktokenOnEveryPairOfFragments(t *testing.T) {
	for _, first := range fragments {
		for _, second := range fragments {
			checkCount(t, first+second)
		}
	}
}

func TestCountEqualsTiktokenOnRandomText(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 3000 {
		checkCount(t, randomText(random, fragments, random.IntN(16)))
	}
}

func TestLongRunsGainAtMostTwoTokensForEachCut(t *testing.T) {
	for name, text := range hardTexts(4*maxChunk + 100) {
		for _, twin := range twins() {
			slack := map[*Encoding]int{cl100k(): 2 * 5}[twin.ours]
			if got, want := twin.ours.Count(text), len(twin.reference.EncodeOrdinary(text)); got < want-slack/2 || got > want+slack {
				t.Errorf("%s, %s: Count = %d, tiktoken-go counts %d", twin.ours.Name, name, got, want)
			}
		}
	}
	vocab := loadVocabulary()
	for name, text := range hardTexts(maxPiece + 1000) {
		if got, want := new(repeats).count(vocab, text), vocab.count(text); got < want-1 || got > want+2 {
			t.Errorf("%s: %d tokens in two parts, and %d in one", name, got, want)
		}
	}
}

func TestCuttingOrdinaryTextIntoChunksChangesNoCount(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 5 {
		checkCount(t, randomText(random, fragments, 2*maxChunk))
	}
}

func TestCountIsTheSameFromManyGoroutines(t *testing.T) {
	text := randomText(rand.New(rand.NewPCG(3, 3)), fragments, 5000)
	want := len(twins()[0].reference.EncodeOrdinary(text))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if got := O200k().Count(text); got != want {
				t.Errorf("Count = %d, want %d", got, want)
			}
		})
	}
	group.Wait()
}

// No word here needs merging: under the race detector, pools allocate at random.
func TestCountDoesNotAllocateOnPlainText(t *testing.T) {
	encoding := O200k()
	if got := testing.AllocsPerRun(10, func() { encoding.Count("The function returns 42 entries, déjà vu.\n") }); got != 0 {
		t.Errorf("Count allocates %v times, want 0", got)
	}
}

func FuzzCount(f *testing.F) {
	f.Add(strings.Join(fragments, ""))
	f.Add("func (s *HTTPServer) Don't() {\r\n\treturn 12345 // it's\n}\n\n  ")
	f.Fuzz(func(t *testing.T, text string) {
		text = text[:min(len(text), 1000)] // tiktoken-go is quadratic
		checkCount(t, text)

		// Read as a choice of fragments, the same bytes reach the rarer classes.
		var chosen strings.Builder
		for _, b := range []byte(text[:min(len(text), 100)]) {
			chosen.WriteString(fragments[int(b)%len(fragments)])
		}
		checkCount(t, chosen.String())
	})
}

func BenchmarkCountHardMegabyte(b *testing.B) {
	encoding := O200k()
	for name, text := range hardTexts(1 << 20) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				encoding.Count(text)
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		newO200k()
	}
}

var runs = flag.String("runs", "", "a pattern of gzipped JSON Lines files, for BenchmarkRuns")

// BenchmarkRuns counts each distinct string of real runs once, so that repeats
// flatter neither counter, and fails if any count differs from tiktoken-go's.
func BenchmarkRuns(b *testing.B) {
	texts := map[string]int{}
	for _, path := range embedded(filepath.Glob(*runs)) {
		decoder := json.NewDecoder(embedded(gzip.NewReader(bytes.NewReader(embedded(os.ReadFile(path))))))
		for token, err := decoder.Token(); !errors.Is(err, io.EOF); token, err = decoder.Token() {
			if text, ok := embedded(token, err).(string); ok {
				texts[text] = 0
			}
		}
	}
	if len(texts) == 0 {
		b.Skip("name some runs with -runs")
	}
	o200k, size, start := twins()[0], 0, time.Now()
	for text := range texts {
		texts[text], size = o200k.ours.Count(text), size+len(text)
	}
	between := time.Now()
	for text, got := range texts {
		if want := len(o200k.reference.EncodeOrdinary(text)); got != want {
			b.Errorf("%d tokens, tiktoken-go counts %d: %.200q", got, want, text)
		}
	}
	b.ReportMetric(float64(size)/1e6, "MB")
	b.ReportMetric(float64(time.Since(between))/float64(between.Sub(start)), "times-as-fast")
}
