package agent

import (
	"fmt"
	"maps"
	"os"
	"slices"
)

// A fileVariable is a variable that one of the agent's own files sets. It outranks an
// inherited variable. Where an agent ranks a file lower, the file's variable is recorded
// only if none is inherited.
type fileVariable struct {
	value, file string
	final       bool // nothing that winnow passes to the agent can outrank it
}

// variable returns the first of the named variables that has a value, as the
// agent will see it without winnow.
func (l *Launch) variable(names ...string) string {
	for _, name := range names {
		value := os.Getenv(name)
		if own, found := l.fromFiles[name]; found {
			value = own.value
		}
		if value != "" {
			return value
		}
	}
	return ""
}

// Variables returns what the agent gets beside the inherited variables, as NAME=value.
func (l *Launch) Variables() (list []string) {
	for _, name := range slices.Sorted(maps.Keys(l.set)) {
		list = append(list, name+"="+l.set[name])
	}
	return list
}

// checkVariables fails if the agent would ignore a variable that winnow sets.
func (l *Launch) checkVariables() error {
	for _, name := range slices.Sorted(maps.Keys(l.set)) {
		switch own := l.fromFiles[name]; {
		case !own.final || own.value == l.set[name]:
		case name == "NO_PROXY" || name == "no_proxy":
			return fmt.Errorf("the agent would call winnow through your HTTP proxy; add %s to %s in %s", loopback, name, own.file)
		default:
			return fmt.Errorf("winnow needs to set %s for the agent, but cannot override the value in %s", name, own.file)
		}
	}
	return nil
}
