package items

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"winnow/internal/history"
)

func indexOf(texts ...string) *Index {
	var messages []*history.Message
	for i, text := range texts {
		messages = append(messages, &history.Message{Role: []history.Role{history.User, history.Model}[i%2], Content: history.Plain(text)})
	}
	return New(history.New(messages, 0, nil))
}

func find(t *testing.T, x *Index, text string) Item {
	t.Helper()
	i := slices.IndexFunc(x.Items, func(item Item) bool { return item.Text == text })
	if i < 0 {
		t.Fatalf("%q is no item", text)
	}
	return x.Items[i]
}

var (
	valuePattern = regexp.MustCompile(`[A-Za-z0-9_][A-Za-z0-9_./@-]{4,}[A-Za-z0-9_]`)
	notAWord     = regexp.MustCompile(`[0-9_./@]|[a-z][A-Z]`)
)

func FuzzIndex(f *testing.F) {
	f.Add("see ./src/app.py, user@example.com and camelCase; not plain or well-known", "  12\tsome_line = of(code) + that * is - long\r\n```\n--x_1.2--")
	f.Add(strings.Repeat("a1", 101), "\xff日本_value_1\r\r\n \t \n\u00a0")
	f.Fuzz(func(t *testing.T, first, second string) {
		var got []string
		for offset, value := range Values(first) {
			got = append(got, first[offset:offset+len(value)])
		}
		want := slices.DeleteFunc(valuePattern.FindAllString(first, -1), func(v string) bool { return len(v) > 200 || !notAWord.MatchString(v) })
		if !slices.Equal(got, want) {
			t.Errorf("Values(%q) = %q, want %q", first, got, want)
		}

		x := indexOf(first, second, first)
		for _, place := range x.Places {
			line := x.Lines[place.Line].Text
			if !strings.HasPrefix(x.Texts[place.Message][place.Offset:], line) || strings.ContainsAny(line, "\r\n") {
				t.Errorf("line %q is not one line at offset %d of message %d", line, place.Offset, place.Message)
			}
			x.InLine(place.Line, func(item int32) {
				if !strings.Contains(line, x.Items[item].Text) {
					t.Errorf("line %q is said to show %q", line, x.Items[item].Text)
				}
			})
		}
	})
}

func TestSightingsCountMessagesByAuthor(t *testing.T) {
	x := indexOf("task", "open app_main.py", "app_main.py app_main.py", "edit app_main.py", "done")
	item := find(t, x, "app_main.py")
	if item.First != 1 || item.Written.Count != 2 || item.Written.Last != 3 || item.Seen.Count != 1 || item.Seen.Last != 2 {
		t.Errorf("got %+v, want it written in messages 1 and 3 and seen in 2", item)
	}
}

func TestALineIsTheSameUnderAViewersNumber(t *testing.T) {
	const code = "return total(rows) / count(rows)"
	for _, shown := range []string{"    42\t    " + code, "42:" + code, "00042| " + code, "42→" + code} {
		if item := find(t, indexOf("task", code, shown), code); item.Seen.Count != 1 {
			t.Errorf("%q was not taken for the line that the model wrote", shown)
		}
	}
	const logged = "12:30 the build failed on the second try"
	find(t, indexOf(logged), logged)
}

func TestAPathShowsItsParts(t *testing.T) {
	x := indexOf("task", "cat config.yaml and other.yaml", "/srv/app/config.yaml")
	var shown []string
	x.InMessage(2, func(item int32) { shown = append(shown, x.Items[item].Text) })
	if want := []string{"srv/app/config.yaml", "config.yaml"}; !slices.Equal(shown, want) {
		t.Errorf("the path shows %q, want %q", shown, want)
	}
}

func TestOrigins(t *testing.T) {
	x := indexOf("task", "notes.txt says so.\n```\ndiff src/new.go src/old.go\n```", "ok")
	if got := x.Items[x.Origins[2].File].Text; got != "src/new.go" {
		t.Errorf("a text agent's result is about %q, want src/new.go", got)
	}

	x = New(history.New([]*history.Message{
		{Role: history.Model, Calls: []history.Call{{ID: "1", Name: "read", Arguments: "first.go"}, {ID: "2", Name: "lint", Arguments: "second.go"}}},
		{Role: history.Tool, Answers: "2"},
		{Role: history.Tool, Answers: "1"},
	}, 0, nil))
	if want := []Origin{{"", 0}, {"lint", 1}, {"read", 0}}; !slices.Equal(x.Origins, want) {
		t.Errorf("parallel calls have origins %v, want %v", x.Origins, want)
	}
}
