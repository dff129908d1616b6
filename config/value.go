package config

import (
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A kind is a type of setting other than text.
type kind struct {
	name    string // the word that follows its flags in the help
	allowed string
	parse   func(text string) (value any, ok bool)
}

var kinds = map[reflect.Type]kind{
	reflect.TypeFor[bool]():           {"bool", "true or false", parseBool},
	reflect.TypeFor[int]():            {"int", "a whole number in plain digits, such as 64000, below 2147483648", parseInt},
	reflect.TypeFor[float64]():        {"number", "a number, such as 0.25", func(text string) (any, bool) { return parseNumber(text) }},
	reflect.TypeFor[time.Duration]():  {"duration", "a time with its unit, such as 500ms, 90s, 10m, 12h or 30d", parseDuration},
	reflect.TypeFor[*time.Duration](): {"duration", "0, or a time with its unit, such as 20m or 1h", parseOptionalDuration},
	reflect.TypeFor[Bytes]():          {"size", "a size, such as 65536, 512KiB, 64MiB or 1GB", parseBytes},
}

// set parses texts into the setting. Only a list takes more than the last.
func (s setting) set(texts []string, home string) error {
	if s.isList() {
		s.value.Set(reflect.ValueOf(s.items(texts)))
		return nil
	}
	// A secret read from a mounted file often ends in a line break.
	text := strings.TrimSpace(texts[len(texts)-1])
	if kind, typed := kinds[s.value.Type()]; typed {
		value, ok := kind.parse(text)
		s.value.Set(reflect.ValueOf(value))
		return require(ok, s.key, text, kind.allowed)
	}
	if strings.HasPrefix(text, "~/") && s.is("path") && home != "" {
		text = filepath.Join(home, text[2:])
	}
	s.value.SetString(text)
	return nil
}

func (s setting) items(texts []string) (items []string) {
	for _, text := range texts {
		if s.is("secret") {
			text = strings.TrimSpace(text)
		}
		if s.is("commas") {
			items = append(items, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
		} else if text != "" {
			items = append(items, text)
		}
	}
	return items
}

func parseBool(text string) (any, bool) {
	at := slices.Index([]string{"true", "yes", "on", "1", "false", "no", "off", "0"}, strings.ToLower(text))
	return at < 4, at >= 0
}

func parseInt(text string) (any, bool) {
	number, ok := parseNumber(text)
	return int(number), ok && number == math.Trunc(number) && math.Abs(number) <= math.MaxInt32 && !dottedThousands.MatchString(text)
}

// dottedThousands is ambiguous: 64.000 is 64 to some and 64000 to others.
var dottedThousands = regexp.MustCompile(`\.\d{3}$`)

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

const day = 24 * time.Hour

func parseDuration(text string) (any, bool) {
	text = strings.ReplaceAll(text, " ", "")
	if count, ok := strings.CutSuffix(text, "d"); ok {
		days, ok := parseNumber(count)
		return time.Duration(days * float64(day)), ok && math.Abs(days) < float64(math.MaxInt64/day)
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil
}

// parseOptionalDuration is for a setting in which 0 differs from no value.
func parseOptionalDuration(text string) (any, bool) {
	value, ok := parseDuration(text)
	duration := value.(time.Duration)
	return &duration, ok && duration >= 0
}

// Ki, Mi and Gi are how Kubernetes writes them.
var byteUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30,
}

func parseBytes(text string) (any, bool) {
	text = strings.ToLower(text)
	digits := strings.TrimRight(text, "kmgib")
	count, ok := parseNumber(strings.TrimSpace(digits))
	unit, known := byteUnits[text[len(digits):]]
	return Bytes(count * unit), ok && known && math.Abs(count*unit) < 1<<62 && !dottedThousands.MatchString(text)
}

// format writes a single value as a user would.
func format(value any) string {
	switch v := value.(type) {
	case time.Duration:
		switch {
		case v != 0 && v%day == 0:
			return fmt.Sprintf("%dd", v/day)
		case v != 0 && v%time.Minute == 0:
			return fmt.Sprintf("%dm", v/time.Minute)
		}
	case Bytes:
		if v != 0 && v%(1<<20) == 0 {
			return fmt.Sprintf("%dMiB", v>>20)
		}
	}
	return fmt.Sprint(value)
}
