package contract

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

var (
	absent   = wordSet("na n/a #n/a n.a. null (null) nil none nan nat - -- – — \\n")
	booleans = wordSet("true false yes no y n t f wahr falsch vrai faux verdadero falso ja nein oui non")
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

const (
	month     = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mär|mai|okt|dez|fév|avr|juin|juil|aoû|déc|ene|abr|ago|dic)\pL{0,7}\.?`
	dayNumber = `(?:0?[1-9]|[12]\d|3[01])`
	day       = dayNumber + `(?:st|nd|rd|th|\.)?`
	monthNo   = `(?:0?[1-9]|1[0-2])`
	fullYear  = `[12]\d{3}`
	anyYear   = `(?:[12]\d)?\d\d`
	datePart  = `(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:` +
		`\d{4}[-/.]` + monthNo + `[-/.]` + dayNumber + `|` + fullYear + `[-/]` + monthNo + `|` + monthNo + `/` + fullYear + `|` +
		dayNumber + `[-/.]` + monthNo + `[-/.]` + anyYear + `|` + monthNo + `[-/.]` + dayNumber + `[-/.]` + anyYear + `|` +
		`(?:` + day + `[ /-])?` + month + `[ /-]` + anyYear + `|` + month + ` ` + day + `,? ` + fullYear + `|` +
		fullYear + `年` + monthNo + `月(?:` + dayNumber + `日)?)`
	timePart = `\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\pZ?[ap]m)?(?: ?(?:[a-z]{1,4})?(?:[+-]\d\d(?::?\d\d)?)?)`
)

var (
	datePattern     = regexp.MustCompile(`^(?i)` + datePart + `$`)
	timePattern     = regexp.MustCompile(`^(?i)` + timePart + `$`)
	dateTimePattern = regexp.MustCompile(`^(?i)` + datePart + `(?:T|,? | at )` + timePart + `$`)
	// Spreadsheets and pandas write a date with this time.
	midnight = regexp.MustCompile(`(?i)[T ](?:0?0:00(?::00(?:\.0+)?)?Z?|12:00(?::00)? AM)$`)
)

// classify returns a cell's type, which is empty for "n/a" and its like, and
// the unit that is written with a number.
func classify(c cell) (kind Type, unit string) {
	switch c.origin {
	case jsonNumber:
		return Number, ""
	case jsonBoolean:
		return Boolean, ""
	case jsonList:
		return List, ""
	case untyped, jsonString:
	}
	const longest = 64 // of anything but text
	text := unguarded(c.text)
	switch {
	case text == "":
		return "", ""
	case len(text) > longest:
		return Text, ""
	case onlyDigits(text) && len(text) > 1 && text[0] == '0':
		return Digits, ""
	case !strings.ContainsAny(text, "0123456789"):
		return classifyWord(strings.ToLower(text)), ""
	}
	if _, unit, ok := cutNumber(text); ok {
		return Number, unit
	}
	switch clock := strings.Contains(text, ":"); {
	case !clock && datePattern.MatchString(text):
		return Date, ""
	case clock && timePattern.MatchString(text):
		return Time, ""
	case clock && dateTimePattern.MatchString(text):
		if midnight.MatchString(text) {
			return Date, ""
		}
		return DateTime, ""
	}
	return Text, ""
}

func classifyWord(word string) Type {
	switch {
	case absent[word]:
		return ""
	case booleans[word]:
		return Boolean
	}
	return Text
}

// unguarded removes what keeps a spreadsheet from changing a value (="007" or
// '007), and narrows full-width digits.
func unguarded(text string) string {
	if strings.IndexByte(text, 0xef) >= 0 { // the first byte of every full-width form
		text = width.Fold.String(text)
	}
	if inner, ok := strings.CutPrefix(text, `="`); ok {
		return strings.TrimSuffix(inner, `"`)
	}
	if inner, ok := strings.CutPrefix(text, "'"); ok && onlyDigits(inner) {
		return inner
	}
	return text
}

func isDigit(r rune) bool      { return '0' <= r && r <= '9' }
func hasLetter(s string) bool  { return strings.ContainsFunc(s, unicode.IsLetter) }
func onlyDigits(s string) bool { return s != "" && strings.TrimFunc(s, isDigit) == "" }
