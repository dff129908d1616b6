package workspace

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"winnow/internal/turn"
	"winnow/internal/web/apierror"
)

var headings = map[Category]string{
	"task": "Task requirements:", "schema": "Data schema:", "tool": "Tool configuration:", "output": "Output constraints:",
}

// A block is what a workspace adds to every prompt.
type block struct {
	text   string // empty when there is nothing to add
	quotes []turn.Quote
	stale  []string // the keys of the rules that stop requests
}

// assemble writes no versions, names or times, so that the text, and with it
// the upstream's cache, changes only when what the rules say does.
func (st *state) assemble() block {
	assembled := block{stale: []string{}}
	sections := map[Category][]string{}
	for _, r := range st.ruleList() {
		if r.Stale {
			assembled.stale = append(assembled.stale, r.Key)
		} else if r.Active > 0 {
			v := r.Versions[r.Active-1]
			quote := st.view().Quote(v.line())
			sections[v.Category], assembled.quotes = append(sections[v.Category], quote.Text), append(assembled.quotes, quote)
		}
	}
	var body strings.Builder
	for _, category := range categories {
		if lines := sections[category]; len(lines) > 0 {
			body.WriteString("\n" + headings[category] + "\n" + strings.Join(lines, ""))
		}
		if category == "schema" && len(st.schema.Tables) > 0 {
			body.WriteString("\nTables:\n" + st.schema.String())
		}
	}
	if body.Len() > 0 {
		assembled.text = `<winnow-rules workspace="` + nameOf(st.address) + `">` +
			"\nStanding rules that this workspace's members have confirmed.\n" + escapeMarks(body.String()) + "</winnow-rules>"
	}
	return assembled
}

// unseen is what a model would read past in a tag's name.
const unseen = `[\s\v\x{85}\pZ\p{Cf}\p{Mn}/\\／]*`

var ownTag = regexp.MustCompile(`(?i)[<＜﹤](` + unseen + strings.Join([]string{"w", "[iİ]", "n", "n", "o", "w"}, unseen) + `)`)

// escapeMarks defuses every tag that a model could take for one of winnow's,
// and leaves all other text as it is.
func escapeMarks(text string) string { return ownTag.ReplaceAllString(text, "&lt;$1") }

// stopped returns the error that chat requests get while a rule is stale.
func (st *state) stopped() error {
	stale := st.block().stale
	if len(stale) == 0 {
		return nil
	}
	named := make([]string, len(stale))
	for i, key := range stale {
		named[i] = fmt.Sprintf("%s (confirmed for %s)", key, st.rules[key].active().SchemaVersion)
	}
	return apierror.New(http.StatusConflict, "workspace_stale",
		"the schema of workspace %q is now %s; reconfirm, rewrite or withdraw these rules: %s. To reconfirm one: winnow workspace confirm %[1]s %[4]s",
		nameOf(st.address), st.schema.Version, strings.Join(named, ", "), stale[0])
}
