package workspace

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// meddle makes random edits, with the texts that YAML finds hardest.
func meddle(r *site, random *rand.Rand, ws string) {
	pieces := []string{" ", "\n", "\n\n", "\t", "\r\n", "# ", ": ", "- ", "'", `"`, "|", "---", "no", "007", "~", "é", "\u2028", "\u00a0", "😀", "<<", `\`}
	text := func() (text string) {
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	r.ok("PUT "+ws, members)
	for range 15 {
		key := []string{"a", "no", "1"}[random.IntN(3)]
		edits := [][2]string{
			{"POST /rules", ruleBody(key, text(), Confirmed)},
			{"POST /rules", ruleBody(key, text(), Proposed)},
			{"POST /rules", `{"key":"` + key + `","category":"schema","text":"t","status":"proposed","schema_version":"1.10","review_by":"2030-01-31","source":"null"}`},
			{"POST /rules/" + key + "/confirm", ""},
			{"DELETE /rules/" + key, ""},
			{"DELETE /rules/" + key + "?version=2", ""},
			{"PUT /schema", `{"version":"1.10","tables":[{"name":"t","columns":[{"name":` + encode(text()) + `,"unit":"%"}]}]}`},
			{"POST /artifacts", artifactBody(key, text())},
			{"POST /artifacts/" + key + "/restore", `{"version":1}`},
		}
		edit := edits[random.IntN(len(edits))]
		r.call("sam", strings.Replace(edit[0], " ", " "+ws, 1), edit[1]) // some are rightly refused
	}
}

func TestExportThenImportIsFaithfulAndIdempotent(t *testing.T) {
	t.Parallel()
	r := startTeam(t)
	for seed := range uint64(15) {
		random := rand.New(rand.NewPCG(seed, 0))
		meddle(r, random, "/sales")
		meddle(r, random, "/busy")
		file := r.ok("GET /sales/export", "")
		r.ok("POST /copy/import", file)
		for _, route := range []string{"/export", "/rules", "/artifacts/a", "/artifacts/no", "/artifacts/1"} {
			original, copied := r.call("ana", "GET /sales"+route, "").body, r.call("ana", "GET /copy"+route, "").body
			if strings.ReplaceAll(copied, `,"imported_by":"ana"`, "") != original {
				t.Fatalf("seed %d: %s gives\n%s\nand for the copy\n%s", seed, route, original, copied)
			}
		}
		r.ok("POST /busy/import?prune=true", file)
		for _, ws := range []string{"/sales", "/copy", "/busy"} {
			if again := decode[Import](t, r.ok("POST "+ws+"/import?prune=true", file)); len(again.Changes) > 0 {
				t.Fatalf("seed %d: importing again into %s: %v", seed, ws, again.Changes)
			}
			r.ok("DELETE "+ws, "")
		}
	}
}

func TestAnEditedFileBecomesNewVersions(t *testing.T) {
	t.Parallel()
	r := startTeam(t)
	r.rule("edited", "before", Confirmed)
	r.rule("accepted", "idea", Proposed)
	file := strings.NewReplacer("text: before", "text: after", "status: proposed", "status: confirmed").Replace(r.ok("GET /sales/export", ""))
	r.rule("meanwhile", "by another", Confirmed)

	got := decode[Import](t, r.ok("POST /sales/import", file))
	if want := []string{"confirmed rule accepted as version 2", "confirmed rule edited as version 2"}; !slices.Equal(got.Changes, want) || !slices.Equal(got.Kept, []string{"meanwhile"}) {
		t.Errorf("import = %+v, want %v and meanwhile kept", got, want)
	}
	r.refuses("ana", "GET /added/sales", "", 200, "- idea\n- after\n- by another\n")
	r.refuses("ana", "GET /sales/rules", "", 200, `"text":"before"`)
	r.ok("POST /sales/import?prune=true", file)
	r.refuses("ana", "GET /added/sales", "", 200, "- idea\n- after\n<")

	r.refuses("ana", "POST /other/import", "format: 1\nmembers: {gone: owner}", 400, "keep_members")
	r.ok("POST /other/import?keep_members=true", "format: 1\nmembers: {gone: owner}")
}

func FuzzReadDocument(f *testing.F) {
	f.Add("format: 1\nrules: [{key: a, category: task, status: confirmed, text: t, earlier: [~]}]\n---\n")
	f.Add("format: 1\nschema: &a {version: 1}\nartifacts: [" + artifactBody("a", "b") + "]")
	f.Fuzz(func(t *testing.T, file string) {
		doc, err := readDocument([]byte(file))
		if err != nil {
			return
		}
		for _, filed := range doc.Rules {
			im := importer{}
			merged := im.mergeRule(filed.Key, nil, filed.versions())
			if again := im.mergeRule(filed.Key, merged, filed.versions()); !slices.Equal(again, merged) {
				t.Errorf("a second import changes %v to %v", merged, again)
			}
		}
	})
}
