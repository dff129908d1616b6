package facts_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"winnow/config"
)

type line struct {
	N    int
	Text string
}

// A window is what the writing model is shown.
type window struct{ Known, Earlier, Turns []line }

type draft struct {
	Text     string `json:"text"`
	Sources  []int  `json:"sources"`
	Merges   []int  `json:"merges"`
	Replaces []int  `json:"replaces"`
}

// A script answers the nth call, from 0.
type script func(w http.ResponseWriter, r *http.Request, n int, shown window)

// A scribe is the scripted endpoint of winnow's own model calls.
type scribe struct {
	url   string
	write script
	plan  http.HandlerFunc
	embed func(text string) []float32 // nil refuses the text

	mu      sync.Mutex
	windows []window
}

func newScribe(t *testing.T, write script) *scribe {
	m := &scribe{write: write, plan: func(w http.ResponseWriter, _ *http.Request) { say(w, `{"keywords":[]}`) }}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *scribe) chats(c *config.Config) { c.Memory.BaseURL, c.Memory.Model = m.url, "scribe" }

func (m *scribe) embeds(c *config.Config) {
	c.Memory.BaseURL, c.Memory.EmbeddingModel = m.url, "embedder"
}

func (m *scribe) seen() []window {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.windows)
}

func (m *scribe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Input    []string
		Messages []struct{ Content string }
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		return
	}
	if r.URL.Path == "/embeddings" {
		m.serveEmbeddings(w, request.Input)
		return
	}
	var shown window
	if _ = json.Unmarshal([]byte(request.Messages[1].Content), &shown); len(shown.Turns) == 0 {
		m.plan(w, r)
		return
	}
	m.mu.Lock()
	n := len(m.windows)
	m.windows = append(m.windows, shown)
	m.mu.Unlock()
	m.write(w, r, n, shown)
}

func (m *scribe) serveEmbeddings(w http.ResponseWriter, texts []string) {
	var items []string
	for i, text := range texts {
		vector := m.embed(text)
		if vector == nil {
			http.Error(w, `{"error":{"message":"input refused"}}`, http.StatusBadRequest)
			return
		}
		encoded, _ := json.Marshal(vector)
		items = append(items, fmt.Sprintf(`{"index":%d,"embedding":%s}`, i, encoded))
	}
	fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(items, ","))
}

func say(w http.ResponseWriter, content string) {
	quoted, _ := json.Marshal(content)
	fmt.Fprintf(w, `{"choices":[{"message":{"content":%s}}],"usage":{"prompt_tokens":100,"completion_tokens":10}}`, quoted)
}

func sayFacts(w http.ResponseWriter, drafts ...draft) {
	encoded, _ := json.Marshal(append([]draft{}, drafts...))
	say(w, fmt.Sprintf("```json\n{\"facts\":%s}\n```", encoded))
}

// copying makes a fact of every turn but "ok", and carelessly of the overlap too.
// Each call words its facts anew, so only winnow can keep them from doubling.
func copying(w http.ResponseWriter, _ *http.Request, n int, shown window) {
	var drafts []draft
	for _, turn := range slices.Concat(shown.Earlier, shown.Turns) {
		if turn.Text != "ok" {
			drafts = append(drafts, draft{Text: fmt.Sprintf("%s (call %d)", turn.Text, n), Sources: []int{turn.N}})
		}
	}
	sayFacts(w, drafts...)
}

// wantCopies checks that each of the turns is in exactly one fact, in order.
func (s *site) wantCopies(turns ...string) {
	s.t.Helper()
	got := s.active()
	for i := range got {
		got[i], _, _ = strings.Cut(got[i], " (call")
	}
	if !slices.Equal(got, turns) {
		s.t.Errorf("facts:\n got %q\nwant %q", got, turns)
	}
}

func numbered(n int) []string {
	turns := make([]string, n)
	for i := range turns {
		turns[i] = fmt.Sprint("turn ", i)
	}
	return turns
}
