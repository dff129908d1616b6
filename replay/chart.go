package replay

import (
	"fmt"
	"math"
	"strconv"
)

// The plot's edges in a chart of 340 by 220.
const (
	plotLeft, plotRight = 38.0, 322.0
	plotTop, plotBottom = 10.0, 196.0
)

// A chart is one figure against the budget, laid out for page.html.
type chart struct {
	Title   string
	Budgets []point
	Levels  []point
	Chosen  float64 // where the settings' budget is
	Series  [][]point
}

type point struct {
	X, Y  float64
	Label string
}

func (s summary) charts() []chart {
	if len(s.curve(s.advised)) < 2 {
		return nil
	}
	return []chart{
		s.chart("Far values kept", func(f figures) *float64 { return f.FarValues }),
		s.chart("Far lines kept", func(f figures) *float64 { return f.FarLines }),
		s.chart("Total bill against no eviction", func(f figures) *float64 { return f.TotalBill }),
	}
}

func (s summary) chart(title string, figure func(figures) *float64) chart {
	budgets := s.curve(s.advised)
	least, most := float64(budgets[0].Budget), float64(budgets[len(budgets)-1].Budget)
	x := func(budget int) float64 {
		return between(plotLeft, plotRight, math.Log(float64(budget)/least)/math.Log(most/least))
	}
	step := 0.25
	top := 1.0
	for _, f := range s.Budgets {
		top = max(top, orOne(figure(f)))
	}
	for top/step > 6 {
		step *= 2
	}
	top = math.Ceil(top/step) * step
	y := func(level float64) float64 { return between(plotBottom, plotTop, level/top) }

	c := chart{Title: title, Chosen: min(x(s.Settings.Budget), plotRight)}
	for _, budget := range ladder {
		if float64(budget) <= most {
			c.Budgets = append(c.Budgets, point{x(budget), plotBottom, strconv.Itoa(budget/1000) + "k"})
		}
	}
	for level := 0.0; level <= top; level += step {
		c.Levels = append(c.Levels, point{plotLeft, y(level), fmt.Sprintf("%.2f", level)})
	}
	for _, policy := range s.Policies {
		var points []point
		for _, f := range s.curve(policy.Policy) {
			if level := figure(f); level != nil {
				points = append(points, point{x(f.Budget), y(*level), fmt.Sprintf("%s at %s: %s", f.Policy, thousands(f.Budget), fixed(level))})
			}
		}
		c.Series = append(c.Series, points)
	}
	return c
}

func between(from, to, fraction float64) float64 {
	return math.Round((from+(to-from)*fraction)*10) / 10
}
