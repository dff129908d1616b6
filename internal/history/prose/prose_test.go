package prose

import (
	"slices"
	"strings"
	"testing"

	"winnow/internal/history"
)

func TestWords(t *testing.T) {
	got := slices.Collect(Words("It's café_2, 東京 привет!\xffend"))
	if want := []string{"It", "s", "café_2", "東", "京", "привет", "end"}; !slices.Equal(got, want) {
		t.Errorf("Words = %q, want %q", got, want)
	}
}

func TestIsChat(t *testing.T) {
	const question = "My sister is coming on Friday, and she can't eat nuts. What should I cook?"
	const listing = "total 8\n-rw-r--r-- 1 dev 120 src/main.go\n-rw-r--r-- 1 dev 88 src/main_test.go\ndrwxr-xr-x 2 dev 64 vendor/"
	tests := []struct {
		name string
		user []string
		want bool
	}{
		{"a person", []string{question, "Thanks!", "And for dessert?"}, true},
		{"a person in Japanese", []string{"金曜日に姉が来ます。何を作ればいいですか？", "ありがとう"}, true},
		{"a person who pastes once", []string{question, listing, question}, true},
		{"a shell", []string{listing, listing}, false},
		{"a shell that is often silent", []string{"(no output)", "(no output)", "(no output)", listing}, false},
		{"results in markup", []string{"<output>ok</output>"}, false},
		{"results in JSON", []string{`{"status": "shipped", "items": [1, 2]}`}, false},
	}
	for _, tt := range tests {
		messages := []*history.Message{{Role: history.User, Content: history.Plain("Hello.")}}
		for _, text := range tt.user {
			messages = append(messages, &history.Message{Role: history.Model, Content: history.Plain("Go on.")}, &history.Message{Role: history.User, Content: history.Plain(text)})
		}
		if got := IsChat(history.New(messages, 0, nil)); got != tt.want {
			t.Errorf("%s: IsChat = %v, want %v", tt.name, got, tt.want)
		}
		if IsChat(history.New(append(messages, &history.Message{Role: history.Tool}), 0, nil)) {
			t.Errorf("%s: a history with a tool's result was taken for chat", tt.name)
		}
	}
}

func TestSentences(t *testing.T) {
	var got []string
	for _, sentence := range Sentences("**1. Port 80.** It is, e.g. here, taken. See a.go!\n好的。再见") {
		got = append(got, sentence)
	}
	if want := []string{"**1. Port 80.** It is, e.g. here, taken.", "See a.go!", "好的。", "再见"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzParagraphsAreExactPartsOfTheirText(f *testing.F) {
	f.Add("  12→// This comment goes on and on\n  13→// in a second line.\nx := 1\n- An item of a list has words too.\\n1. So has this numbered item here.")
	f.Fuzz(func(t *testing.T, text string) {
		rest := text
		for p := range Paragraphs(text) {
			for _, line := range p.Lines {
				var found bool
				if _, rest, found = strings.Cut(rest, line); !found || line == "" {
					t.Fatalf("the line %q is not next in %q", line, text)
				}
			}
		}
	})
}
