package tokens

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func checkCuts(t *testing.T, text string, limit int) {
	t.Helper()
	encoding := O200k()
	head, tail := encoding.Head(text, limit), encoding.Tail(text, limit)
	if !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) {
		t.Fatalf("%+q and %+q are not the ends of %+q", head, tail, text)
	}
	for cut, at := range map[string]int{head: len(head), tail: len(text) - len(tail)} {
		count := encoding.Count(cut)
		var fault string
		switch {
		case count > max(limit, 0):
			fault = "is over the limit"
		case utf8.RuneCountInString(text[:at])+utf8.RuneCountInString(text[at:]) != utf8.RuneCountInString(text):
			fault = "splits a character"
		case cut == text:
		case encoding.Count(text) <= limit:
			fault = "is not the whole text, which fits"
		case limit >= 4 && cut == "":
			fault = "is empty"
		case count < limit-limit/100-8-3*min(maxWord, len(cut)/3+1):
			fault = "is needlessly short"
		}
		if fault != "" {
			t.Fatalf("%+q cut to %d tokens: %+q (%d tokens) %s", text, limit, cut, count, fault)
		}
	}
}

func TestCutsKeepTheirPromises(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 1000 {
		checkCuts(t, randomText(random, fragments, random.IntN(200)), random.IntN(80)-1)
	}
	for _, text := range hardTexts(3000) {
		for _, limit := range []int{1, 4, 20, 600, math.MaxInt} {
			checkCuts(t, text, limit)
		}
	}
}

func TestCutsLeaveNoHalfOfANumber(t *testing.T) {
	text := strings.Repeat("order 1234567 ", 50)
	for limit := 12; limit < 40; limit++ {
		for _, word := range strings.Fields(O200k().Head(text, limit) + " " + O200k().Tail(text, limit)) {
			if word != "order" && word != "1234567" {
				t.Errorf("a cut to %d tokens left %q", limit, word)
			}
		}
	}
}

func TestCutsNeverLookFarPastWhatTheyReturn(t *testing.T) {
	for name, text := range hardTexts(1 << 16) {
		looked := 0
		head := O200k().longest(len(text), 30, func(size int) string {
			looked += size
			return text[:size]
		})
		if looked > 40*len(head) {
			t.Errorf("%s: looked at %d bytes to return %d", name, looked, len(head))
		}
	}
}

func FuzzCuts(f *testing.F) {
	f.Add(strings.Join(fragments, ""), uint8(9))
	f.Add(strings.Repeat("\x80", 40), uint8(4))
	f.Fuzz(func(t *testing.T, text string, limit uint8) { checkCuts(t, text, int(limit)) })
}
