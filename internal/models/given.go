package models

// An Amount is a price that the settings may give. A given zero means free.
type Amount struct {
	Value float64
	Set   bool
}

// Given is the prices that the settings give for a model.
type Given struct {
	Input, Output, CacheRead, CacheWrite Amount
	Currency                             string
}

// With returns the model with prices from the settings. Each replaces only itself.
func (m Model) With(given Given) Model {
	m.given = given
	return m.For(Service{})
}

// HasInputPrice reports whether the price of input is known, even if that of output is not.
func (m Model) HasInputPrice() bool { return m.Source != Guessed || m.given.Input.Set }

// takeGiven puts the given prices in the place of the catalogue's or the guessed ones.
func (m *Model) takeGiven() {
	g := m.given
	switch {
	case !g.Input.Set && !g.Output.Set && !g.CacheRead.Set && !g.CacheWrite.Set:
		return
	case g.Input.Set && g.Output.Set && g.CacheRead.Set && g.CacheWrite.Set:
		m.Price, m.LongFrom, m.LongPrice, m.Currency = Price{}, 0, Price{}, g.Currency
	case m.Source == Guessed && g.Input.Set:
		typical := Typical(g.Input.Value)
		m.Price.CacheRead, m.Price.CacheWrite = typical.CacheRead, typical.CacheWrite
		if g.Output.Set { // or a guessed price of output would pass for money
			m.Currency = g.Currency
		}
	case g.Input.Set && g.Currency != "" && g.Currency != Dollars:
		// The catalogue's dollars cannot be mixed in, but its proportions still hold.
		exchange := g.Input.Value / m.Price.Input
		m.scale(exchange)
		m.Price.Search, m.LongPrice.Search = exchange*m.Price.Search, exchange*m.LongPrice.Search
		m.Currency = g.Currency
	}
	if m.Currency != Guess {
		m.Source = FromSettings
	}
	g.Input.replace(&m.Price.Input, &m.LongPrice.Input)
	g.Output.replace(&m.Price.Output, &m.LongPrice.Output)
	g.CacheRead.replace(&m.Price.CacheRead, &m.LongPrice.CacheRead)
	g.CacheWrite.replace(&m.Price.CacheWrite, &m.LongPrice.CacheWrite)
	if g.CacheWrite.Set { // the setting is for a write of any lifetime
		m.Price.CacheWriteHour, m.LongPrice.CacheWriteHour = 0, 0
	}
}

// replace sets a price, and keeps the price for long prompts in proportion to it.
func (a Amount) replace(price, long *float64) {
	if !a.Set {
		return
	}
	if *price > 0 {
		*long *= a.Value / *price
	}
	*price = a.Value
}
