package contract

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Digits in groups (of two as well, in India), with a point or a comma before the fraction.
var (
	withPoint = regexp.MustCompile(`^(?:\d*|[1-9]\d{0,2}(?:(?:,\d\d)*(?:[,'’\pZ]\d{3})+))(?:\.\d+)?(?:[eE][+-]?\d+)?$`)
	withComma = regexp.MustCompile(`^(?:\d*|[1-9]\d{0,2}(?:[.'’\pZ]\d{3})+)(?:,\d+)?(?:[eE][+-]?\d+)?$`)
	address   = regexp.MustCompile(`^\d{1,3}(?:\.\d{3}){3}$`) // more often IPv4 than billions
)

// cutNumber parts "-$1,200.50" or "(3,5 kg)" into its digits and its unit.
func cutNumber(text string) (digits, unit string, ok bool) {
	if whole, fraction, _ := strings.Cut(text, "."); onlyDigits(whole) && (fraction == "" || onlyDigits(fraction)) {
		return strings.TrimSuffix(text, "."), "", true
	}
	start, end := strings.IndexFunc(text, isDigit), strings.LastIndexFunc(text, isDigit)+1
	if start < 0 {
		return "", "", false
	}
	if start > 0 && (text[start-1] == '.' || text[start-1] == ',') && !hasLetter(text[:start]) {
		start--
	}
	trim := func(affix string) string {
		return strings.TrimFunc(affix, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("+-−()", r) })
	}
	digits = text[start:end]
	before, after := trim(text[:start]), trim(text[end:])
	switch {
	case before != "" && !isCurrency(before), after != "" && !isUnit(after):
		return "", "", false
	case before != "" && hasLetter(before) && strings.HasSuffix(text[:start], before+"-"): // USD-1001 is a code
		return "", "", false
	case !withPoint.MatchString(digits) && (!withComma.MatchString(digits) || address.MatchString(digits)):
		return "", "", false
	}
	return digits, strings.TrimSpace(before + " " + after), true
}

// isWhole reports whether a number has no fraction. It fails where that depends
// on a decimal mark that nobody has named.
func isWhole(c cell, decimal string) (bool, error) {
	if c.origin == jsonNumber {
		return wholeWith(c.text, '.'), nil
	}
	digits, _, _ := cutNumber(unguarded(c.text))
	point, comma := withPoint.MatchString(digits), withComma.MatchString(digits)
	switch {
	case !comma, point && decimal == ".":
		return wholeWith(digits, '.'), nil
	case !point, decimal == ",", wholeWith(digits, '.') == wholeWith(digits, ','):
		return wholeWith(digits, ','), nil
	}
	return false, fmt.Errorf(`%s on line %d is whole or not, depending on the decimal mark; set the option decimal to "." or ","`, excerpt(c.text), c.line)
}

func wholeWith(digits string, mark rune) bool {
	value, _ := strconv.ParseFloat(strings.Map(func(r rune) rune {
		switch {
		case r == mark:
			return '.'
		case isDigit(r), strings.ContainsRune("eE+-", r):
			return r
		}
		return -1
	}, digits), 64)
	return value == math.Trunc(value)
}

// decimalMark returns the mark that some value of a column proves, if any does.
func decimalMark(cells []cell) string {
	for _, c := range cells {
		digits, _, ok := cutNumber(unguarded(c.text))
		if point, comma := withPoint.MatchString(digits), withComma.MatchString(digits); ok && point && !comma {
			return "."
		} else if ok && comma && !point {
			return ","
		}
	}
	return ""
}
