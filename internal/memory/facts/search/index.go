// Package search ranks short texts for a question, by their words, their
// metadata and their embeddings. It does no I/O and reads no clock.
package search

import (
	"cmp"
	"slices"
	"time"

	"winnow/internal/memory/facts/dates"
)

const (
	// episodeGap is the silence that ends an episode.
	episodeGap = time.Hour
	maxEpisode = 128
	// prefixLength is how many bytes related words must share.
	prefixLength = 4
)

// A Document is a text to be found.
type Document struct {
	ID   string
	Text string // a leading "Name: " is read as its speaker
	Time time.Time
	// Thread names the documents that follow one another, such as the turns of
	// one conversation. They must be added in order.
	Thread string
	// Group is what a [Query] may leave out.
	Group    string
	Tokens   int
	Keywords []string
	Entities []string
	Dates    []dates.Span // what the text is about, besides the dates in it
}

type (
	docNumber  int32
	termNumber int32
)

type posting struct {
	doc     docNumber
	episode int32
}

type term struct {
	text        string
	postings    []posting   // in order of document
	spoke       []docNumber // the documents whose speaker it names, in order
	capitalised int         // the postings that write it with a capital
}

// An episode is a run of one thread's documents with no long silence in it.
type episode struct {
	docs []*doc
	last time.Time
}

// An Index may be searched concurrently, but not while it is changed.
type Index struct {
	docs      []*doc // nil where one was removed
	numbers   map[string]docNumber
	terms     []term
	byText    map[string]termNumber
	byPrefix  map[string][]termNumber
	episodes  []episode
	open      map[string]int32 // each thread's last episode
	byMonth   map[month][]docNumber
	groups    map[string]int32
	groupOf   []int32 // by document
	vectors   vectors
	usedTerms int // that some live document has
	length    int // the terms of all live documents
}

// New returns an empty index.
func New() *Index {
	return &Index{
		numbers: map[string]docNumber{}, byText: map[string]termNumber{}, byPrefix: map[string][]termNumber{},
		open: map[string]int32{}, byMonth: map[month][]docNumber{}, groups: map[string]int32{},
	}
}

// Terms counts the different terms of the documents.
func (x *Index) Terms() int { return x.usedTerms }

// Add indexes a document, unless its ID is known.
func (x *Index) Add(document Document) {
	if _, known := x.numbers[document.ID]; known {
		return
	}
	number := docNumber(len(x.docs))
	d := x.analyse(document)
	d.number = number
	x.docs = append(x.docs, d)
	x.numbers[d.id] = number
	x.length += d.length
	if _, known := x.groups[document.Group]; !known {
		x.groups[document.Group] = int32(len(x.groups))
	}
	x.groupOf = append(x.groupOf, x.groups[document.Group])
	x.joinEpisode(d, document.Group+"/"+document.Thread)
	for _, u := range d.uses {
		t := &x.terms[u.term]
		t.postings = append(t.postings, posting{number, d.episode})
		if len(t.postings) == 1 {
			x.usedTerms++
		}
		if u.capitalised {
			t.capitalised++
		}
	}
	if d.speaker != noTerm {
		x.terms[d.speaker].spoke = append(x.terms[d.speaker].spoke, number)
	}
	for _, m := range d.months() {
		x.byMonth[m] = append(x.byMonth[m], number)
	}
}

func (x *Index) joinEpisode(d *doc, thread string) {
	last, ok := x.open[thread]
	if !ok || len(x.episodes[last].docs) >= maxEpisode || d.time.Sub(x.episodes[last].last).Abs() > episodeGap {
		last = int32(len(x.episodes))
		x.episodes = append(x.episodes, episode{})
		x.open[thread] = last
	}
	d.episode, d.place = last, len(x.episodes[last].docs)
	x.episodes[last] = episode{docs: append(x.episodes[last].docs, d), last: d.time}
}

// Remove forgets a document: it is not found, and lends nothing to its neighbours.
func (x *Index) Remove(id string) {
	number, known := x.numbers[id]
	if !known {
		return
	}
	d := x.docs[number]
	x.length -= d.length
	for _, u := range d.uses {
		t := &x.terms[u.term]
		at, _ := slices.BinarySearchFunc(t.postings, number, func(p posting, n docNumber) int { return cmp.Compare(p.doc, n) })
		t.postings = slices.Delete(t.postings, at, at+1)
		if len(t.postings) == 0 {
			x.usedTerms--
		}
		if u.capitalised {
			t.capitalised--
		}
	}
	if d.speaker != noTerm {
		x.terms[d.speaker].spoke = without(x.terms[d.speaker].spoke, number)
	}
	for _, m := range d.months() {
		x.byMonth[m] = without(x.byMonth[m], number)
	}
	x.vectors.remove(number)
	run := &x.episodes[d.episode]
	run.docs = slices.Delete(run.docs, d.place, d.place+1)
	for _, later := range run.docs[d.place:] {
		later.place--
	}
	x.docs[number] = nil
	delete(x.numbers, id)
}

func without(sorted []docNumber, number docNumber) []docNumber {
	at, _ := slices.BinarySearch(sorted, number)
	return slices.Delete(sorted, at, at+1)
}

func (x *Index) intern(text string) termNumber {
	number, known := x.byText[text]
	if !known {
		number = termNumber(len(x.terms))
		x.terms = append(x.terms, term{text: text})
		x.byText[text] = number
		if len(text) >= prefixLength && text[0] > '9' {
			x.byPrefix[text[:prefixLength]] = append(x.byPrefix[text[:prefixLength]], number)
		}
	}
	return number
}

// neighbour returns the turn so many places from d in its episode, or nil. A
// document with no speaker stands alone.
func (x *Index) neighbour(d *doc, offset int) *doc {
	run, place := x.episodes[d.episode].docs, d.place+offset
	if place < 0 || place >= len(run) || offset != 0 && (d.speaker == noTerm || run[place].speaker == noTerm) {
		return nil
	}
	return run[place]
}

func (d *doc) use(number termNumber) (use, bool) {
	i, found := slices.BinarySearchFunc(d.uses, number, func(u use, n termNumber) int { return cmp.Compare(u.term, n) })
	if !found {
		return use{}, false
	}
	return d.uses[i], true
}
