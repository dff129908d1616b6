package replay

import (
	"fmt"
	"math"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// The plot's edges in a chart of 340 by 220.
const (
	plotLeft, plotRight = 38.0, 322.0
	plotTop, plotBottom = 10.0, 196.0
)

func (s summary) charts() []g.Node {
	if len(s.curve(s.Savings.Policy)) < 2 {
		return nil
	}
	values := len(s.Default.shares()) - 1 // the far ones where they matter, and else the near ones
	return []g.Node{
		s.chart("The share of "+s.Default.shares()[values].label+" in view", func(f *figures) *float64 { return f.shares()[values].share }),
		s.chart("The bill, as a share of the runs as they ran", func(f *figures) *float64 { return &f.TotalBill }),
	}
}

// chart draws one figure against the budget.
func (s summary) chart(title string, figure func(*figures) *float64) g.Node {
	budgets := s.curve(s.Savings.Policy)
	least, most := float64(*budgets[0].Budget), float64(*budgets[len(budgets)-1].Budget)
	x := func(budget int) float64 {
		return between(plotLeft, plotRight, math.Log(float64(budget)/least)/math.Log(most/least))
	}
	step := 0.25
	top := max(1, orOne(figure(s.Default)))
	for _, f := range s.Budgets {
		top = max(top, orOne(figure(f)))
	}
	for top/step > 6 {
		step *= 2
	}
	top = math.Ceil(top/step) * step
	y := func(level float64) float64 { return between(plotBottom, plotTop, level/top) }

	var drawn g.Group
	for level := 0.0; level <= top; level += step {
		drawn = append(drawn,
			g.El("line", at("x1", plotLeft), at("x2", plotRight), at("y1", y(level)), at("y2", y(level))),
			g.El("text", at("x", plotLeft-7), at("y", y(level)+4), g.Attr("text-anchor", "end"), g.Textf("%.2f", level)))
	}
	for _, budget := range ladder {
		if least <= float64(budget) && float64(budget) <= most {
			drawn = append(drawn, g.El("text", at("x", x(budget)), at("y", plotBottom+18), g.Attr("text-anchor", "middle"), g.Textf("%dk", budget/1000)))
		}
	}
	standard := y(orOne(figure(s.Default)))
	drawn = append(drawn, g.El("line", h.Class("chosen"), at("x1", plotLeft), at("x2", plotRight), at("y1", standard), at("y2", standard)))
	for n, policy := range s.Policies {
		var line []string
		var dots g.Group
		for _, f := range s.curve(policy.Policy) {
			if level := figure(f); level != nil && float64(*f.Budget) <= most {
				line = append(line, fmt.Sprint(x(*f.Budget), ",", y(*level)))
				dots = append(dots, g.El("circle", at("cx", x(*f.Budget)), at("cy", y(*level)), at("r", 3.2),
					h.TitleEl(g.Textf("%s: %.2f", f.label(), *level))))
			}
		}
		drawn = append(drawn, g.El("g", h.Class(seriesClass(n)), g.El("polyline", g.Attr("points", strings.Join(line, " "))), dots))
	}
	return h.Figure(h.FigCaption(g.Text(title)), h.SVG(g.Attr("viewBox", "0 0 340 220"), h.Role("img"), h.Aria("label", title+", against the budget"), drawn))
}

func seriesClass(n int) string { return fmt.Sprint("series-", n) }

func at(attribute string, place float64) g.Node { return g.Attr(attribute, fmt.Sprint(place)) }

func between(from, to, fraction float64) float64 {
	return math.Round((from+(to-from)*fraction)*10) / 10
}
