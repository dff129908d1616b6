package search

import (
	"slices"
	"time"

	"winnow/internal/memory/facts/dates"
	"winnow/internal/memory/facts/words"
)

// A Query is a planned search.
type Query struct {
	Terms    []string     // in the question's order
	Keywords []string     // further terms, which count for less
	Entities []string     // the terms of those whom the question is about
	Dates    []dates.Span // the times that it is about
	AsksWhen bool
	Vector   []float32 // nil leaves the embeddings out
	// Hides reports whether a group must not be found. Nil hides none.
	Hides func(group string) bool
}

// Plan makes a query by rules. The asker is the speaker whom "I" stands for.
func Plan(question, asker string, now time.Time) Query {
	var q Query
	text := words.Split(question)
	inDate := make([]bool, len(text))
	for _, mention := range dates.Find(text, now) {
		q.Dates = append(q.Dates, mention.Span)
		for i := mention.Start; i < mention.End; i++ {
			inDate[i] = true
		}
	}
	q.Dates = q.Dates[:min(len(q.Dates), maxDates)]
	for i, word := range text {
		switch term := word.Term(); {
		case term == "":
		case inDate[i] || framing[term]:
			q.Keywords = append(q.Keywords, term)
		default:
			q.Terms = append(q.Terms, term)
		}
		q.AsksWhen = q.AsksWhen || asksWhen(text, i)
	}
	if slices.ContainsFunc(text, words.Word.FirstPerson) {
		q.Entities = words.Terms(asker)
	}
	return q
}

func asksWhen(text []words.Word, i int) bool {
	if i == 0 {
		return text[0].Plain == "when"
	}
	switch text[i-1].Plain {
	case "how":
		return text[i].Plain == "long"
	case "what", "which":
		return slices.Contains([]string{"year", "month", "week", "day", "date", "time"}, text[i].Plain)
	}
	return false
}

// framing holds the terms that shape a question more often than they name its topic.
var framing = func() map[string]bool {
	terms := map[string]bool{}
	for _, term := range words.Terms("kind type sort way thing mention say tell describe discuss talk remember remind know think likely according regarding") {
		terms[term] = true
	}
	return terms
}()
