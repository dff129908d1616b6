package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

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

// faulty reports a setting without showing its value.
func faulty(key, fault string, args ...any) error {
	return &settingError{key: key, fault: fmt.Sprintf(fault, args...)}
}

// require returns nil if ok, so cmp.Or of several gives the first fault. It
// shows the value, which must not be a secret.
func require(ok bool, key string, value any, allowed string) error {
	if ok {
		return nil
	}
	return &settingError{key: key, value: strconv.Quote(format(value)), fault: "must be " + allowed}
}

func atLeast[N int | float64](least N, key string, value N) error {
	return require(value >= least, key, value, format(least)+" or more")
}

func oneOf(key, value string) error {
	return require(slices.Contains(choices[key], value), key, value, "one of "+strings.Join(choices[key], ", "))
}

// within turns the fault of a group's setting into one of the whole configuration.
func within(group string, err error) error {
	if fault, ok := errors.AsType[*settingError](err); ok {
		fault.key = join(group, fault.key)
	}
	return err
}

func checkEntries[T any](list string, entries []T, check func(T) error) error {
	for i, entry := range entries {
		if err := check(entry); err != nil {
			return within(entryKey(list, i), err)
		}
	}
	return nil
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
