// Package models knows the models: their windows, prices, caches and images.
// It is the one place that prices anything.
//
// The catalogue is embedded, and nothing is ever fetched.
package models

import "time"

// A Source is where a fact about a model comes from.
type Source string

// The sources.
const (
	FromCatalogue Source = "catalogue"
	FromSettings  Source = "settings"
	Guessed       Source = "guess"
)

// Two currencies have a meaning of their own. The empty one is that of prices
// which were set without naming any.
const (
	Dollars = "USD"
	// Guess stands in for the currency of a model with no known price. One unit
	// is whatever a million tokens of its input cost.
	Guess = "guess"
)

// A Model is what winnow knows of one.
type Model struct {
	Name string // the catalogue's; empty for a model that it lacks

	Window       int // 0 if it is not known
	WindowSource Source

	Price     Price
	LongFrom  int // a prompt of more tokens than this costs LongPrice, whole; 0 for none
	LongPrice Price
	Currency  string
	Source    Source // of the prices

	// CacheTTL is the pause after which the provider's cache is gone, unless the
	// request asks for longer. It is 0 if that is not known.
	CacheTTL time.Duration
	// LongTTL is the longer lifetime that a request can pay for, at Price.CacheWriteHour.
	LongTTL time.Duration
	// ClientLimit is a prompt's size a little below that at which the model's
	// usual agents compact by themselves. It is 0 if they go by the window.
	ClientLimit int
	// LateTools means that a tool can be added after the start of a prompt, which
	// leaves that cached.
	LateTools bool

	Images Images

	// What the prices are made from.
	entry    *CatalogueEntry
	given    Given
	regional bool
}

// Cost returns what a call costs, in the model's currency.
func (m Model) Cost(b Bill) float64 { return m.PriceAt(b.Input).Cost(b) }

// PriceAt returns the prices for a prompt of the given size.
func (m Model) PriceAt(tokens float64) Price {
	if m.LongFrom > 0 && tokens > float64(m.LongFrom) {
		return m.LongPrice
	}
	return m.Price
}

// Within returns the model with its window lowered to one from the settings. A
// window of 0 changes nothing.
func (m Model) Within(window int) Model {
	if window > 0 && (m.Window == 0 || window < m.Window) {
		m.Window, m.WindowSource = window, FromSettings
	}
	return m
}
