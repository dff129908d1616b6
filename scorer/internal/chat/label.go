package chat

import (
	"slices"
	"strings"

	"winnow/internal/history"
	"winnow/internal/history/prose"
)

// Labelled returns the turns in which a person and the model talk to each
// other, or none for a run in which they do not. A turn is positive if it holds
// 40% of the content words of a sentence in some later answer.
func Labelled(h *history.History) []Turn {
	const (
		fewestWords = 3   // in a sentence that counts as an answer
		reach       = 200 // turns; keeps the cost linear
	)
	talk := talk(h)
	turns := make([]Turn, len(talk))
	held := make([][]string, len(talk))
	for i, m := range talk {
		turns[i], held[i] = Turn{Text: m.Text(), Index: i, Of: len(talk)}, ContentWords(m.Text())
		if m.Role != history.Model {
			continue
		}
		for sentence := range strings.FieldsFuncSeq(m.Text(), endsSentence) {
			answer := ContentWords(sentence)
			if len(answer) < fewestWords {
				continue
			}
			// The turn just before is in view under any policy.
			for earlier := max(i-reach, 0); earlier < i-1; earlier++ {
				turns[earlier].Positive = turns[earlier].Positive || Answers(held[earlier], answer)
			}
		}
	}
	return turns
}

func endsSentence(r rune) bool { return strings.ContainsRune(".!?\n。！？", r) }

func talk(h *history.History) []*history.Message {
	const fewestTurns = 4
	if !h.HasCalls && !prose.IsChat(h) {
		return nil
	}
	var talk []*history.Message
	for i, m := range h.Messages {
		speaks := m.Role == history.Model && len(m.Calls) == 0 || m.Role == history.User && (!h.HasCalls || h.Person(i))
		if speaks && m.Text() != "" {
			talk = append(talk, m)
		}
	}
	if len(talk) < fewestTurns {
		return nil
	}
	return talk
}

// Answers reports whether a turn holds 40% of an answer. Both are as
// [ContentWords] returns them.
func Answers(turn, answer []string) bool {
	held := 0
	for _, word := range answer {
		if _, found := slices.BinarySearch(turn, word); found {
			held++
		}
	}
	return held > 0 && 5*held >= 2*len(answer)
}

// ContentWords returns the distinct words of text that carry its meaning, in
// lower case and sorted.
func ContentWords(text string) []string {
	var words []string
	for word := range prose.Words(strings.ToLower(text)) {
		if _, empty := slices.BinarySearch(stopWords, word); !empty && len(word) > 1 {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

var stopWords = slices.Sorted(strings.FieldsSeq(`
	about after all also am an and any are as at be because been before being but by can could did do does
	for from had has have he her here him his how if in into is it its just let like ll may me more my need
	no not now of on or other our out please re she should so some than thank thanks that the their them
	then there these they this those to too up us ve very was we were what when where which who why will
	with would yes you your`))
