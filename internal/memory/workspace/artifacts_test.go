package workspace

import (
	"testing"

	"winnow/internal/store"
	"winnow/internal/testkit/storetest"
)

func TestArtifactsAreVersionedAndRefreshed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st store.Store) {
		r := start(t, team(), st)
		const script = "\tprint('<é>')\r\n"
		r.ok("POST /sales/artifacts", artifactBody("report", script))
		r.ok("POST /sales/artifacts", `{"name":"report","content":"second","contract":{"tables":[{"name":"t","columns":[{"name":"m"}]}]}}`)

		stopped := r.call("ana", "POST /sales/artifacts/report/refresh", "n\n5\n")
		if stop := decode[Stop](t, stopped.body); stopped.status != 409 || len(stop.Changes) != 2 || stop.Changes[0].Message != "column t.m is missing" {
			t.Errorf("against the second contract: %v", stopped)
		}
		r.refuses("ana", "POST /sales/artifacts/report/refresh", "n\n5\n", 409, `"code":"contract_changed"`)
		r.ok("POST /sales/artifacts/report/restore", `{"version":1}`)
		got := decode[Refresh](t, r.ok("POST /sales/artifacts/report/refresh", `[{"n":5},{"n":6}]`))
		if a := got.Artifact; a.Content != script || a.Number != 3 || a.RestoredFrom != 1 || got.Rows["t"] != 2 {
			t.Errorf("after restoring: %+v", got)
		}
		r.refuses("ana", "GET /sales/artifacts/report?version=2", "", 200, "second")
		r.refuses("ana", "GET /sales/artifacts/report?version=4", "", 404, "versions 1 to 3")
		r.refuses("ana", "POST /sales/artifacts/report/refresh", "n\n\"5\n", 400, "data_unreadable")

		r.ok("DELETE /sales/artifacts/report", "")
		ws, _ := r.At(t.Context(), "shared/sales")
		if left, err := st.Since(t.Context(), artifactTable(ws), store.Version{}); err != nil || len(left.Rows) != 1 {
			t.Errorf("rows left beside the catalogue: %v, %v", left.Rows, err)
		}
	})
}
