package config

import (
	"cmp"
	"reflect"
	"strings"

	"winnow/internal/models"
)

// inherit fills in the settings whose defaults depend on other settings.
func (l *loader) inherit() error {
	prices, general := &l.config.Prices, l.config.Prices.general()
	prices.Currency = strings.ToUpper(prices.Currency)
	for _, name := range []string{"input", "output", "cache_read", "cache_write"} {
		prices.named = prices.named || l.named("prices", name)
	}
	typical := models.Typical(1)
	l.copyUnnamed("prices", reflect.ValueOf(&general), reflect.ValueOf(&ModelPrice{"", typical.Input, typical.Output, typical.CacheRead, typical.CacheWrite}))
	l.deriveCachePrices("prices", general.Input, &general.CacheRead, &general.CacheWrite)
	if prices.named {
		prices.Input, prices.Output, prices.CacheRead, prices.CacheWrite = general.Input, general.Output, general.CacheRead, general.CacheWrite
		if err := l.checkComplete("prices"); err != nil {
			return err
		}
	}
	for i := range prices.Models {
		key, entry := entryKey("prices.models", i), &prices.Models[i]
		if err := l.checkComplete(key); err != nil {
			return err
		}
		l.copyUnnamed(key, reflect.ValueOf(entry), reflect.ValueOf(&general))
		l.deriveCachePrices(key, entry.Input, &entry.CacheRead, &entry.CacheWrite)
	}
	return l.inheritArms()
}

// checkComplete keeps the default prices, which have no unit, from passing for money.
func (l *loader) checkComplete(key string) error {
	for _, name := range []string{"input", "output"} {
		if l.config.Prices.Currency != "" && !l.named(key, name) && !l.named("prices", name) {
			return &settingError{key: "prices.currency", origin: l.origins["prices.currency"], fault: "prices in a currency need " + join(key, name) + " too"}
		}
	}
	return nil
}

func (l *loader) inheritArms() error {
	experiment := &l.config.Experiment
	for i := range experiment.Arms {
		key, arm := armKey(i), &experiment.Arms[i]
		l.copyUnnamed(key, reflect.ValueOf(&arm.Eviction), reflect.ValueOf(&l.config.Eviction))
		if err := chooseLimit(key, &arm.Eviction, l.origins); err != nil {
			return err
		}
		arm.ownBudget = l.named(key, "budget") || l.named(key, "window")

		if l.named(key, "weight") != l.named(armKey(0), "weight") {
			return &settingError{key: key + ".weight", origin: l.origins[key], fault: "give every arm a weight, or none for equal shares"}
		}
		if !l.named(key, "weight") {
			arm.Weight = 1
		}
		experiment.Name = cmp.Or(experiment.Name, "default")
	}
	return nil
}

func armKey(i int) string { return entryKey("experiment.arms", i) }

func (l *loader) named(parent, name string) bool { return l.origins[join(parent, name)] != "" }

// copyUnnamed takes two pointers to structs of one type.
func (l *loader) copyUnnamed(key string, entry, general reflect.Value) {
	defaults := settingsOf("", general.Elem())
	for i, s := range settingsOf(key, entry.Elem()) {
		if !l.named(key, s.name) {
			s.value.Set(defaults[i].value)
		}
	}
}

func (l *loader) deriveCachePrices(key string, input float64, read, write *float64) {
	if !l.named(key, "input") {
		return
	}
	if !l.named(key, "cache_read") {
		*read = models.Typical(input).CacheRead
	}
	if !l.named(key, "cache_write") {
		*write = models.Typical(input).CacheWrite
	}
}
