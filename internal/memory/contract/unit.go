package contract

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Only known units make a value a number, or "12B" and "3rd" would be numbers too.
var (
	currencies = wordSet("usd eur gbp jpy cny rmb chf cad aud nzd inr brl mxn sek nok dkk pln czk huf krw sgd hkd zar aed kr zł kč rs rs.")
	measures   = wordSet("% ‰ pct percent bps mg g kg t lb lbs oz mm cm m km ft mi ml l gal ms s sec min h hr hrs " +
		"kb mb gb tb kib mib gib tib kw mw wh kwh mwh gwh °c °f km/h mph m² m³ pcs k bn " +
		"cents dollars euros seconds minutes hours days weeks months years bytes grams meters metres miles thousands millions")

	symbolOf = map[string]string{
		"eur": "€", "gbp": "£", "jpy": "¥", "cny": "¥", "inr": "₹", "krw": "₩", "pct": "%", "percent": "%",
		"usd": "$", "cad": "$", "aud": "$", "nzd": "$", "mxn": "$", "sgd": "$", "hkd": "$",
	}

	bracketed = regexp.MustCompile(`^(.*\S)\s*[(\[]\s*(?:in )?([^()\[\]]*[^()\[\]\s])\s*[)\]]$`)
	suffixed  = regexp.MustCompile(`^(.*?[^ _])(?:[ _]in)?[ _]([^ _]+)$`)
	// A column such as "currency" holds the unit of its neighbours.
	unitHeading = regexp.MustCompile(`(?i)(?:^|[ _.])(?:currency|ccy|uom)(?:[ _]?code)?$|(?:^|\.|(?:price|weight|amount|value|quantity|qty|size|measure|measurement)[ _])units?$|^unit[ _]of[ _]measure$`)
)

func isCurrency(s string) bool {
	symbol := []rune(strings.TrimLeft(s, "ACHKNRSUZ")) // US$, R$
	return currencies[strings.ToLower(s)] || len(symbol) == 1 && unicode.Is(unicode.Sc, symbol[0])
}

func isUnit(s string) bool {
	// A lone capital is more often a size or a seat than a unit.
	return isCurrency(s) || measures[strings.ToLower(s)] && (len(s) > 1 || strings.ContainsAny(s, "LKM") || s == strings.ToLower(s))
}

// cutHeading parts "revenue (EUR)" or "weight_kg" into a name and a unit.
func cutHeading(heading string) (base, unit string) {
	if parts := bracketed.FindStringSubmatch(width.Fold.String(heading)); parts != nil {
		return parts[1], parts[2]
	}
	if parts := suffixed.FindStringSubmatch(heading); parts != nil && isUnit(parts[2]) && parts[2] != "min" { // as in price_min
		return parts[1], parts[2]
	}
	return heading, ""
}

func sameUnit(a, b string) bool {
	lowerA, lowerB := strings.ToLower(a), strings.ToLower(b)
	milliOrMega := len(a) <= 3 && lowerA == lowerB && strings.HasPrefix(lowerA, "m") && a[0] != b[0] && a[1:] == b[1:]
	return lowerA == lowerB && !milliOrMega || a != "" && b != "" && (symbolOf[lowerA] == b || symbolOf[lowerB] == a)
}

// within reports whether every unit that was found is one of those expected.
func within(found []string, expected string) bool {
	allowed := append(strings.Split(expected, ", "), expected)
	return !slices.ContainsFunc(found, func(unit string) bool {
		return !slices.ContainsFunc(allowed, func(other string) bool { return sameUnit(unit, other) })
	})
}
