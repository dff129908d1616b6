package config

import (
	"fmt"
	"slices"
	"strings"
)

// A check returns nil or a fault, so cmp.Or of several gives the first fault.

func require(ok bool, key string, value any, allowed string) *settingError {
	if ok {
		return nil
	}
	return wrong(key, value, allowed)
}

func atLeast[N int | float64](least N, key string, value N) *settingError {
	return require(value >= least, key, value, format(least)+" or more")
}

func oneOf(key, value string, allowed ...string) *settingError {
	return require(slices.Contains(allowed, value), key, value, "one of "+strings.Join(allowed, ", "))
}

func checkEntries[T any](key string, entries []T, check func(entry T, key string) *settingError) *settingError {
	for i, entry := range entries {
		if fault := check(entry, fmt.Sprintf("%s[%d]", key, i)); fault != nil {
			return fault
		}
	}
	return nil
}

// asError keeps a nil pointer from becoming an error that is not nil.
func asError(fault *settingError) error {
	if fault == nil {
		return nil
	}
	return fault
}

type distinct map[string]bool

// add reports whether text is new.
func (d distinct) add(text string) bool {
	isNew := !d[text]
	d[text] = true
	return isNew
}
