package facts_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"winnow/config"
)

func TestTheModelPlansASearch(t *testing.T) {
	t.Parallel()
	m := newScribe(t, copying)
	m.plan = func(w http.ResponseWriter, _ *http.Request) {
		say(w, `{"keywords":["apiary"],"entities":[],"from":"2023-01-01","to":"2023-12-31"}`)
	}
	s := newSite(t, m.chats)
	s.must(http.MethodPost, home+"/facts", `{"facts":[
		{"text":"The apiary was built.","time":"2023-05-01T10:00:00Z"},
		{"text":"The apiary was sold.","time":"2025-05-01T10:00:00Z"},
		{"text":"The gate is green.","time":"2025-05-01T10:00:00Z"}]}`)
	if got, want := s.search("Anything on honey two summers back?"), []string{"The apiary was built.", "The apiary was sold."}; !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestRulesPlanWhenTheModelDoesNot(t *testing.T) {
	t.Parallel()
	for name, plan := range map[string]http.HandlerFunc{
		"hangs":     func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"refuses":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"malformed": func(w http.ResponseWriter, _ *http.Request) { say(w, "green") },
	} {
		m := newScribe(t, copying)
		m.plan = plan
		s := newSite(t, m.chats, func(c *config.Config) { c.Memory.Deadline = 100 * time.Millisecond })
		s.post("The gate is green.")
		if got := s.search("The gate?"); len(got) != 1 {
			t.Errorf("the model %s: found %q", name, got)
		}
	}
}

func meanings(text string) []float32 {
	switch {
	case strings.Contains(text, "refused"):
		return nil
	case strings.Contains(text, "apiary"), strings.Contains(text, "honey"):
		return []float32{0.9, 0.1}
	}
	return []float32{-0.1, 0.9}
}

func TestEmbeddingsFindWhatWordsDoNot(t *testing.T) {
	t.Parallel()
	m := newScribe(t, copying)
	m.embed = meanings
	s := newSite(t, m.embeds)
	s.post("The apiary was built.", "This one is refused.", "The gate is green.")
	s.chat("a", "The apiary is full.")
	s.settle(2)
	for _, replica := range []*site{s, siteOn(t, s.Store, m.embeds)} {
		if got, want := replica.search("honey"), []string{"user: The apiary is full.", "The apiary was built.", "assistant: ok"}; !slices.Equal(got, want) {
			t.Errorf("found %q, want %q", got, want)
		}
	}
	s.delete("The apiary was built.")
	if got := s.search("honey"); len(got) != 2 {
		t.Errorf("after a deletion, found %q", got)
	}
	if got := s.search("gate refused"); len(got) != 2 {
		t.Errorf("a question with no embedding found %q, want both matches by word", got)
	}
}

func TestOldFactsAreEmbeddedByANewModel(t *testing.T) {
	t.Parallel()
	old, current := newScribe(t, copying), newScribe(t, copying)
	old.embed, current.embed = func(string) []float32 { return []float32{1, 0} }, meanings
	s := newSite(t, old.embeds)
	s.post("The apiary was built.", "The gate is green.")
	s.settle(0)
	s.Stop()
	s = siteOn(t, s.Store, current.embeds, func(c *config.Config) { c.Memory.EmbeddingModel = "newer" })
	s.eventually("the new embeddings are used", func() bool {
		got := s.search("honey")
		if slices.Contains(got, "The gate is green.") {
			t.Fatalf("found %q by the old model's embeddings", got)
		}
		return len(got) == 1
	})
}
