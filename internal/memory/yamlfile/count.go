package yamlfile

import (
	"bytes"
	"regexp"

	"winnow/internal/base/rawjson"
)

// entry matches the start of a line as an export writes it, up to its value.
var entry = regexp.MustCompile(`^( *(?:- )?)\pL[\pL\pN_.@-]*:(?: |$)`)

// mostValues bounds the values in a file without parsing it. Any punctuation may
// begin one, but a long text is full of that. So texts are passed over for as long
// as each line has had a form that leaves no doubt about where they are.
func mostValues(file []byte) (values int) {
	const perEntry, perMark = 2, 2
	rest, textBeyond := bytes.TrimPrefix(file, []byte("\ufeff")), -1 // the indentation that a block of text exceeds
	for len(rest) > 0 && values <= maxValues {
		line, after, _ := bytes.Cut(rest, []byte("\n"))
		line = bytes.TrimSuffix(line, []byte("\r"))
		content := bytes.TrimLeft(line, " ")
		if bytes.ContainsAny(line, "\x00\r\u0085\u2028\u2029") { // UTF-16, or a line break to YAML
			break
		}
		switch {
		case len(content) == 0, textBeyond >= 0 && len(line)-len(content) > textBeyond:
		case content[0] == '#', string(line) == "---":
			values, textBeyond = values+1, -1
		default:
			match := entry.FindSubmatchIndex(line[:min(len(line), 200)])
			if match == nil || !endsOnItsLine(line[match[1]:]) {
				return values + perMark*marks(rest)
			}
			values, textBeyond = values+perEntry, -1
			if content[0] == '-' {
				values++
			}
			if value := bytes.TrimLeft(line[match[1]:], " "); len(value) > 0 && (value[0] == '|' || value[0] == '>') {
				textBeyond = match[3]
			}
		}
		rest = after
	}
	return values + perMark*marks(rest)
}

// endsOnItsLine reports whether a value opens no quote or bracket that goes on.
func endsOnItsLine(value []byte) bool {
	value = bytes.Trim(value, " ")
	if len(value) == 0 || string(value) == "[]" || string(value) == "{}" {
		return true
	}
	switch value[0] {
	case '\'':
		return len(value) > 1 && value[len(value)-1] == '\'' && !bytes.Contains(bytes.ReplaceAll(value[1:len(value)-1], []byte("''"), nil), []byte("'"))
	case '"':
		return rawjson.SkipValue(value, 0) == len(value)
	}
	return !bytes.ContainsAny(value[:1], "[{&!\t")
}

func marks(text []byte) (count int) {
	for _, mark := range []byte(",:-[{?#") {
		count += bytes.Count(text, []byte{mark})
	}
	return count
}
