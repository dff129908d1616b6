package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const variablePrefix = "WINNOW_"

// Load returns the valid configuration that the parsed flags, the variables and
// the file describe. The flags are those of [AddFlags], and getenv is usually
// [os.Getenv]. An error names the setting and its source, and never shows a secret.
//
// A command may offer only some of the flags. One without --upstream needs no upstream.
func Load(flags *pflag.FlagSet, getenv func(string) string) (Config, error) {
	l := &loader{config: Default(), flags: flags, lookup: getenv, origins: map[string]string{}, asked: map[string]bool{}}
	l.asked[variablePrefix+"KEY"] = true // other subcommands read it; it is no misspelt WINNOW_KEEP
	err := l.load()
	if fault, ok := errors.AsType[*settingError](err); ok && fault.origin == "" {
		// A key that is missing from an entry has the entry's place.
		entry := fault.key[:strings.LastIndex(fault.key, "]")+1]
		fault.origin = cmp.Or(l.reading, l.origins[fault.key], l.origins[entry])
	}
	if err != nil {
		return Config{}, err
	}
	return l.config, nil
}

// A loader applies the three levels of settings, the weakest first.
type loader struct {
	config Config
	flags  *pflag.FlagSet
	lookup func(string) string

	reading string            // the flag, the variable, or the file and line being read
	level   map[string]string // by key, where the level being read named it
	origins map[string]string // the same, for the levels read so far
	asked   map[string]bool   // the variables that mean something to winnow
}

func (l *loader) load() error {
	for _, read := range []func() error{l.readFile, l.readVariables, l.readFlags} {
		l.level = map[string]string{}
		if err := read(); err != nil {
			return err
		}
		if l.level["window"] != "" {
			l.config.ceiling = l.config.Window
		}
		if err := chooseLimit("", &l.config.Eviction, l.level); err != nil {
			return err
		}
		maps.Copy(l.origins, l.level)
	}
	l.reading = ""
	if err := l.inherit(); err != nil {
		return err
	}
	checked := l.config
	if l.flags.Lookup("upstream") == nil {
		checked.Upstream = exampleUpstream
	}
	return checked.Validate()
}

func (l *loader) getenv(name string) string {
	l.asked[name] = true
	return l.lookup(name)
}

func (l *loader) apply(s setting, texts []string, origin string) error {
	l.reading, l.level[s.key] = origin, origin
	return s.set(texts, l.lookup("HOME"))
}

func (l *loader) readVariables() error {
	for _, s := range flagSettings("", &l.config) {
		text := l.getenv(s.variable())
		if text == "" {
			continue
		}
		texts := []string{text}
		if s.isList() {
			texts = strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
		}
		if err := l.apply(s, texts, s.variable()); err != nil {
			return err
		}
	}
	l.reading = ""
	return l.findMisspeltVariable()
}

// findMisspeltVariable refuses only near misses. Other names are not winnow's to
// judge: Kubernetes sets WINNOW_PORT and more for a service called winnow.
func (l *loader) findMisspeltVariable() error {
	known := slices.Sorted(maps.Keys(l.asked))
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, variablePrefix) || l.asked[name] || l.lookup(name) == "" {
			continue
		}
		if meant := closest(strings.ToUpper(name), known); meant != "" {
			return faulty(name, "there is no such variable; did you mean %s?", meant)
		}
	}
	return nil
}

func (l *loader) readFlags() error {
	for _, s := range flagSettings("", &l.config) {
		if !l.flags.Changed(s.flag()) {
			continue
		}
		if value, ok := l.flags.Lookup(s.flag()).Value.(*flagValue); ok {
			if s.key == "upstream" && len(value.texts) > 1 {
				return faulty("--upstream", "is given %d times; list several providers under upstreams, in a --config file", len(value.texts))
			}
			if err := l.apply(s, value.texts, "--"+s.flag()); err != nil {
				return err
			}
		}
	}
	return nil
}

// chooseLimit makes a budget that was just named replace a window from before.
func chooseLimit(parent string, e *Eviction, named map[string]string) error {
	budget, window := join(parent, "budget"), join(parent, "window")
	if named[budget] == "" {
		return nil
	}
	if e.Budget == 0 {
		return &settingError{key: budget, value: `"0"`, origin: named[budget], fault: "must be 1 or more; leave it out, and winnow compacts when that saves money"}
	}
	if named[window] != "" && e.Window != 0 {
		fault := fmt.Sprintf("%s = %d (from %s) is set too; give one or the other", window, e.Window, named[window])
		return &settingError{key: budget, value: fmt.Sprint(e.Budget), origin: named[budget], fault: fault}
	}
	e.Window = 0
	return nil
}
