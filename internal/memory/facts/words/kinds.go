package words

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed kinds.txt
var kindsFile string

var kinds = sync.OnceValue(func() map[string][]string {
	direct := map[string][]string{}
	for line := range strings.Lines(kindsFile) {
		if names, members, ok := strings.Cut(line, ":"); ok && !strings.HasPrefix(line, "#") {
			for _, name := range Terms(names) {
				direct[name] = Terms(members)
			}
		}
	}
	all := map[string][]string{}
	for name, members := range direct {
		found := slices.Clone(members)
		for _, member := range members {
			found = append(found, direct[member]...)
		}
		slices.Sort(found)
		all[name] = slices.DeleteFunc(slices.Compact(found), func(term string) bool { return term == name })
	}
	return all
})

// Members returns the terms of the things in the category that a term names,
// if it names one. The caller must not change them.
func Members(term string) []string { return kinds()[term] }
