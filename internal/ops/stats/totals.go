package stats

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"winnow/internal/models"
)

// Totals are sums over requests, apart by the currency that each was priced in.
// The empty currency is that of prices which name none, and of all that was
// stored before currencies were.
type Totals map[string]Figures

func (t Totals) add(currency string, f *Figures) {
	sum := t[currency]
	sum.add(f)
	t[currency] = sum
}

func (t Totals) addAll(other Totals) {
	for currency, f := range other {
		t.add(currency, &f)
	}
}

// named returns the store's form: exact, without the zeros, and under the names
// FIGURE@CURRENCY, or FIGURE alone for the empty currency.
func (t Totals) named() map[string]int64 {
	named := map[string]int64{}
	for currency, f := range t {
		for figure, value := range f {
			if value != 0 {
				named[strings.TrimSuffix(figureNames[figure]+"@"+currency, "@")] = value
			}
		}
	}
	return named
}

// addNamed ignores a figure that only a later release knows.
func (t Totals) addNamed(name string, value int64) {
	name, currency, _ := strings.Cut(name, "@")
	if figure := slices.Index(figureNames[:], name); figure >= 0 {
		sum := t[currency]
		sum[figure] += value
		t[currency] = sum
	}
}

// MarshalJSON gives the store's form.
func (t Totals) MarshalJSON() ([]byte, error) {
	return json.Marshal(t.named(), json.Deterministic(true))
}

// UnmarshalJSON reads the store's form.
func (t *Totals) UnmarshalJSON(data []byte) error {
	var named map[string]int64
	err := json.Unmarshal(data, &named)
	*t = totalsOf(named)
	return err
}

func totalsOf(named map[string]int64) Totals {
	t := Totals{}
	for name, value := range named {
		t.addNamed(name, value)
	}
	return t
}

// mainCurrency returns the one to show first: a named one before none, none
// before a guess, and then that of the most steps.
func (t Totals) mainCurrency() string {
	rank := func(currency string) int64 {
		f := t[currency]
		return 4*oneIf(f.hasMoney()) + 2*oneIf(currency != models.Guess) + oneIf(currency != "")
	}
	if len(t) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(t)), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(t[a][Steps], t[b][Steps]))
	})
}

// A Sum is totals as the API shows them: the counts of all the requests, and
// the money of those in one currency.
type Sum struct {
	Figures
	Currency string
	Model    string // the catalogue's name, where the figures are of one call
	all      Totals
	sparse   bool // its JSON leaves out the figures that are zero
}

func (t Totals) sum() Sum { return t.sumIn(t.mainCurrency()) }

func (t Totals) sumIn(currency string) Sum {
	s := Sum{Currency: currency, all: t}
	for other, f := range t {
		if other != currency {
			clear(f[Cost : BaselineCost+1])
		}
		s.add(&f)
	}
	return s
}

// Money is what some requests cost, all in one currency.
type Money struct {
	Currency string  `json:"currency"`
	Steps    int64   `json:"steps"`
	Cost     float64 `json:"cost"`
	OwnCost  float64 `json:"own_cost"`
	Baseline float64 `json:"estimated_baseline_cost"`
	Saving   float64 `json:"estimated_saving"`
}

func (t Totals) money() []Money {
	all := []Money{}
	for _, currency := range slices.Sorted(maps.Keys(t)) {
		if f := t[currency]; f.hasMoney() {
			all = append(all, Money{currency, f[Steps], f.Value(Cost), f.Value(OwnCost), f.Value(BaselineCost), f.saving()})
		}
	}
	return all
}

// MarshalJSON gives every figure and the two savings, all numbers. It writes them
// without a map, because a conversation has a Sum for each of its thousands of steps.
func (s Sum) MarshalJSON() ([]byte, error) {
	text := append(make([]byte, 0, 1<<10), `{"estimated_saving":`...)
	text = strconv.AppendFloat(text, s.saving(), 'f', -1, 64)
	text = append(text, `,"tokens_saved":`...)
	text = strconv.AppendInt(text, s.Figures[TokensIn]-s.Figures[TokensSent]-s.Figures[TokensHidden], 10)
	for figure := range figureCount {
		if s.sparse && s.Figures[figure] == 0 {
			continue
		}
		text = append(text, `,"`+figure.String()+`":`...)
		text = strconv.AppendFloat(text, s.Value(figure), 'f', -1, 64)
	}
	return append(text, '}'), nil
}
