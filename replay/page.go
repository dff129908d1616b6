package replay

import (
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

var (
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// WriteHTML writes the report as one page that loads nothing. It has curves and
// pictures if [Options.Page] was set.
//
// html/template would keep the linker from dropping 13 MB of unused methods.
func (r *Report) WriteHTML(w io.Writer) error {
	portraits, err := json.Marshal(r.portraits) // it escapes <, so no text can end its script element
	if err != nil {
		return err
	}
	hash, s := sha256.Sum256([]byte(pageJS)), r.summary
	allowed := "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
	return h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(allowed)),
			h.Link(h.Rel("icon"), h.Href("data:,")),
			h.TitleEl(g.Text("winnow replay")),
			h.StyleEl(g.Raw(pageCSS))),
		h.Body(
			h.Main(
				h.Header(h.H1(g.Text("winnow replay")), muted(s.scope())),
				h.P(h.Class("verdict "+s.tone()), h.Strong(g.Text(s.verdict())), g.Text(s.nextStep())),
				g.If(len(s.Savings.Totals) > 0, h.Section(g.Map(s.details(), block.node))),
				h.Section(h.H2(g.Text("Settings compared")), g.Map(s.comparison(), block.node)),
				s.chartSection(),
				r.pictureSection()),
			g.If(len(r.portraits) > 0, g.Group{
				h.Script(h.ID("portraits"), h.Type("application/json"), g.Raw(string(portraits))),
				h.Script(h.Type("module"), g.Raw(pageJS)),
			})),
	)).Render(w)
}

// tone is the class that colours the verdict. Only a saving with views that fit is green.
func (s summary) tone() string {
	switch f := s.Savings; {
	case f.TotalBill > dearerBill || f.StepsOverBudget > 0:
		return "loss"
	case f.TotalBill*dearerBill < 1:
		return "gain"
	}
	return "even"
}

func (s summary) chartSection() g.Node {
	charts := s.charts()
	if charts == nil {
		return nil
	}
	var key g.Group
	for n, policy := range s.Policies {
		key = append(key, keyEntry(seriesClass(n), policy.Policy))
	}
	return h.Section(heading("Against the budget", key), h.Div(h.Class("charts"), g.Group(charts)), muted("The dashed line is the default, which has no fixed budget."))
}

func (r *Report) pictureSection() g.Node {
	const title = "What each step kept"
	if len(r.portraits) == 0 {
		return h.Section(heading(title), muted("No run came to a compaction, so every step kept everything."))
	}
	help := "Each column is a step's prompt, with the oldest message at the bottom. " +
		"Under it are the tokens sent, against the prompt as it ran (grey) and any budget (dashed)."
	if omitted := r.summary.Savings.RunsCompacted - len(r.portraits); omitted > 0 {
		help += fmt.Sprintf(" Only the longest runs are here; %s more came to a compaction.", thousands(omitted))
	}
	budget := 0
	if given := r.summary.Settings.Budget; given != nil {
		budget = *given
	}
	return h.Section(
		heading(title, keyEntry("whole", "whole"), keyEntry("stub", "stub"), keyEntry("excerpt", "excerpted"),
			keyEntry("dropped", "dropped"), keyEntry("lost", "needed, not in view")),
		h.Select(h.ID("run"), h.Aria("label", "Run")),
		muted(help),
		h.NoScript(g.Text("The pictures need JavaScript.")),
		h.Div(h.ID("pictures"), h.Data("budget", fmt.Sprint(budget))))
}

func (b block) node() g.Node {
	if b.table == nil {
		return paragraph(b.text)
	}
	return g.Group{b.table.node(), g.If(b.text != "", muted(b.text))}
}

func (rows grid) node() g.Node {
	return h.Div(h.Class("scroll"), h.Table(
		h.THead(h.Tr(g.Map(rows[0], func(cell string) g.Node { return h.Th(g.Attr("scope", "col"), g.Text(cell)) }))),
		h.TBody(g.Map(rows[1:], func(row []string) g.Node {
			return h.Tr(g.Map(row, func(cell string) g.Node { return h.Td(g.Text(cell)) }))
		}))))
}

func heading(title string, key ...g.Node) g.Node {
	return h.Div(h.Class("row"), h.H2(g.Text(title)), h.Ul(h.Class("key"), g.Group(key)))
}

func keyEntry(class, label string) g.Node { return h.Li(h.Class(class), g.Text(label)) }

func paragraph(text string) g.Node { return g.If(text != "", h.P(g.Text(text))) }

func muted(text string) g.Node { return h.P(h.Class("muted"), g.Text(text)) }
