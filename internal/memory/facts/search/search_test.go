package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var now = time.Date(2025, time.June, 1, 12, 0, 0, 0, time.UTC)

// indexOf numbers its texts from 0. One may begin with its date and a bar.
func indexOf(texts ...string) *Index {
	x := New()
	for i, text := range texts {
		at := now
		if date, rest, ok := strings.Cut(text, "|"); ok {
			at, _ = time.Parse(time.DateOnly, date)
			text = rest
		}
		x.Add(Document{ID: strconv.Itoa(i), Text: text, Time: at, Tokens: len(text) / 4})
	}
	return x
}

func TestBestHit(t *testing.T) {
	tests := []struct {
		name, question string
		texts          []string // the first is the best, unless one is marked with *
	}{
		{"word forms", "What did we buy?", []string{"We bought a kettle.", "We sold a chair."}},
		{"a category", "Which pet?", []string{"Biscuit is a beagle.", "Tea is at five."}},
		{"a compound", "the work flow", []string{"The workflow is slow.", "Tea is at five."}},
		{"a script without spaces", "東京はどうですか", []string{"私は東京に住んでいます", "猫が好き"}},
		{"the answer, not the question", "Ann's favourite composer", []string{
			"Bo: Who is your favourite composer?", "*Ann: Sibelius, by far.", "Bo: I see."}},
		{"the speaker, not the one addressed", "What does Ann grow?", []string{"Ann: I grow leeks.", "Bo: Ann, I grow kale."}},
		{"the asker", "What do I grow?", []string{"user: Leeks grow here.", "assistant: Kale grows here."}},
		{"the asker alone", "Who am I?", []string{"user: Call me Ann.", "2020-01-01|assistant: Hello."}},
		{"the date said", "What did I cook in March 2024?", []string{"2024-03-05|Cooked a stew.", "2025-03-05|Cooked a pie."}},
		{"the date spoken of", "What was cooked on 29 February?", []string{"2024-03-01|Cooked a stew yesterday.", "2024-03-02|Cooked a pie."}},
		{"a date alone", "What happened on 2024-03-05?", []string{"2024-03-05|A storm.", "2024-08-05|A fair."}},
		{"when", "When was the roof mended?", []string{"The roof was mended last week.", "The roof was mended."}},
		{"the newer, though stored first", "Where does Ann live?", []string{"2024-01-01|Ann lives in Berlin.", "2020-01-01|Ann lives in Paris."}},
		{"the newer, though wordier", "What is my favourite colour?", []string{
			"2020-01-01|user: My favourite colour is blue.", "*2024-01-01|user: I changed my mind: these days my favourite colour is a deep green."}},
		{"the newer, in other words", "Where does Ann live?", []string{
			"2020-01-01|Ann lives in Paris.", "*2024-01-01|Ann has moved, and now lives in a flat in Berlin."}},
		{"the older, if asked for", "Where did Ann live in 2020?", []string{"2020-01-01|Ann lives in Paris.", "2024-01-01|Ann lives in Berlin."}},
		{"not a newer question", "Where does Ann live?", []string{"2020-01-01|user: Ann lives in Paris.", "2024-01-01|user: Where does Ann live?"}},
	}
	for _, tt := range tests {
		want := max(slices.IndexFunc(tt.texts, func(text string) bool { return text[0] == '*' }), 0)
		tt.texts[want] = strings.TrimPrefix(tt.texts[want], "*")
		if got := indexOf(tt.texts...).Search(Plan(tt.question, "user", now), 10); len(got) == 0 || got[0] != strconv.Itoa(want) {
			t.Errorf("%s: got %v, want %d first", tt.name, got, want)
		}
	}
}

func TestUnrelatedTextsAreNotFound(t *testing.T) {
	x := indexOf("Ann likes tea.", "Bo likes rain.", "user: I like trains.")
	for question, want := range map[string][]string{"tea": {"0"}, "Can I see the capital of Peru?": {}, "": {}} {
		if got := x.Search(Plan(question, "user", now), 10); !slices.Equal(got, want) {
			t.Errorf("%q found %v, want %v", question, got, want)
		}
	}
}

func TestRemovingIsAsIfNeverAdded(t *testing.T) {
	sentence := rapid.Custom(func(t *rapid.T) string {
		said := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("Ann Bo tea rain gate leek dog pet yesterday ? I")), 1, 6).Draw(t, "words")
		return rapid.SampledFrom([]string{"", "Ann: ", "Bo: "}).Draw(t, "speaker") + strings.Join(said, " ")
	})
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(sentence, 1, 30).Draw(t, "texts")
		all, kept := indexOf(texts...), New()
		for i, text := range texts {
			if rapid.Bool().Draw(t, "removed") {
				all.SetVector(strconv.Itoa(i), Quantise([]float32{1}))
				all.Remove(strconv.Itoa(i))
			} else {
				kept.Add(Document{ID: strconv.Itoa(i), Text: text, Time: now, Tokens: len(text) / 4})
			}
		}
		q := Plan(sentence.Draw(t, "question"), "Ann", now)
		q.Vector = []float32{1}
		if got, want := all.Search(q, 50), kept.Search(q, 50); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestNearestAmongManyEmbeddings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	near := func(centre []float32, spread float32) []float32 {
		vector := slices.Clone(centre)
		for i := range vector {
			vector[i] += spread * float32(random.NormFloat64())
		}
		return vector
	}
	// Real embeddings crowd around one direction.
	crowd := near(make([]float32, 128), 1)
	x := New()
	var vectors [][]float32
	for i := range 5 * exactVectors {
		vectors = append(vectors, near(crowd, 1))
		x.Add(Document{ID: fmt.Sprint(i)})
		x.SetVector(fmt.Sprint(i), Quantise(vectors[i]))
	}
	for i := 0; i < len(vectors); i += 500 {
		if got := x.Search(Query{Vector: near(vectors[i], 1)}, 10); len(got) == 0 || got[0] != fmt.Sprint(i) {
			t.Errorf("found %v, want %d first", got, i)
		}
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("Ann: tea in May?\nBo: yesterday", "When did Ann drink tea in May")
	f.Fuzz(func(t *testing.T, texts, question string) {
		got := indexOf(strings.Split(texts, "\n")...).Search(Plan(question, "Ann", now), 5)
		if len(got) > 5 || len(slices.Compact(slices.Sorted(slices.Values(got)))) != len(got) {
			t.Errorf("found %v", got)
		}
	})
}
