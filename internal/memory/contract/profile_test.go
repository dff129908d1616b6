package contract

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func profileText(t *testing.T, content string, options Options) (Profile, int, error) {
	t.Helper()
	data, err := Read([]File{{"t", []byte(content)}}, options)
	if err != nil {
		return Profile{}, 0, err
	}
	profile, err := data.Profile()
	return profile, data.tables[0].rows, err
}

func TestOneTableHoweverItIsSaved(t *testing.T) {
	const plain = "région,day,amount\nNord,2024-01-31,1200.5\nSud,2024-02-01,7\n"
	const records = `{"région":"Nord","day":"2024-01-31","amount":1200.5},{"région":"Sud","day":"2024-02-01","amount":7}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))
	tests := []struct{ name, content, note string }{
		{"plain", plain, ""},
		{"mark and CRLF", "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), ""},
		{"CR", strings.ReplaceAll(plain, "\n", "\r"), ""},
		{"UTF-16 with tabs", wide, ""},
		{"decomposed accent", strings.ReplaceAll(plain, "é", "e\u0301"), ""},
		{"German spreadsheet", "région;day;amount\nNord;31.01.2024;1.200,50\nSud;01.02.2024;7,00\n", ""},
		{"American spreadsheet", "région,day,amount\nNord,1/31/24,\"1,200.50\"\nSud,\"Feb 1, 2024\",(7.00)\n", ""},
		{"dates at midnight", "région,day,amount\nNord,2024-01-31 00:00:00,1\nSud,2024-02-01 00:00:00,7\n", ""},
		{"full-width digits", strings.ReplaceAll(plain, "1200.5", "１２００．５"), ""},
		{"sep line", "sep=|\n" + strings.ReplaceAll(plain, ",", "|"), ""},
		{"spaces and quotes", "région , day , amount\n \"Nord, \"\"A\"\"\nEst\" , 2024-01-31 , 1\n5\" Sud,2024-02-01,7", ""},
		{"title", "Sales,,\nExported:,2024-03-01,\n,,\n" + plain, `line 2 ("Exported:")`},
		{"total", plain + "Total,,1207.5\n\nSource: the shop\n", `line 4 ("Total")`},
		{"empty columns and rows", strings.ReplaceAll(plain, "\n", ",,\n,,,,\n"), ""},
		{"header again", strings.Replace(plain, "Sud", "région,day,amount\nSud", 1), "the header again"},
		{"missing value", strings.Replace(plain, ",7", ",N/A", 1), `"N/A" on line 3`},
		{"short row", strings.Replace(plain, ",7", "", 1), "line 3 has 2 of 3"},
		{"code fence", "```csv\n" + plain + "```\n", ""},
		{"JSON", "[" + records + "]", ""},
		{"JSON Lines", strings.Replace(records, "},", "}\n", 1), ""},
		{"envelope", `{"page":1,"result":{"rows":[` + records + `]}}`, "page"},
		{"edited JSON", "// sales\n[" + strings.Replace(records, ":7", ":NaN", 1) + ", /* end */]", "not strict"},
		{"arrays", `[["région","day","amount"],["Nord","2024-01-31",1],["Sud","2024-02-01",7]]`, ""},
		{"pandas split", `{"columns":["région","day","amount"],"index":[0,1],"data":[["Nord","2024-01-31",1],["Sud","2024-02-01",7]]}`, ""},
		{"pandas columns", `{"région":{"0":"Nord","1":"Sud"},"day":{"0":"2024-01-31","1":"2024-02-01"},"amount":{"0":1,"1":7}}`, "as a column"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			profile, rows, err := profileText(t, tt.content, Options{})
			if got, want := profile.Contract.String(), "- t: région (text), day (date), amount (number)\n"; err != nil || got != want || rows != 2 {
				t.Fatalf("got %q with %d rows, %v; want %q with 2", got, rows, err, want)
			}
			if notes := strings.Join(profile.Notes, "\n"); !strings.Contains(notes, tt.note) || tt.note == "" && notes != "" {
				t.Errorf("notes = %q, want %q", notes, tt.note)
			}
		})
	}
}

func TestTypesAndUnits(t *testing.T) {
	for content, want := range map[string]string{
		"a\n007\n12":                            "a (digits)",
		"a\n=\"007\"":                           "a (digits)",
		"a\n1,5\n2,25":                          "a (number)",
		"a\n-$1,200.50\n$3":                     "a (number, $)",
		"a;b\n1 200,50 €;3 kg":                  "a (number, €), b (number, kg)",
		"a (EUR),b_kg,c_min\n1,2,3":             "a (EUR) (number, EUR), b_kg (number, kg), c_min (number)",
		"a,b\n,[kg]\nx,2":                       "a (text), b (number, kg)",
		"a,currency\n1,USD\n2,EUR":              "a (number), currency (text, EUR, USD)",
		"a,business unit\n1,Retail":             "a (number), business unit (text)",
		"a,b,c,d\n12B,3rd,USD-1001,1.2.3":       "a (text), b (text), c (text), d (text)",
		"a,b\n192.168.100.200,2024-13-45":       "a (text), b (text)",
		"a,b,c\nYes,9:30 AM,2024-01-31T10:00Z":  "a (boolean), b (time), c (datetime)",
		"a,2023,2024\nx,1,2":                    "a (text), 2023 (number), 2024 (number)",
		",a\n0,x\n1,y":                          "column 1 (number), a (text)",
		`[{"a":{"b":1},"c":[1]},{"a":null}]`:    "a.b (number), c (list)",
		`[{"a":"12","b":"$12","c":null}]`:       "a (text), b (number, $), c",
		`[{"url":"http://x/*y*/","n":"NaN,]"}]`: "url (text), n (text)",
	} {
		profile, _, err := profileText(t, content, Options{})
		if got := profile.Contract.String(); err != nil || got != "- t: "+want+"\n" {
			t.Errorf("%q gives %q, %v; want %q", content, got, err, want)
		}
	}
}

func TestUnreadableDataNamesTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"":                                   "empty",
		"a,b\n":                              "no rows",
		"[]":                                 "no rows",
		"1,2\n3,4":                           "line 1 looks like data",
		"a,a\n1,2":                           `"a" twice`,
		"a,b\n1,2\n3,4\n5,6,7":               "line 4 has 3 fields",
		"a,b\n1,\"x\n2,y":                    "opens on line 2 and never closes",
		"é,b\nx,1\n\xe9,2":                   "line 3 is not UTF-8; save the file as UTF-8, or name its encoding, as in --encoding",
		"a\x00\n\x001\x00":                   "--encoding utf-16le",
		"PK\x03\x04":                         "spreadsheet",
		"[{\"a\":1},\n{\"a\":":               "line 2 is not valid JSON",
		`[{"a":1,"a":2}]`:                    "duplicate",
		strings.Repeat("{}\n", maxCells/2+1): "send fewer rows",
		"[1,2]":                              "not an object",
		strings.Repeat("[", 99):              "nested",
	} {
		if _, _, err := profileText(t, content, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gives %v, want %q", content, err, want)
		}
	}
}

func TestOptionsSettleWhatAFileCannot(t *testing.T) {
	profile, _, err := profileText(t, "Group:Values\n\x92\x6e\x88\xe6:n\nx:1", Options{Encoding: "shift_jis", Delimiter: ":", HeaderLine: 2, Units: map[string]string{"n": "kg"}})
	if got, want := profile.Contract.String(), "- t: 地域 (text), n (number, kg)\n"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func FuzzDataKeepsItsOwnContract(f *testing.F) {
	for _, seed := range []string{
		"Title\na;b (kg);currency\n1,5;2 kg;EUR\nTotal;;\n", "a,b\n,kg\n\"x\"\"\",$1\n", "\xff\xfea\x00\n\x001\x00",
		`{"a":[{"id":1,"n":"2"}],"b":[{"a_id":1,"x":{"y":NaN}},]} // c`, `{"columns":["a"],"data":[[1]]}`, `{"a":{"0":1}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		data, err := Read([]File{{"t", content}}, Options{})
		if err != nil {
			return
		}
		profile, err := data.Profile()
		if err != nil {
			t.Fatalf("Profile: %v", err)
		}
		if report, err := data.Check(profile.Contract); err != nil || len(report.Changes) > 0 {
			t.Errorf("against its own contract %s: %v, %v", profile.Contract, report.Changes, err)
		}
	})
}
