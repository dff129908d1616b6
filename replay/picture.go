package replay

import (
	"cmp"
	"slices"
	"strings"

	"winnow/internal/history/plan"
)

// These bound the page, and the memory that it takes.
const (
	maxPictured  = 200 // runs
	maxLosses    = 200 // listed for a run under a policy
	maxLossBytes = 200
)

// A portrait is one run under each policy. page.js draws it.
type portrait struct {
	Name     string     `json:"name"`
	Steps    []int      `json:"steps"` // the messages in each request
	Full     []int      `json:"full"`  // its tokens as it ran
	Pictures []*picture `json:"pictures"`
}

// A picture is what a policy kept at each step. A nil picture records nothing.
type picture struct {
	Policy      string       `json:"policy"`
	Bill        float64      `json:"bill"`
	Needed      int          `json:"needed"`
	Kept        int          `json:"kept"`
	Sent        []int        `json:"sent"`
	Compactions []compaction `json:"compactions"`
	Losses      []loss       `json:"losses"`
}

type compaction struct {
	Step int `json:"step"`
	// Bands is pairs of a shade and how many messages in a row have it.
	Bands []int `json:"bands"`
}

// The shades, in the order of page.js.
const (
	shadeWhole = iota
	shadeStub
	shadeExcerpt
	shadeDropped
)

type loss struct {
	Step    int    `json:"step"`
	Message int    `json:"message"`
	Text    string `json:"text"`
}

func newPortrait(s *script, pictures []*picture) *portrait {
	p := &portrait{Name: s.Name, Pictures: pictures}
	for n, at := range s.steps {
		p.Steps, p.Full = append(p.Steps, at.messages), append(p.Full, int(s.actual.calls[n].bill.Input))
	}
	return p
}

// longestPortraits adds a portrait to a list that is in order of length.
func longestPortraits(list []*portrait, next *portrait) []*portrait {
	length := func(p *portrait) int { return slices.Max(p.Full) }
	list = append(list, next)
	slices.SortStableFunc(list, func(a, b *portrait) int { return cmp.Compare(length(b), length(a)) })
	return slices.Delete(list, min(len(list), maxPictured), len(list))
}

func (p *picture) sent(tokens int) {
	if p != nil {
		p.Sent = append(p.Sent, tokens)
	}
}

func (p *picture) compacted(step int, made *plan.Plan) {
	if p == nil {
		return
	}
	var bands []int
	for i := 0; made != nil && i < len(made.Fates); i++ {
		if next := shade(made.Fates[i]); len(bands) == 0 || bands[len(bands)-2] != next {
			bands = append(bands, next, 0)
		}
		bands[len(bands)-1]++
	}
	p.Compactions = append(p.Compactions, compaction{step, bands})
}

func shade(fate plan.Fate) int {
	switch {
	case fate.Action == plan.Keep:
		return shadeWhole
	case fate.Excerpted:
		return shadeExcerpt
	case fate.Action == plan.Stub:
		return shadeStub
	default:
		return shadeDropped
	}
}

func (p *picture) lost(step int, wanted need) {
	if p == nil || len(p.Losses) == maxLosses {
		return
	}
	// A copy, or the piece would keep its whole message in memory.
	text := strings.Clone(wanted.text)
	if len(text) > maxLossBytes {
		text = strings.ToValidUTF8(text[:maxLossBytes], "") + "…"
	}
	p.Losses = append(p.Losses, loss{step, wanted.source, text})
}
