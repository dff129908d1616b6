package sieve_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"winnow/internal/base/sieve"
)

func TestASieveAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	join := func(most int, pieces ...string) (text string) {
		for range random.IntN(most + 1) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	matches := 0
	for range 600 {
		expression := join(7, "s", "k", "ask", "K", "é", "\uFFFD", " ", "|", "(", ")", "(s|ak)", "(?i)", "(?i:sk)", "?", "+", "*", "{0,2}", "[sk]", `\b`, "^", "$", ".")
		exact, err := regexp.Compile(expression)
		if err != nil {
			continue
		}
		sieved := sieve.MustCompile(expression)
		for range 20 {
			text := join(6, "s", "S", "ſ", "k", "K", "\u212A", "a", "ask", "é", "É", "\xff", " ")
			want := exact.FindStringSubmatch(text)
			if got := sieved.FindStringSubmatch(text); !slices.Equal(got, want) || sieved.MatchString(text) != (want != nil) {
				t.Fatalf("%q finds %q in %q, want %q", expression, got, text, want)
			}
			matches += min(len(want), 1)
		}
	}
	if matches < 200 {
		t.Errorf("only %d texts matched", matches)
	}
}
