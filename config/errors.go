package config

import (
	"fmt"
	"strconv"

	"winnow/internal/base/typo"
)

// A settingError says what is wrong with one setting.
type settingError struct {
	key    string
	value  string // quoted; empty if it is missing or may be a secret
	origin string // the flag, the variable, or the file and line
	fault  string
}

func (e *settingError) Error() string {
	text := e.key
	if e.value != "" {
		text += " = " + e.value
	}
	if e.origin != "" {
		text += " (from " + e.origin + ")"
	}
	return text + ": " + e.fault
}

// wrong reports a value that is not a secret.
func wrong(key string, value any, allowed string) *settingError {
	return &settingError{key: key, value: strconv.Quote(format(value)), fault: "must be " + allowed}
}

// faulty reports a setting without showing its value.
func faulty(key, fault string, args ...any) *settingError {
	return &settingError{key: key, fault: fmt.Sprintf(fault, args...)}
}

func (e *settingError) from(origin string) *settingError {
	e.origin = origin
	return e
}

// closest returns the known name that name is a slip for, or "".
func closest(name string, known []string) string {
	best, fewest := "", 3
	for _, candidate := range known {
		if edits := typo.Distance(name, candidate); edits < fewest {
			best, fewest = candidate, edits
		}
	}
	return best
}
