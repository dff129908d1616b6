package config

import (
	"cmp"
	"reflect"
	"strings"

	"winnow/internal/models"
)

// inherit fills in the settings whose defaults depend on other settings.
func (l *loader) inherit() error {
	prices := &l.config.Prices
	prices.Currency, prices.named = strings.ToUpper(prices.Currency), l.namedPrices("prices")
	if prices.named != (namedPrices{}) {
		if err := l.checkComplete("prices"); err != nil {
			return err
		}
	}
	for i := range prices.Models {
		key := entryKey("prices.models", i)
		prices.Models[i].named = l.namedPrices(key)
		if err := l.checkComplete(key); err != nil {
			return err
		}
	}
	return l.inheritArms()
}

func (l *loader) namedPrices(key string) namedPrices {
	return namedPrices{l.named(key, "input"), l.named(key, "output"), l.named(key, "cache_read"), l.named(key, "cache_write")}
}

// checkComplete keeps the catalogue's dollars from passing for another currency.
func (l *loader) checkComplete(key string) error {
	currency := l.config.Prices.Currency
	for _, name := range []string{"input", "output"} {
		if currency != "" && currency != models.Dollars && !l.named(key, name) && !l.named("prices", name) {
			return &settingError{key: "prices.currency", origin: l.origins["prices.currency"], fault: "the built-in prices are in dollars, so another currency needs " + join(key, name) + " too"}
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
			return &settingError{key: key + ".weight", origin: l.origins[key], fault: "give every arm a weight, or leave out all weights for equal shares"}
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
