package contract

import (
	"slices"
	"strings"
	"testing"
)

const (
	orders    = "order,customer_id,amount (EUR),weight,currency\n1,C1,10,2 kg,EUR\n2,C2,20,3 kg,EUR\n3,C1,5,1 kg,EUR\n"
	customers = "id,region\nC1,North\nC2,South\n"
)

func read(t *testing.T, options Options, namesAndContents ...string) *Data {
	t.Helper()
	var files []File
	for pair := range slices.Chunk(namesAndContents, 2) {
		files = append(files, File{pair[0], []byte(pair[1])})
	}
	data, err := Read(files, options)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func changesOf(t *testing.T, data *Data, want Contract) string {
	t.Helper()
	report, err := data.Check(want)
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for _, change := range report.Changes {
		lines = append(lines, change.Kind+": "+change.Message)
	}
	return strings.Join(lines, "\n")
}

func TestEachChangeIsNamed(t *testing.T) {
	profile, err := read(t, Options{}, "orders", orders, "customers", customers).Profile()
	if want := []Join{{From: "orders.customer_id", To: "customers.id"}}; err != nil || !slices.Equal(profile.Contract.Joins, want) {
		t.Fatalf("joins = %v, %v; want %v", profile.Contract.Joins, err, want)
	}
	tests := []struct{ name, old, new, want string }{
		{"values", "20,3 kg", "-19.99,0.5 KG", ""},
		{"a gap", "2,C2,20", "2,,", ""},
		{"column added", "id,region", "id,region,tier", "column: column customers.tier is new"},
		{"column replaced", "region", "area", "column: column customers.region is missing\ncolumn: column customers.area is new"},
		{"column respelt", "region", "Region", `column: column customers.region is now called "Region"`},
		{"number to text", ",20,", ",about 20,", `type: the type of orders.amount (EUR) was number and is now text: "about 20" on line 3`},
		{"text to number", "North\nC2,South", "1\nC2,2", `type: the type of customers.region was text and is now number: "1" on line 2`},
		{"unit in the heading", "(EUR)", "(USD)", "unit: the unit of orders.amount (EUR) was EUR and is now USD"},
		{"unit in a value", "3 kg", "3 lb", "unit: the unit of orders.weight was kg and is now kg, lb"},
		{"unit in a column", "3 kg,EUR", "3 kg,USD", "unit: the unit of orders.currency was EUR and is now EUR, USD"},
		{"unit gone", " kg", "", "unit: the unit of orders.weight was kg and is no longer shown; if it is the same, say so with the option unit"},
		{"key unmatched", "C2,South", "K2,South", `join: join key orders.customer_id no longer matches customers.id: 1 of 3 values have no match, the first "C2" on line 3`},
		{"key repeated", "C2,South", "C2,South\nC2,West", `join: join key customers.id is no longer unique: "C2" is repeated on line 4`},
		{"key gone", "customer_id", "buyer", "column: column orders.customer_id is missing\ncolumn: column orders.buyer is new\njoin: the join of orders.customer_id to customers.id has lost its key"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			edit := strings.NewReplacer(tt.old, tt.new).Replace
			data := read(t, Options{}, "customers-feb", edit(customers), "orders-feb", edit(orders))
			if got := changesOf(t, data, profile.Contract); got != tt.want {
				t.Errorf("changes:\n%s\nwant:\n%s", got, tt.want)
			}
		})
	}
	if got := changesOf(t, read(t, Options{}, "orders", orders), profile.Contract); !strings.HasPrefix(got, "table: table customers is missing") {
		t.Errorf("without a table: %s", got)
	}
}

func TestWrittenContracts(t *testing.T) {
	tests := []struct {
		name, content string
		column        Column
		options       Options
		want          string
	}{
		{"whole", "n\n1\n2.0\nn/a", Column{Type: Integer}, Options{}, ""},
		{"fraction", "n\n1\n2.5", Column{Type: Integer}, Options{}, `was integer and is now number: "2.5" on line 3`},
		{"ambiguous mark", "n\n1.234", Column{Type: Integer}, Options{}, `error: t.n: "1.234" on line 2 is whole or not`},
		{"mark given", "n\n1.234", Column{Type: Integer}, Options{Decimal: ","}, ""},
		{"mark proved by a neighbour", "n\n1.234\n1.000.000", Column{Type: Integer}, Options{}, ""},
		{"codes without zeros", "n\n90210", Column{Type: Digits}, Options{}, ""},
		{"quoted", `[{"n":1},{"n":"2"}]`, Column{Type: Number}, Options{}, `now text in quotes: "2"`},
		{"symbol for code", "n\n€5", Column{Type: Number, Unit: "EUR"}, Options{}, ""},
		{"unit appears", "n\n5%", Column{Type: Number}, Options{}, "was not shown and is now %"},
		{"milli is not mega", "n\n5 MW", Column{Type: Number, Unit: "mW"}, Options{}, "was mW and is now MW"},
		{"unit stated", "n\n5", Column{Type: Number, Unit: "EUR", UnitShown: true}, Options{Units: map[string]string{"t.n": "EUR"}}, ""},
		{"other unit stated", "n\n5", Column{Type: Number, Unit: "EUR"}, Options{Units: map[string]string{"n": "cents"}}, "was EUR and is now cents"},
		{"unit of no column", "n\n5", Column{}, Options{Units: map[string]string{"m": "kg"}}, `error: the option unit names "m"`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			tt.column.Name = "n"
			got := changesOf(t, read(t, tt.options, "t", tt.content), Contract{Tables: []Table{{"t", []Column{tt.column}}}})
			if !strings.Contains(got, tt.want) || tt.want == "" && got != "" {
				t.Errorf("changes = %q, want %q", got, tt.want)
			}
		})
	}
}

func TestAUnitThatCannotBeCheckedIsNoted(t *testing.T) {
	report, err := read(t, Options{}, "t", "n\n5").Check(Contract{Tables: []Table{{"t", []Column{{Name: "n", Type: Number, Unit: "EUR"}}}}})
	if err != nil || len(report.Changes) > 0 || !strings.Contains(strings.Join(report.Notes, ""), "EUR was not checked") {
		t.Errorf("Check = %+v, %v; want only a note", report, err)
	}
}

func TestAPartialJoinStopsOnlyWhenNothingMatches(t *testing.T) {
	profile, _ := read(t, Options{}, "orders", orders, "customers", "id,region\nC1,North\n").Profile()
	if got := changesOf(t, read(t, Options{}, "orders", orders, "customers", "id,region\nC2,South\n"), profile.Contract); got != "" {
		t.Errorf("with some matches: %s", got)
	}
	if got := changesOf(t, read(t, Options{}, "orders", orders, "customers", "id,region\nK1,North\n"), profile.Contract); !strings.Contains(got, "3 of 3 values have no match") {
		t.Errorf("with no match: %s", got)
	}
}
