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
	for _, read := range []func() error{l.readFile, l.readVariables, l.readFlags} {
		l.level = map[string]string{}
		if err := read(); err != nil {
			return Config{}, err
		}
		if err := l.chooseLimit("", &l.config.Eviction, l.level); err != nil {
			return Config{}, err
		}
		maps.Copy(l.origins, l.level)
	}
	if err := l.inherit(); err != nil {
		return Config{}, err
	}
	checked := l.config
	if flags.Lookup("upstream") == nil {
		checked.Upstream = exampleUpstream
	}
	if err := checked.Validate(); err != nil {
		if fault, ok := errors.AsType[*settingError](err); ok {
			fault.origin = l.originOf(fault.key)
		}
		return Config{}, err
	}
	return l.config, nil
}

// A loader applies the three levels of settings, the weakest first.
type loader struct {
	config Config
	flags  *pflag.FlagSet
	lookup func(string) string

	level   map[string]string // by key, where the level being read named it
	origins map[string]string // the same, for the levels read so far
	asked   map[string]bool   // the variables that mean something to winnow
}

func (l *loader) getenv(name string) string {
	l.asked[name] = true
	return l.lookup(name)
}

func (l *loader) apply(s setting, texts []string, origin string) error {
	if fault := s.set(texts, l.lookup("HOME")); fault != nil {
		return fault.from(origin)
	}
	l.level[s.key] = origin
	return nil
}

func (l *loader) readFile() error {
	path, origin := l.getenv(variablePrefix+"CONFIG"), variablePrefix+"CONFIG"
	if l.flags.Changed("config") {
		path, origin = l.flags.Lookup("config").Value.String(), "--config"
	}
	if path == "" {
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("reading the settings named by %s: %w", origin, err)
	}
	return (&file{loader: l, path: path}).read(content)
}

func (l *loader) readVariables() error {
	for _, s := range flagSettings(&l.config) {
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
	for _, s := range flagSettings(&l.config) {
		if !l.flags.Changed(s.flag()) {
			continue
		}
		if value, ok := l.flags.Lookup(s.flag()).Value.(*flagValue); ok {
			if err := l.apply(s, value.texts, "--"+s.flag()); err != nil {
				return err
			}
		}
	}
	return nil
}

// chooseLimit makes a budget that was just named replace a window from before.
func (l *loader) chooseLimit(parent string, e *Eviction, named map[string]string) error {
	budget, window := join(parent, "budget"), join(parent, "window")
	switch {
	case named[budget] == "":
	case named[window] != "" && e.Window != 0:
		fault := faulty(budget, "%s = %d (from %s) is set too; give one or the other", window, e.Window, named[window])
		fault.value = fmt.Sprint(e.Budget)
		return fault.from(named[budget])
	default:
		e.Window = 0
	}
	return nil
}

// originOf falls back on the place of the entry that lacks the key.
func (l *loader) originOf(key string) string {
	entry := key[:strings.LastIndex(key, "]")+1]
	return cmp.Or(l.origins[key], l.origins[entry])
}
