// Package items finds the things in a history that a model may write again:
// values, such as paths and identifiers, and whole lines.
//
// Building an index takes time linear in the history. Everything is numbered in
// order of first appearance, so nothing depends on the order of a map.
package items

import (
	"sort"
	"strings"

	"winnow/internal/history"
)

// None stands for an absent item, line, place or message.
const None = -1

// An Item is a distinct value, or the content of a distinct line.
type Item struct {
	Text   string
	IsLine bool

	Written Sightings // in the model's messages
	Seen    Sightings // in all others

	First    int32 // the first message that holds it
	Smallest int32 // the size in bytes of the smallest message that holds it
	Place    int32 // where it last stands

	parts span
}

// Sightings counts the messages of one kind that hold an item.
type Sightings struct {
	Count int32
	Last  int32 // a message, or None
	Place int32 // where it stands in Last
}

// A Line is a distinct line of text, with its indentation.
type Line struct {
	Text     string
	Indent   int32 // bytes of space before its text
	Numbered bool  // it begins with a line number
	Item     int32 // None if it is too short or too long to be an item
	Place    int32 // where it last stands
	Count    int32 // of the places where it stands

	values span
}

// A Mention is a value within a line.
type Mention struct {
	Item   int32
	Offset int32
}

// A Place is one occurrence of a line.
type Place struct {
	Line    int32
	Message int32
	Offset  int32 // in the message's readable text
	Action  bool  // in a call's arguments or a fenced block
}

type span struct{ start, end int32 }

// An Index holds the items of a history. It does not change once built.
type Index struct {
	History *history.History
	Items   []Item
	Lines   []Line
	Places  []Place  // in the order of the history; blank lines have none
	Texts   []string // each message's readable text
	Origins []Origin // of each message

	firstPlace []int32 // for each message, and one past the last
	mentions   []Mention
	parts      []int32
	lineIDs    map[string]int32
	valueItems map[string]int32
	lineItems  map[string]int32
}

// New indexes a history.
func New(h *history.History) *Index {
	x := &Index{History: h, Texts: make([]string, len(h.Messages))}
	rows := 0
	for i, m := range h.Messages {
		x.Texts[i] = m.Readable()
		rows += min(strings.Count(x.Texts[i], "\n"), len(x.Texts[i])/16) + 1
	}
	x.Places = make([]Place, 0, rows)
	x.Lines = make([]Line, 0, rows/2)
	x.Items = make([]Item, 0, rows)
	x.lineIDs = make(map[string]int32, rows/2)
	x.valueItems = make(map[string]int32, rows/2)
	x.lineItems = make(map[string]int32, rows/2)

	for i := range h.Messages {
		x.firstPlace = append(x.firstPlace, int32(len(x.Places)))
		x.addMessage(int32(i))
	}
	x.firstPlace = append(x.firstPlace, int32(len(x.Places)))
	x.linkParts()
	x.findOrigins()
	return x
}

func (x *Index) addMessage(message int32) {
	m := x.History.Messages[message]
	fenced := false
	for offset, text := range splitLines(x.Texts[message]) {
		if strings.HasPrefix(text, "```") {
			fenced = !fenced
		}
		id := x.internLine(text)
		line, place := &x.Lines[id], int32(len(x.Places))
		x.Places = append(x.Places, Place{
			Line: id, Message: message, Offset: int32(offset), Action: fenced || offset >= len(m.Text()),
		})
		line.Place = place
		line.Count++
		if line.Item != None {
			x.sight(line.Item, place, m.Role)
		}
		for _, mention := range x.Mentions(id) {
			x.sight(mention.Item, place, m.Role)
		}
	}
}

func (x *Index) internLine(text string) int32 {
	if id, known := x.lineIDs[text]; known {
		return id
	}
	copied, numbered := content(text)
	line := Line{Text: text, Indent: int32(len(text) - len(strings.TrimLeft(text, " \t"))), Numbered: numbered, Item: None}
	if len(copied) >= minLine && len(copied) <= maxLine {
		line.Item = x.internItem(x.lineItems, copied, true)
	}
	line.values.start = int32(len(x.mentions))
	for offset, value := range Values(text) {
		x.mentions = append(x.mentions, Mention{x.internItem(x.valueItems, value, false), int32(offset)})
	}
	line.values.end = int32(len(x.mentions))

	id := int32(len(x.Lines))
	x.lineIDs[text] = id
	x.Lines = append(x.Lines, line)
	return id
}

func (x *Index) internItem(ids map[string]int32, text string, isLine bool) int32 {
	id, known := ids[text]
	if !known {
		id = int32(len(x.Items))
		ids[text] = id
		never := Sightings{Last: None, Place: None}
		x.Items = append(x.Items, Item{Text: text, IsLine: isLine, Written: never, Seen: never, First: None})
	}
	return id
}

func (x *Index) sight(id, place int32, by history.Role) {
	item, message := &x.Items[id], x.Places[place].Message
	sightings := &item.Seen
	if by == history.Model {
		sightings = &item.Written
	}
	if sightings.Last != message {
		sightings.Count++
		sightings.Last = message
	}
	sightings.Place, item.Place = place, place

	size := int32(len(x.Texts[message]))
	if item.First == None {
		item.First, item.Smallest = message, size
	}
	item.Smallest = min(item.Smallest, size)
}

func (x *Index) linkParts() {
	for i := range x.Items {
		item := &x.Items[i]
		if item.IsLine {
			continue
		}
		item.parts.start = int32(len(x.parts))
		for part := range parts(item.Text) {
			if id, known := x.valueItems[part]; known {
				x.parts = append(x.parts, id)
			}
		}
		item.parts.end = int32(len(x.parts))
	}
}

// Span returns the places of a message, as a range of x.Places.
func (x *Index) Span(message int) (start, end int32) {
	return x.firstPlace[message], x.firstPlace[message+1]
}

// PlacesIn is like Span, for the lines that overlap a part of a message's text.
func (x *Index) PlacesIn(message, from, to int) (start, end int32) {
	start, end = x.Span(message)
	places := x.Places[start:end]
	first := sort.Search(len(places), func(n int) bool { return int(places[n].Offset)+len(x.Lines[places[n].Line].Text) > from })
	past := sort.Search(len(places), func(n int) bool { return int(places[n].Offset) >= to })
	return start + int32(first), start + int32(past)
}

// LastMessage returns the last message that holds a value, or None.
func (x *Index) LastMessage(value string) int {
	item, known := x.valueItems[value]
	if !known {
		return None
	}
	return int(x.Places[x.Items[item].Place].Message)
}

// Mentions returns the values in a line, from left to right.
func (x *Index) Mentions(line int32) []Mention {
	values := x.Lines[line].values
	return x.mentions[values.start:values.end]
}

// Parts returns the other values that a value contains, such as the name of
// the file at the end of a path.
func (x *Index) Parts(item int32) []int32 {
	parts := x.Items[item].parts
	return x.parts[parts.start:parts.end]
}
