package workspace

import (
	"fmt"
	"net/http"

	"winnow/internal/tokens"
)

// A Preview is what a workspace adds to prompts, and why not the rest.
type Preview struct {
	Text   string `json:"text"`
	Tokens int    `json:"tokens"`
	// Stopped is the error that chat requests get instead of Text.
	Stopped  string     `json:"stopped,omitempty"`
	Included []Included `json:"included"`
	LeftOut  []LeftOut  `json:"left_out"`
}

// An Included is a version that is in the block.
type Included struct {
	Key     string `json:"key"`
	Version int    `json:"version"`
	Overdue bool   `json:"overdue,omitempty"`
}

// A LeftOut is a version that is not.
type LeftOut struct {
	Key     string `json:"key"`
	Version int    `json:"version"`
	Reason  string `json:"reason"` // unconfirmed, superseded, stale, rejected or withdrawn
	Detail  string `json:"detail"`
}

func (st *state) preview(encoding *tokens.Encoding) Preview {
	text := st.block().text
	p := Preview{Text: text, Tokens: encoding.Count(text), Included: []Included{}, LeftOut: []LeftOut{}}
	if err := st.stopped(); err != nil {
		p.Stopped = err.Error()
	}
	for _, r := range st.ruleList() {
		for _, v := range r.Versions {
			if v.Number == r.Active && !r.Stale {
				p.Included = append(p.Included, Included{r.Key, v.Number, r.Overdue})
				continue
			}
			reason, detail := st.whyNot(r, v)
			p.LeftOut = append(p.LeftOut, LeftOut{r.Key, v.Number, reason, detail})
		}
	}
	return p
}

func (st *state) whyNot(r Rule, v Version) (reason, detail string) {
	switch {
	case v.Status == Rejected, v.Status == Withdrawn:
		return string(v.Status), fmt.Sprintf("%s by %s", v.Status, v.RemovedBy)
	case v.Number == r.Active:
		return "stale", fmt.Sprintf("confirmed for schema %s, which is now %s", v.SchemaVersion, st.schema.Version)
	case v.Number == r.Pending:
		return "unconfirmed", "proposed, and nobody has confirmed it"
	case v.Number < r.Active:
		return "superseded", fmt.Sprintf("version %d replaces it", r.Active)
	case v.Status == Proposed && v.Number < r.Pending:
		return "superseded", fmt.Sprintf("version %d is a newer proposal", r.Pending)
	}
	return string(Withdrawn), "the rule was withdrawn"
}

func getPrompt(r *http.Request, ws Workspace) (Preview, error) {
	encoding, _ := tokens.ForModel(r.URL.Query().Get("model"))
	return ws.state.preview(encoding), nil
}
