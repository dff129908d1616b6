package words

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"What didn’t Zoë's children buy?": "zoe child buy",
		"She bought running shoes":        "buy run shoe",
		"O'Brien's api_key v2.1":          "obrien api key v2 1",
		"Я живу в Москве":                 "я живу в москве",
		"東京に":                             "東 京 東京 に 京に",
		"ＡＢＣ \xff":                        "abc",
	} {
		if got := strings.Join(Terms(text), " "); got != want {
			t.Errorf("Terms(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMembersIncludeThoseOfMembers(t *testing.T) {
	if got := Members("pet"); !slices.Contains(got, "dog") || !slices.Contains(got, "kitten") || slices.Contains(got, "pet") {
		t.Errorf("Members(pet) = %q", got)
	}
}

func TestPiecesEndWithSentences(t *testing.T) {
	got := slices.Collect(Pieces(" One two three. Four five six seven. Eight ", 25))
	if want := []string{"One two three.", "Four five six seven.", "Eight"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzPieces(f *testing.F) {
	f.Add("One two. Three\n\nfour 東京東京東京。 it's", uint8(3))
	f.Add(strings.Repeat("é\x80", 40), uint8(0))
	f.Fuzz(func(t *testing.T, text string, extra uint8) {
		Terms(text)
		limit := utf8.UTFMax + int(extra)
		pieces := slices.Collect(Pieces(text, limit))
		for _, piece := range pieces {
			if piece == "" || len(piece) > limit || utf8.ValidString(text) && !utf8.ValidString(piece) {
				t.Fatalf("piece %q of %q at limit %d", piece, text, limit)
			}
		}
		unspaced := func(text string) string { return strings.Join(strings.Fields(text), "") }
		if utf8.ValidString(text) && unspaced(strings.Join(pieces, "")) != unspaced(text) {
			t.Fatalf("%q became %q", text, pieces)
		}
	})
}
