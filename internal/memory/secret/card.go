package secret

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/width"
)

const cardMask = "[card number]"

var (
	digitRun = re(`[0-9０-９]+(?:(?:[\pZ\t\r\n]{1,2}|\pZ?[.\p{Pd}]\pZ?)[0-9０-９]+)*`)
	digits   = re(`[0-9０-９]+`)
	// The numbers that the card networks give out, by their start and length.
	issuedCard = re(`^(?:4\d{12}|3[47]\d{13}|3[0689]\d{12}|(?:[456]\d|35|2[2-7])\d{14}|[46]\d{18})$`)
	cardWord   = re(`(?i)\b(?:cards?|visa|master ?card|amex|cv[vc]|\w*karte|carte|tarjeta)\b`)
	cardLabel  = re(`(?i)\b(?:no|nr|num|number|card|visa)$`)
	cardDetail = re(`(?i)(\b(?:cv[vc]2?|csc|security code|pin)\b\D{0,12})\d{3,6}\b|\b\d\d ?/ ?(?:20)?\d\d\b`)
	cardGroups = []string{"4444", "44443", "465", "464", "4443", "4442", "4441", "4333"}
)

// findCards returns the start and end of each card number. One that fails its
// check digit still counts where the text speaks of a card, as a typing slip
// gives nearly all of it away.
func findCards(text string) (spans [][2]int) {
	if countDigits(text) < shortestCard {
		return nil
	}
	spoken := sync.OnceValue(func() bool { return cardWord.MatchString(text) })
	for _, run := range digitRun.FindAllStringIndex(text, -1) {
		groups := digits.FindAllStringIndex(text[run[0]:run[1]], -1)
		for first := 0; first < len(groups); first++ {
			for last := min(first+4, len(groups)-1); last >= first; last-- {
				start, end := run[0]+groups[first][0], run[0]+groups[last][1]
				if standsAlone(text, start, end) && isCard(text[start:end], spoken) {
					spans, first = append(spans, [2]int{start, end}), last
					break
				}
			}
		}
	}
	return spans
}

const shortestCard, longestCard = 13, 19

func countDigits(text string) (count int) {
	for _, r := range text {
		if unicode.IsDigit(r) {
			count++
		}
	}
	return count
}

// standsAlone rules out a fraction's digits, and a part of a hash or an id.
func standsAlone(text string, start, end int) bool {
	before, after := text[max(start-2, 0):start], text[end:min(end+2, len(text))]
	labelled := cardLabel.MatchString(text[max(start-8, 0):start])
	return (labelled || !joinedBefore.MatchString(before)) && !joinedAfter.MatchString(after)
}

var joinedBefore, joinedAfter = re(`(?:[A-Za-z_]|\d\.|[0-9a-f]-)$`), re(`^(?:[A-Za-z_]|\.\d|-[0-9a-f])`)

func isCard(written string, spoken func() bool) bool {
	if count := countDigits(written); count < shortestCard || count > longestCard {
		return false
	}
	groups := digits.FindAllString(width.Narrow.String(written), -1)
	number, sizes := strings.Join(groups, ""), ""
	for _, group := range groups {
		sizes += strconv.Itoa(len(group))
	}
	if len(groups) > 1 && !slices.Contains(cardGroups, sizes) || strings.Contains(written, "\n") && !spoken() { // or any column of figures
		return false
	}
	return issuedCard.MatchString(number) && passesLuhn(number) || (len(number) == 16 || sizes == "465") && spoken()
}

func passesLuhn(number string) bool {
	sum := 0
	for i := range len(number) {
		digit := int(number[i] - '0')
		if (len(number)-i)%2 == 0 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0
}

// MaskCards replaces the numbers of payment cards and, if there are any, their
// expiry dates and security codes.
func MaskCards(text string) string {
	spans := findCards(text)
	if len(spans) == 0 {
		return text
	}
	var masked strings.Builder
	from := 0
	for _, span := range spans {
		masked.WriteString(text[from:span[0]] + cardMask)
		from = span[1]
	}
	return cardDetail.ReplaceAllString(masked.String()+text[from:], "$1…")
}
