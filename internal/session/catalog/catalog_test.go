package catalog

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"winnow/internal/history"
	"winnow/internal/history/plan"
	"winnow/internal/history/recall"
	"winnow/internal/tokens"
)

// catalogOf returns a catalog in which each text is the dropped result of a call.
func catalogOf(chunkTokens int, texts ...string) *Catalog {
	messages := []*history.Message{{Role: history.User, Content: history.Plain("task")}}
	fates := []plan.Fate{{}}
	for n, text := range texts {
		call := history.Call{ID: "reused", Name: "read", Arguments: fmt.Sprintf(`{"path":"file%d"}`, n)}
		count := tokens.O200k().Count(text)
		messages = append(messages, &history.Message{Role: history.Model, Calls: []history.Call{call}},
			&history.Message{Role: history.Tool, Answers: "reused", Content: history.Plain(text), TextTokens: count, Tokens: count})
		fates = append(fates, plan.Fate{}, plan.Fate{Action: plan.Drop})
	}
	for _, m := range messages {
		m.Seal()
	}
	return &Catalog{History: history.New(messages, 0, tokens.O200k()), Plan: &plan.Plan{Fates: fates}, ChunkTokens: chunkTokens}
}

func TestEveryPrintedFormOfAnIDIsAcceptedAndNoOther(t *testing.T) {
	c := catalogOf(100, "one", "two")
	id := c.History.ID(2)
	digits := strings.TrimPrefix(id, "§")
	for _, form := range []string{id, digits, strings.ToUpper(digits), "[" + id + "]", "[" + id + " chunk 1/1]", id + ":", fmt.Sprintf("%x", c.History.Messages[2].Sum)} {
		if got := c.Answer(recall.Question{ID: form}); got.Text != "["+id+" chunk 1/1]\none" {
			t.Errorf("%q gives %q", form, got.Text)
		}
	}
	for _, form := range []string{id[:len(id)-1], id[:len(id)-1] + "x", id + "x"} {
		if got := c.Answer(recall.Question{ID: form}); !got.Miss || !strings.Contains(got.Text, "Nearest: "+id) {
			t.Errorf("%q gives %q", form, got.Text)
		}
	}
	for _, q := range []recall.Question{{}, {ID: id, Chunk: 2}, {ID: id, Chunk: -1}, {Meta: true, Page: 3}, {Meta: true, Query: "absent"}} {
		if got := c.Answer(q); !got.Miss || got.Placeholder != "" {
			t.Errorf("%+v gives %+v", q, got)
		}
	}
}

func TestPagesListEverythingEvictedOnce(t *testing.T) {
	var texts []string
	for n := range 23 {
		texts = append(texts, fmt.Sprintf("result %d\n%s", n, strings.Repeat("more ", 50)))
	}
	c, listed := catalogOf(320, texts...), ""
	for page := 1; page <= 5; page++ {
		text := c.Answer(recall.Question{Meta: true, Page: page}).Text
		if listed += text + "\n"; tokens.O200k().Count(text) > 320 {
			t.Errorf("page %d is too long: %s", page, text)
		}
	}
	for n := range texts {
		row := c.Answer(recall.Question{Meta: true, ID: c.History.ID(2 + 2*n)}).Text
		want := fmt.Sprintf(`step %d, result of read({"path":"file%d"}), 55 tokens: result %[2]d …`, n+1, n)
		if !strings.HasSuffix(row, want) || strings.Count(listed, row) != 1 {
			t.Errorf("row %q, want it once and ending %q", row, want)
		}
	}
}

func TestSearchRanksAndShowsTheLine(t *testing.T) {
	filler := strings.Repeat("port open\n", 300)
	c := catalogOf(400, filler+"The Staging port is 8412\n"+filler, "staging is down\nport unknown", "order-123", "order-12", "order-124")
	for query, want := range map[string]string{
		"staging PORT": c.History.ID(2) + " step 1, ",
		`"8412"`:       ", chunk 3/5: The Staging port is 8412",
		"order-12":     ": order-12",
		"file1":        ": staging is down",
	} {
		best := strings.Split(c.Answer(recall.Question{Meta: true, Query: query}).Text, "\n")[1]
		if !strings.HasPrefix(best, want) && !strings.HasSuffix(best, want) {
			t.Errorf("%s: %q, want %q", query, best, want)
		}
	}
}

func FuzzChunksJoinToTheOriginal(f *testing.F) {
	f.Add(strings.Repeat("日本語🙂é ", 90), "語")
	f.Add("", "")
	f.Add(strings.Repeat("İ", 400)+"\r\nK", "k i")
	f.Fuzz(func(t *testing.T, text, query string) {
		text = strings.ToValidUTF8(text, "?")
		c := catalogOf(24, text)
		chunks := c.chunks(2)
		for _, chunk := range chunks {
			if !utf8.ValidString(chunk) || tokens.O200k().Count(chunk) > 24+2 {
				t.Fatalf("bad chunk %q", chunk)
			}
		}
		if strings.Join(chunks, "") != text {
			t.Fatalf("the chunks are %q", chunks)
		}
		if found := c.Answer(recall.Question{Meta: true, Query: query}); !utf8.ValidString(found.Text) {
			t.Fatalf("a search gives %q", found.Text)
		}
	})
}
