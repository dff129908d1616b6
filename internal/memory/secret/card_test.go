package secret

import (
	"cmp"
	"strings"
	"testing"
)

func TestCardNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"4111111111111111":                                                "#",
		"pay 5555 5555 5555 4444.":                                        "pay #.",
		"3782-822463-10005 or 6011.1111.1111.1117":                        "# or #",
		"room 12 4242 4242 4242 4242 today":                               "room 12 # today",
		"4242\u00a04242\u00a04242\u00a04242":                              "#",
		"カード４２４２４２４２４２４２４２４２です":                                           "カード#です",
		"my card is 1234 5678 9012 3456, 12/2030, cvc: 123":               "my card is #, …, cvc: …",
		"order 4111111111111112 at 1767050000006":                         "",
		"p = 0.4111111111111111, id a4111111111111111, 4111111111111111f": "",
		"call +49 30 4111 1111 111, or on 2024-05-08 10:00":               "",
		"no4111111111111111":                                              "no#",
		"card:\n4111\n1111\n1111\n1111":                                   "card:\n#",
		"4111\n1111\n1111\n1111":                                          "",
		"550e8400-4111-1111-1111-111111111111":                            "",
	} {
		_, found := Find(text)
		if got := strings.ReplaceAll(MaskCards(text), cardMask, "#"); got != cmp.Or(want, text) || found != (want != "") {
			t.Errorf("%q gives %q and %t, want %q", text, got, found, want)
		}
	}
}
