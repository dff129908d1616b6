package demo

import (
	"context"
	"net/http"
)

// onCall are the end users of the scripted runs.
var onCall = []string{"night-shift", "day-shift", "weekend"}

// fillWorkspace leaves a rule in use, one for the visitor to decide on, an
// artifact, and facts for everyone and for single end users.
func (s *stage) fillWorkspace(ctx context.Context) error {
	for _, call := range []struct{ method, path, user, body string }{
		{http.MethodPut, "", "", `{"facts":true}`},
		{http.MethodPost, "/rules", "", `{"key":"restore","category":"task","status":"confirmed","text":"Put back every setting that you change."}`},
		{http.MethodPost, "/rules", "", `{"key":"cause","category":"output","status":"proposed","text":"Begin each report with the cause."}`},
		{http.MethodPost, "/artifacts", "", `{"name":"slow-batches.sql","content":"SELECT batch FROM batches WHERE seconds > 20;",
			"contract":{"tables":[{"name":"batches","columns":[{"name":"batch","type":"integer"},{"name":"seconds","type":"number"}]}]}}`},
		{http.MethodPost, "/facts", "", `{"facts":[{"text":"The invoice export starts at 02:00 and has 60 batches.","source":"the runbook"},
			{"text":"The exporter's settings are tuned by hand, and are not under version control.","source":"the runbook"}]}`},
		{http.MethodPost, "/facts", onCall[0], `{"facts":[{"text":"Wake the database team if a query is cancelled twice."}]}`},
		{http.MethodPost, "/facts", onCall[1], `{"facts":[{"text":"Reports go to the finance team by 09:00."}]}`},
	} {
		if _, err := s.proxy.Do(ctx, call.method, "/winnow/workspaces/operations"+call.path, []byte(call.body), "X-Winnow-User", call.user); err != nil {
			return err
		}
	}
	return nil
}
