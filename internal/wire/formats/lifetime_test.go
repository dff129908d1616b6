package formats_test

import (
	"testing"
	"time"

	"winnow/internal/wire"
	"winnow/internal/wire/chat"
	"winnow/internal/wire/responses"
)

func TestABreakpointsOwnLifetimeCounts(t *testing.T) {
	const marked = `"text":"hi","prompt_cache_breakpoint":{"mode":"explicit","ttl":"12h"}}]}],"prompt_cache_options":{"ttl":"30m"}}`
	for body, format := range map[string]wire.Format{
		`{"messages":[{"role":"user","content":[{"type":"text",` + marked:    chat.Format{},
		`{"input":[{"role":"user","content":[{"type":"input_text",` + marked: responses.Format{},
	} {
		if request, err := (wire.Parser{}).Parse(format, []byte(body)); err != nil || request.CacheTTL != 12*time.Hour {
			t.Errorf("%s: got %+v, %v", format.Name(), request, err)
		}
	}
}
