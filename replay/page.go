package replay

import (
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"html/template"
	"io"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

type page struct {
	Scope, Legend, Caveat string
	Findings              []string
	Answer                answer
	Recommended           *recommendation
	NoAdvice              string
	Policies, Budgets     grid
	Charts                []chart

	Budget    int
	Portraits []*portrait
	Omitted   int // runs over the budget that have no portrait

	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

// WriteHTML writes the report as one page that loads nothing. It has curves and
// pictures if [Options.Page] was set.
func (r *Report) WriteHTML(w io.Writer) error {
	layout := template.Must(template.New("page").Funcs(template.FuncMap{"thousands": thousands}).Parse(pageHTML))
	s := r.summary
	hash := sha256.Sum256([]byte(pageJS))
	return layout.Execute(w, page{
		Scope: s.scope(), Legend: legend, Caveat: caveat, Findings: s.findings(), Recommended: s.Recommended,
		Answer: s.answer(), NoAdvice: s.NoAdvice,
		Policies: s.policyGrid(), Budgets: s.budgetGrid(), Charts: s.charts(),
		Budget: s.Settings.Budget, Portraits: r.portraits, Omitted: s.lead().RunsOverBudget - len(r.portraits),
		Style: template.CSS(pageCSS), Script: template.JS(pageJS), //nolint:gosec // embedded, and free of users' text
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	})
}
