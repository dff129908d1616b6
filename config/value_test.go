package config

import (
	"testing"
	"time"
)

func TestSpellingsOfValues(t *testing.T) {
	for _, text := range []string{"64000", "64_000", "'64000'", "064000", "6.4e+04", "64000.0"} {
		equal(t, "budget "+text, sources{file: "budget: " + text}.mustLoad(t).Budget, 64000)
	}
	for text, want := range map[string]Bytes{"1000": 1000, "2 KB": 2000, "1.5MiB": 3 << 19, "8mi": 8 << 20} {
		equal(t, "max_body "+text, sources{file: "max_body: " + text}.mustLoad(t).MaxBody, want)
	}
	for text, want := range map[string]time.Duration{"0": 0, "7d": 168 * time.Hour, "1h 30m": 90 * time.Minute} {
		equal(t, "retention "+text, sources{file: "retention: " + text}.mustLoad(t).Retention, want)
	}
	for text, want := range map[string]bool{"off": false, "No": false, "0": false, "TRUE": true} {
		equal(t, "recall "+text, sources{file: "recall: " + text}.mustLoad(t).Recall, want)
	}
	c := sources{env: variables{"HOME": "/home/u", "WINNOW_ADMIN_TOKEN": "token\n"}, file: "store: ~/w.db"}.mustLoad(t)
	equal(t, "store", c.Store, "/home/u/w.db")
	equal(t, "admin_token", c.AdminToken, "token")
}

func TestUnreadableValuesAreRefused(t *testing.T) {
	tests := []struct {
		key, allowed string
		texts        []string
	}{
		{"budget", "a whole number", []string{"64k", "64,000", "64.000", "1.5", "1e30", "NaN"}},
		{"fill", "a number", []string{"50%", "0,5", "Inf"}},
		{"retention", "a time with its unit", []string{"30", "d", "1month", "999999999d"}},
		{"max_body", "a size", []string{"64M", "MiB", "1e30", "64.000"}},
		{"recall", "true or false", []string{"maybe"}},
	}
	for _, tt := range tests {
		for _, text := range tt.texts {
			sources{file: "\n" + tt.key + ": " + text}.mustRefuse(t, tt.key, `"`+text+`"`, "winnow.yaml, line 2", tt.allowed)
		}
	}
}
