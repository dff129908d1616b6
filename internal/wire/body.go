package wire

import (
	"bytes"

	"winnow/internal/base/rawjson"
	"winnow/internal/history"
)

// A spelling records the commas and white space between the elements of a history. With this
// record, a request can be forwarded byte for byte after its body has been freed.
type spelling struct {
	gaps []gap
	// shorthand holds the client's value if the history was not a list, such as a plain
	// string.
	shorthand rawjson.Value
}

// A gap records the comma and white space before an element. The field "from" is that
// element's index. Most elements have the same text before them, so a new gap is recorded
// only where that text changes. The list's closing bracket counts as one more element.
type gap struct {
	from int
	text []byte
}

func (s *spelling) note(element int, text []byte) {
	if len(s.gaps) == 0 || !bytes.Equal(s.gaps[len(s.gaps)-1].text, text) {
		s.gaps = append(s.gaps, gap{element, bytes.Clone(text)})
	}
}

// Body returns the request as the client sent it, byte for byte.
func (r *Request) Body() history.Body {
	envelope := r.Envelope.Value
	start, end := r.Envelope.Find(r.Format.Key())
	if r.spelling.shorthand != nil {
		return history.Body{{Bytes: envelope[:start]}, {Bytes: r.spelling.shorthand}, {Bytes: envelope[end:]}}
	}
	elements, gaps := r.History.Elements(), r.spelling.gaps
	body := append(make(history.Body, 0, 2*len(elements)+3), history.Segment{Bytes: envelope[:start+1]})
	for i := range len(elements) + 1 {
		if len(gaps) > 1 && gaps[1].from == i {
			gaps = gaps[1:]
		}
		if len(gaps[0].text) > 0 {
			body = append(body, history.Segment{Bytes: gaps[0].text})
		}
		if i < len(elements) {
			body = append(body, history.Segment{Bytes: elements[i].Raw, From: elements[i]})
		}
	}
	return append(body, history.Segment{Bytes: envelope[end-1:]})
}

var comma = []byte(",")

// Render returns the body that consists of an envelope with the given elements as its
// history. Each Part becomes one element.
func Render(format Format, envelope rawjson.Indexed, elements []Part) history.Body {
	start, end := envelope.Find(format.Key())
	body := append(make(history.Body, 0, 2*len(elements)+2), history.Segment{Bytes: envelope.Value[:start+1]})
	for i, element := range elements {
		if i > 0 {
			body = append(body, history.Segment{Bytes: comma})
		}
		segment := history.Segment{Bytes: element.Raw}
		if element.Of != nil {
			segment.From = element.Of.Element
		}
		body = append(body, segment)
	}
	return append(body, history.Segment{Bytes: envelope.Value[end-1:]})
}

// CountElements returns how many elements a body from [Render] has in its history.
func CountElements(body history.Body) int { return (len(body) - 1) / 2 }
