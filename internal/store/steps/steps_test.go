package steps

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
	"winnow/internal/store"
	"winnow/internal/turn"
)

func bytesOf(pieces []store.Piece) (texts [][]byte) {
	for _, piece := range pieces {
		texts = append(texts, piece.Bytes)
	}
	return texts
}

func TestAChangeInOnePlaceLeavesTheOtherPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < 60_000 {
		text = fmt.Append(text, "word", random.IntN(1000), " ")
	}
	known := map[history.Sum]bool{}
	for _, piece := range cut(nil, text) {
		known[piece.Sum] = true
	}
	for range 50 {
		at := random.IntN(len(text))
		changed := slices.Concat(text[:at], []byte("today is Tuesday"), text[at:])
		pieces := cut(nil, changed)
		if !bytes.Equal(bytes.Join(bytesOf(pieces), nil), changed) {
			t.Fatal("the pieces do not make up the text")
		}
		fresh := slices.DeleteFunc(pieces, func(p store.Piece) bool { return known[p.Sum] })
		if size := len(bytes.Join(bytesOf(fresh), nil)); size > len(text)/5 {
			t.Errorf("a change at %d made %d bytes new", at, size)
		}
	}
}

func FuzzQuotesComeBackOrLeaveValidHoles(f *testing.F) {
	f.Add("before", "one rule\nwith \"two\" lines, and C:\\new\\name")
	f.Add("\\", "\x00\\\n")
	f.Fuzz(func(t *testing.T, own, rule string) {
		texts := map[string]string{"short\x00\"": "secret", "long": "secret " + strings.ToValidUTF8(rule, "")}
		additions := turn.Additions{Rules: "<rules>\n" + texts["long"] + "\nsecret\n</rules>"}
		for name, text := range texts {
			additions.Quotes = append(additions.Quotes, turn.Quote{Name: name, Text: text})
		}
		own = strings.ReplaceAll(own, "<", "") + "my own secret\n\n"
		body := rawjson.Object().WithText("content", own+additions.Rules)
		kept := withholder(additions)(body)

		whole, holes, _ := restore(t.Context(), kept, func(_ context.Context, name string) (string, bool, error) { return texts[name], true, nil })
		if holes > 0 || !bytes.Equal(whole, body) {
			t.Errorf("%s came back as %s", body, whole)
		}
		erased, holes, _ := restore(t.Context(), kept, func(context.Context, string) (string, bool, error) { return "", false, nil })
		if want := rawjson.Object().WithText("content", own+"<rules>\n"+Hole+"\n"+Hole+"\n</rules>"); holes != 2 || !bytes.Equal(erased, want) {
			t.Errorf("%s was erased to %s", body, erased)
		}
	})
}
