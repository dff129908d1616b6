package charset

import (
	"strings"
	"testing"
)

func TestAFileIsInTheEncodingThatItsMarkOrTheUserNames(t *testing.T) {
	for _, tt := range []struct{ content, name string }{
		{"aé", ""}, {"\xef\xbb\xbfaé", ""}, {"\xff\xfea\x00\xe9\x00", ""}, {"\xfe\xff\x00a\x00\xe9", ""},
		{"a\xe9", "Windows-1252"}, {"a\x00\xe9\x00", "utf-16le"}, {"\xef\xbb\xbfaé", "latin1"},
	} {
		if got, err := Decode([]byte(tt.content), tt.name); got != "aé" || err != nil {
			t.Errorf("Decode(%q, %q) = %q, %v", tt.content, tt.name, got, err)
		}
	}
}

func TestAnythingElseGetsAMessage(t *testing.T) {
	for _, tt := range []struct{ content, name, want string }{
		{"é\nb\xe9\n", "", "line 2 is not UTF-8"},
		{"\xef\xbb\xbfa\xe9", "", "--encoding windows-1252"},
		{"a\xe9", "utf-8", "line 1 is not UTF-8"},
		{"a\x00b\x00", "", "--encoding utf-16le"},
		{"\xff\xfe\x00\x00a\x00\x00\x00", "", "save it as UTF-8"},
		{"a", "klingon", `"klingon" is not a known one`},
	} {
		if _, err := Decode([]byte(tt.content), tt.name); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("Decode(%q, %q) fails with %v, want %q", tt.content, tt.name, err, tt.want)
		}
	}
}
