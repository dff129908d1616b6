package workspace

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"winnow/internal/store"
)

const (
	rulePrefix  = "rule/"
	maxRuleText = 16 << 10
)

// A Category is what a rule is about.
type Category string

// categories is in the order of the block.
var categories = []Category{"task", "schema", "tool", "output"}

// A Status is what people have decided about one version of a rule.
type Status string

// The statuses.
const (
	Proposed  Status = "proposed"
	Confirmed Status = "confirmed"
	Rejected  Status = "rejected"
	// Withdrawn also takes every earlier version out of use.
	Withdrawn Status = "withdrawn"
)

// Content is what a version of a rule says.
type Content struct {
	Category      Category `json:"category" yaml:"category"`
	Text          Prose    `json:"text" yaml:"text"`
	SchemaVersion string   `json:"schema_version,omitempty" yaml:"schema_version,omitempty"`
	Source        string   `json:"source,omitempty" yaml:"source,omitempty"`
	ReviewBy      string   `json:"review_by,omitempty" yaml:"review_by,omitempty"`
}

// An Origin is who wrote a version, and when.
type Origin struct {
	Author  string    `json:"author,omitempty" yaml:"author,omitempty"`
	Created time.Time `json:"created,omitzero" yaml:"created,omitempty"`
	// ImportedBy is set when the names and times are only a file's word.
	ImportedBy string `json:"imported_by,omitempty" yaml:"-"`
}

// A Version is one wording of a rule.
type Version struct {
	Number      int `json:"version" yaml:"version,omitempty"`
	Content     `yaml:",inline"`
	Status      Status `json:"status" yaml:"status"`
	Origin      `yaml:",inline"`
	ConfirmedBy string    `json:"confirmed_by,omitempty" yaml:"confirmed_by,omitempty"`
	ConfirmedAt time.Time `json:"confirmed_at,omitzero" yaml:"confirmed_at,omitempty"`
	RemovedBy   string    `json:"removed_by,omitempty" yaml:"removed_by,omitempty"`
}

// A rule is its versions, oldest first. Version n is at index n-1.
type rule []Version

func (r rule) row(key string) store.Row { return encodeRow(rulePrefix+key, r) }

// active returns the version that enters prompts, or nil.
func (r rule) active() *Version { return r.newest(Confirmed) }

// pending returns the proposal that would replace the active version, or nil.
func (r rule) pending() *Version { return r.newest(Proposed) }

// waiting returns the numbers of the proposals that nobody has decided on, oldest
// first. Confirming or withdrawing a later version decides on them too.
func (r rule) waiting() (numbers []int) {
	for _, v := range r {
		switch v.Status {
		case Proposed:
			numbers = append(numbers, v.Number)
		case Confirmed, Withdrawn:
			numbers = nil
		case Rejected:
		}
	}
	return numbers
}

func (r rule) newest(status Status) *Version {
	for i, v := range slices.Backward(r) {
		if v.Status == status {
			return &r[i]
		}
		if v.Status == Confirmed || v.Status == Withdrawn {
			break
		}
	}
	return nil
}

// plus returns the rule with one more version.
func (r rule) plus(content Content, status Status, by string) rule {
	v := Version{Number: len(r) + 1, Content: content, Status: status, Origin: Origin{Author: by, Created: now()}}
	if status == Confirmed {
		v.ConfirmedBy, v.ConfirmedAt = by, v.Created
	}
	return append(slices.Clip(r), v)
}

// removing returns the rule with one version rejected or withdrawn.
func (r rule) removing(number int, status Status, by string) rule {
	r = slices.Clone(r)
	r[number-1].Status, r[number-1].RemovedBy = status, by
	return r
}

// actor is the name under which a caller's edits are recorded.
func (w Workspace) actor() string { return cmp.Or(w.Caller.Name, string(Owner)) }

func (c Content) check() error {
	switch _, dated := c.reviewTime(); {
	case !slices.Contains(categories, c.Category):
		return invalid("category must be task, schema, tool or output")
	case strings.TrimSpace(string(c.Text)) == "":
		return invalid("text is missing")
	case strings.ContainsFunc(string(c.Text), isHidden):
		return invalid("text holds a control or invisible character")
	case c.ReviewBy != "" && !dated:
		return invalid("review_by must be a date such as 2030-01-31, or a time in RFC 3339")
	}
	return cmp.Or(checkText("text", string(c.Text), maxRuleText),
		checkLabel("schema_version", c.SchemaVersion), checkLabel("source", c.Source))
}

func (c Content) reviewTime() (time.Time, bool) {
	if day, err := time.Parse(time.DateOnly, c.ReviewBy); err == nil {
		return day.AddDate(0, 0, 1), true
	}
	at, err := time.Parse(time.RFC3339, c.ReviewBy)
	return at, err == nil
}

func (c Content) overdue() bool {
	at, dated := c.reviewTime()
	return dated && now().After(at)
}

// staleUnder treats versions as names, so any other than the schema's is stale.
func (c Content) staleUnder(schema Schema) bool {
	return c.SchemaVersion != "" && schema.Version != "" && c.SchemaVersion != schema.Version
}
