package models

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

// A Tier is a level of service that has prices of its own. The standard one is empty.
type Tier string

// The tiers.
const (
	Flex      Tier = "flex"
	Fast      Tier = "fast" // Anthropic's fast mode, and OpenAI's priority tier
	Ultrafast Tier = "ultrafast"
)

// TierNamed returns the tier that a reply's service_tier or speed names.
// Providers have many names for the standard one, so any other name means that.
func TierNamed(name string) Tier {
	switch tier := Tier(name); tier {
	case "priority":
		return Fast
	case Flex, Fast, Ultrafast:
		return tier
	}
	return ""
}

// A Service is how one call was served, as far as that decides its price.
type Service struct {
	Time     time.Time // zero means now
	Tier     Tier
	Regional bool // the call was kept within one region
}

// Claude costs a tenth more within one region, from version 4.5 on.
const regionalPremium = 1.1

var (
	regionalID     = regexp.MustCompile(`(^|/)(us|eu|apac|jp|au|ca|in|us-gov)\.anthropic\.`) // of an inference profile on Bedrock
	beforePremiums = regexp.MustCompile(`^claude-([23]|(opus|sonnet)-4(-[01])?$)`)
)

// For returns the model at the prices of one call. The price of a tier that the
// catalogue lacks for this model is unknown, unless the settings give all prices.
func (m Model) For(s Service) Model {
	if s.Time.IsZero() {
		s.Time = time.Now()
	}
	m.regional = m.regional || s.Regional
	rate := m.entry.rateOn(s.Time)
	multiple, listed := rate.Tiers[s.Tier]
	if s.Tier != "" && !listed {
		rate, multiple = Rate{}, 1
	}
	m.Price, m.LongFrom, m.LongPrice, m.Currency, m.Source = rate.Price, rate.LongFrom, rate.LongPrice, Dollars, FromCatalogue
	if rate.Price.Input == 0 {
		m.Price, m.Currency, m.Source = Typical(1), Guess, Guessed
	} else if m.regional && hasRegionalPremium(m.Name) {
		m.scale(regionalPremium)
	}
	m.takeGiven()
	m.scale(cmp.Or(multiple, 1))
	return m
}

func hasRegionalPremium(name string) bool {
	key := Undated(Key(name))
	return strings.HasPrefix(key, "claude-") && !beforePremiums.MatchString(key)
}

func (m *Model) scale(factor float64) {
	m.Price, m.LongPrice = m.Price.times(factor), m.LongPrice.times(factor)
}
