package workspace

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

func TestStalledUploadsKeepNoOtherCallerWaiting(t *testing.T) {
	t.Parallel()
	r := startTeam(t)
	for i := range 12 {
		connection, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		defer connection.Close()
		fmt.Fprintf(connection, "POST /winnow/workspaces/theirs/import HTTP/1.1\r\nHost: winnow\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\nformat",
			[]string{"sam", "vic", "nob"}[i%3], MaxDocument)
	}
	for stalled := 0; stalled < 3; time.Sleep(time.Millisecond) {
		r.admission.mu.Lock()
		stalled = len(r.admission.busy)
		r.admission.mu.Unlock()
	}
	r.ok("POST /sales/import", "format: 1")
	r.refuses("sam", "PUT /own", `{"facts":true}`, 200, "own")
}

func TestBodiesThatWouldCostTooMuch(t *testing.T) {
	t.Parallel()
	r := startTeam(t)
	r.refuses("ana", "POST /sales/import", strings.Repeat("a: 1\n", 8000), 400, "already on line 1")
	r.refuses("ana", "POST /sales/artifacts", `{"contract":{"tables":[`+strings.Repeat("{},", maxValues+1), 400, "JSON values")
	r.refuses("ana", "POST /sales/profile", `[{"`+strings.Repeat("k", 3000)+`":{"a":1,"b":2}}]`, 400, "a name is over")
}

func TestCardNumbersAreRefusedButAnExportOpens(t *testing.T) {
	t.Parallel()
	r := startTeam(t)
	const file = "format: 1\nrules: [{key: k, category: task, status: confirmed, text: Pay with 4242424242424242 %s}]"
	r.refuses("ana", "POST /sales/rules", ruleBody("k", "Pay with 4242424242424242", Confirmed), 400, "a card number")
	r.refuses("ana", "POST /sales/import", fmt.Sprintf(file, ""), 400, "a card number")
	r.ok("POST /sales/import", fmt.Sprintf(file, ", created: 2026-01-01T00:00:00Z"))
}
