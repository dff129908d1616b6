package source

import (
	"strings"

	"winnow/internal/memory/facts/ledger"
	"winnow/internal/memory/facts/words"
)

// Echoes returns the IDs of the attached facts that a reply repeats: it has a
// name or number of theirs, or half of their words, that the question lacks.
func Echoes(reply, question string, attached []*ledger.Fact) []string {
	said, asked := termSet(reply), termSet(question)
	var echoes []string
	for _, fact := range attached {
		text := fact.Text
		if speaker, rest, ok := strings.Cut(text, ": "); ok && len(fact.Origins) > 0 && !strings.Contains(speaker, " ") {
			text = rest
		}
		news, repeated, named := 0, 0, false
		for i, word := range words.Split(text) {
			term := word.Term()
			if term == "" || asked[term] {
				continue
			}
			news++
			if said[term] {
				repeated++
				named = named || word.Capitalised && i > 0 || len(term) > 2 && strings.ContainsAny(term, "0123456789")
			}
		}
		if named || repeated > 0 && 2*repeated >= news {
			echoes = append(echoes, fact.ID)
		}
	}
	return echoes
}

func termSet(text string) map[string]bool {
	terms := map[string]bool{}
	for _, term := range words.Terms(text) {
		terms[term] = true
	}
	return terms
}
