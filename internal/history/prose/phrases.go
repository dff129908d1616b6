package prose

// A Word is the hash of a word, whatever the case of its ASCII letters. It is the same
// in every process.
type Word uint32

// Hash returns a word's hash, by FNV-1a.
func Hash(word string) Word {
	hash := Word(2166136261)
	for i := range len(word) {
		hash = (hash ^ Word(word[i]|0x20)) * 16777619
	}
	return hash
}

// Hashes returns the words of some texts.
func Hashes(texts ...string) (words []Word) {
	for _, text := range texts {
		for word := range Words(text) {
			words = append(words, Hash(word))
		}
	}
	return words
}

// Phrases is a set of runs of three words. It recognises a text however that was
// wrapped, indented or marked up.
type Phrases map[uint64]bool

func phraseAt(words []Word, n int) uint64 {
	return uint64(words[n])<<32 ^ uint64(words[n+1])<<16 ^ uint64(words[n+2])
}

// Add puts the phrases of a text into the set.
func (set Phrases) Add(words []Word) {
	for n := range len(words) - 2 {
		set[phraseAt(words, n)] = true
	}
}

// HoldsMost reports whether the set has at least half of a text's phrases.
func (set Phrases) HoldsMost(words []Word) bool {
	held := 0
	for n := range len(words) - 2 {
		if set[phraseAt(words, n)] {
			held++
		}
	}
	return 2*held >= len(words)-2
}
