package model

import (
	"errors"
	"testing"
)

var replies = []struct{ name, reply, want string }{
	{"bare", `{"colour":"red"}`, "red"},
	{"fenced", "Here it is:\n```json\n{\"colour\":\"red\"}\n```\nAnything else?", "red"},
	{"after reasoning", `<think>{"colour":"blue"}?</think>{"colour":"red"}`, "red"},
	{"a tag in a value", `{"colour":"</think>"}`, "</think>"},
	{"after stray braces", `I fill in {colour}: {"colour":"red"}`, "red"},
	{"after another object", `{"note":1} {"colour":"red"}`, "red"},
	{"unfinished", `{"all":[{"colour":"red"},`, ""},
	{"another question's answer", `{"error":"no"}`, ""},
	{"wrong type", `{"colour":7}`, ""},
	{"empty", "", ""},
}

func TestDecode(t *testing.T) {
	for _, tt := range replies {
		var got colour
		if err := decode(tt.reply, "colour", &got); got.Colour != tt.want || (err != nil) != (tt.want == "") {
			t.Errorf("%s: got %q, %v; want %q", tt.name, got.Colour, err, tt.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, tt := range replies {
		f.Add(tt.reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		if err := decode(reply, "colour", &colour{}); err != nil && !errors.Is(err, ErrMalformed) {
			t.Errorf("decode = %v, want ErrMalformed", err)
		}
	})
}
