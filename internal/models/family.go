package models

import (
	"regexp"
	"strings"
	"time"
)

// families holds what the snapshot's sources do not say, by a model's key. The
// first match wins. Where a cache may last for longer or shorter, the lifetime
// is the longer one: to take a warm cache for gone costs more than the reverse.
//
// Claude Code compacts at about 167,000 tokens, or past 360,000 on the models
// for which it assumes a window of a million. Codex does at about 240,000.
var families = []struct {
	keys        *regexp.Regexp
	cacheTTL    time.Duration
	clientLimit int
	images      Images
}{
	{regexp.MustCompile(`^claude-([23]|[a-z]+-4(-[0-6])?(-20\d+)?$)`), 5 * time.Minute, 160_000, Images{patch: 28, most: 1568}},
	{regexp.MustCompile(`^claude`), 5 * time.Minute, 340_000, Images{patch: 28, most: 4784}},
	{regexp.MustCompile(`^gpt-4o-mini`), time.Hour, 0, Images{base: 2833, tile: 5667}},
	{regexp.MustCompile(`^gpt-4-1-(mini|nano)`), day, 0, smallOpenAI},
	{regexp.MustCompile(`^o4-mini`), time.Hour, 0, smallOpenAI},
	{regexp.MustCompile(`^gpt-4-1(-20.*)?$`), day, 0, Images{}},
	{regexp.MustCompile(`^(gpt-[34]|chatgpt-4o|o\d)`), time.Hour, 0, Images{}},
	{regexp.MustCompile(`^gpt-5(-1)?(-codex.*|-chat.*|-pro|-20.*)?$`), day, 220_000, Images{base: 70, tile: 140}},
	{regexp.MustCompile(`^gpt-5-([1-4]|mini|nano)`), day, 220_000, Images{patch: 32, most: 2500, mostOriginal: 10_000, factor: 1.2}},
	{regexp.MustCompile(`^gpt-5-5`), day, 220_000, newerOpenAI},
	{regexp.MustCompile(`^gpt-([5-9]|daybreak)`), 30 * time.Minute, 220_000, newerOpenAI},
}

const day = 24 * time.Hour

var (
	smallOpenAI = Images{patch: 32, most: 1536, factor: 1.7}
	newerOpenAI = Images{patch: 32, most: 2500, mostOriginal: 10_000, factor: 1.2, autoIsOriginal: true}
)

var takesLateTools = regexp.MustCompile(`^claude-(fable|mythos|opus-(4-8|[5-9])|(sonnet|haiku)-(5-[5-9]|[6-9]))`)

func withFamily(m Model, key string) Model {
	m.LateTools, m.LongTTL = takesLateTools.MatchString(key), time.Hour
	if strings.HasPrefix(key, "gpt-") {
		m.LongTTL = 12 * time.Hour
	}
	for _, f := range families {
		if f.keys.MatchString(key) {
			m.CacheTTL, m.ClientLimit, m.Images = f.cacheTTL, f.clientLimit, f.images
			break
		}
	}
	return m
}
