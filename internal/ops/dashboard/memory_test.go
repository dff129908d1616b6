package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"winnow/internal/testkit/proxytest"
)

func TestWorkspacesAndFactsInABrowser(t *testing.T) {
	b := openBrowser(t)
	w := proxytest.Start(t, proxytest.NewUpstream(t, nil), nil)
	send := func(method, path, body string, header ...string) string {
		b.t.Helper()
		reply := w.Do(method, "/winnow/workspaces/"+path, []byte(body), header...)
		if reply.Status >= http.StatusMultipleChoices {
			b.t.Fatalf("%s %s: %d %s", method, path, reply.Status, reply.Body)
		}
		return string(reply.Body)
	}
	propose := func(workspace, key, text, schema string) {
		send(http.MethodPost, workspace+"/rules", fmt.Sprintf(`{"key":%q,"category":"task","status":"proposed","text":%q,"schema_version":%q}`, key, text, schema))
	}
	open := func(name string) {
		b.open(w.AdminURL + "/workspaces")
		b.click(fmt.Sprintf("#list a[href$='%s']", name))
		b.shows("#content h1", name)
	}

	t.Run("a double click is one decision, which can be undone", func(t *testing.T) {
		b.t = t
		propose("sales", "first", "Read.", "")
		propose("sales", "second", "Unread.", "")
		open("sales")
		b.doubleClick("#proposals .confirm", `document.querySelector("#rules .rule")`)
		b.click("#proposals .reject")
		b.shows("#retired", "Unread.")
		b.click("#proposals .undo")
		b.shows("#rules", "None yet.")
		b.click("#proposals .undo")
		b.until(`document.querySelectorAll("#proposals .confirm").length === 2`)
		if rules := send(http.MethodGet, "sales/rules", ""); strings.Contains(rules, "confirmed") || strings.Contains(rules, "rejected") {
			t.Errorf("after two undos the rules are %s", rules)
		}
	})

	t.Run("every proposal is shown for what it is", func(t *testing.T) {
		b.t = t
		propose("orders", "join", markup, "v1")
		propose("orders", "join", "Join on the number.", "v2")
		send(http.MethodPut, "orders/schema", `{"version":"v2"}`)
		send(http.MethodPost, "orders/artifacts", `{"name":"report.py","content":"text","contract":{"tables":[{"name":"t","columns":[{"name":"n","type":"number"}]}]}}`)
		open("orders")
		b.shows("#proposals .rule", markup, "Written for schema v1", "Confirm for v2", "one of 2 proposals")
		b.shows("#proposals .rule + .rule", "Join on the number.", "closes the earlier one")
		b.shows("#artifacts", "report.py")
		b.fits()
	})

	t.Run("a chosen workspace opens at the top", func(t *testing.T) {
		b.t = t
		for i := range 20 {
			send(http.MethodPut, fmt.Sprint("z", i), "{}")
		}
		b.resize(390)
		open("z9")
		b.until(`(top => top > 0 && top < 300)(document.querySelector("#content h1").getBoundingClientRect().top)`)
		b.reload()
		b.shows("#content h1", "z9")
	})

	t.Run("facts have owners, pages and an address", func(t *testing.T) {
		b.t = t
		send(http.MethodPut, "sales", `{"facts":true}`)
		send(http.MethodPost, "sales/facts", `{"facts":[`+strings.Repeat(`{"text":"Filler."},`, 116)+fmt.Sprintf(`{"text":%q}]}`, markup))
		for _, user := range []string{"ada", "bo"} {
			send(http.MethodPost, "sales/facts", `{"facts":[{"text":"Keeps bees."}]}`, "X-Winnow-User", user)
		}
		send(http.MethodPost, "sales/facts", fmt.Sprintf(`{"facts":[{"text":%q}]}`, strings.Repeat("A long one. ", 1000)))
		b.open(w.AdminURL + "/facts")
		b.shows("#results", "A long one.", "Keeps bees. bo", "Keeps bees. ada", markup+" everyone", "1 to 50 of 120")
		b.fits()
		b.click(".pager button:last-child")
		b.shows("#results", "101 to 120 of 120")
		b.reload()
		b.shows("#results", "101 to 120 of 120")

		b.choose("#question", "bees")
		b.shows("#results", "Keeps bees. ada")
		b.click("#results a[href*='person=bo']")
		b.reload()
		b.shows("#results", "Keeps bees. bo")
		b.until(`question.value === "bees" && person.value === "bo" && document.querySelectorAll("#results tbody tr").length === 1`)
		b.run("window.confirm = text => text.includes('whose: bo')")
		b.click("#results tbody button")
		b.shows("#results", "No fact matches.")
		b.choose("#person", "ada")
		b.shows("#results", "Keeps bees. ada")

		fail := b.stall()
		b.run(`workspace.selectedIndex = 0, workspace.dispatchEvent(new Event("change"))`)
		b.lacks("Keeps bees.")
		fail()
		b.lacks("Keeps bees.")
	})
}
