package dashboard_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"winnow/config"
	"winnow/internal/store"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

// A stepless store keeps histories and records, but no step's own prompts.
type stepless struct{ store.Store }

func (s stepless) SaveStep(ctx context.Context, ref store.Ref, step store.EncodedStep, notes ...store.Note) error {
	step.History = nil
	return s.Store.SaveStep(ctx, ref, step, notes...)
}

func TestTheDashboardSaysWhatIsWrong(t *testing.T) {
	b, chat := openBrowser(t), proxytest.Chat{}
	upstream := proxytest.NewUpstream(t, nil)

	t.Run("observe mode, and a restart from it", func(t *testing.T) {
		b.t = t
		w := proxytest.Start(t, upstream, func(c *config.Config) { c.Budget, c.Observe = 2500, true })
		w.Ask(chat, proxytest.ToolRun(30, 20))
		b.open(w.AdminURL)
		b.shows("main", "forwarded these requests untouched", "Would save (modelled)")
		b.open("about:blank")
		w.Stop()

		w = proxytest.StartOn(t, w.Store, upstream, nil)
		b.open(w.AdminURL)
		b.shows("main", "forwarded these requests untouched", "mean of 1 request")
		w.Ask(chat, proxytest.ToolRun(1, 1))
		w.Ask(chat, proxytest.ToolRun(2, 1))
		b.open(w.AdminURL)
		b.shows("#headline", "Net saving", "mean of 2 requests")
		b.choose("#mode", "observed")
		b.reload()
		b.shows("#headline", "Would save", "mean of 1 request")
	})

	t.Run("the store is down, and then the server", func(t *testing.T) {
		b.t = t
		kept := storetest.NewFaulty(storetest.File(t))
		w := proxytest.StartOn(t, kept, upstream, nil)
		w.Ask(chat, proxytest.ToolRun(1, 1))
		w.Stop()
		w = proxytest.StartOn(t, kept, upstream, nil)
		kept.Fail()
		for _, page := range []string{"/conversations", "/experiments", "/workspaces", "/facts"} {
			b.open(w.AdminURL + page)
			b.shows("#failure", "store")
			b.until(`!/No conversations|No experiment|no workspace/i.test(document.body.innerText)`)
		}
		b.open(w.AdminURL)
		b.shows("#warning", "The store did not answer")
		b.until(`!document.body.innerText.includes("No requests")`)
		kept.Heal()
		b.refresh()
		b.shows("#headline", "mean of 1 request")

		w.Stop()
		b.refresh()
		b.shows("#failure", "winnow does not answer")
	})

	t.Run("a step that was not kept", func(t *testing.T) {
		b.t = t
		w := proxytest.StartOn(t, stepless{storetest.File(t)}, upstream, nil)
		for step := 1; step <= 4; step++ {
			prompt := proxytest.ToolRun(step, 1)
			prompt.Messages[0].Text = fmt.Sprint("System text ", step)
			w.Ask(chat, prompt, "X-Winnow-Conversation", "old")
		}
		b.open(w.AdminURL + "/conversations")
		b.click("#rows a")
		b.shows("#step-title", "Step 4 of 4")
		b.choose("#jump", "1")
		b.shows("#fates", "4 kept")
		b.shows("#messages", "(not recorded for this step)", "Find out why the build fails.")
		b.until(`!document.body.innerText.includes("System text")`)
		b.click(".message:last-child > summary")
		b.shows(".message[open]", "the client may have sent another", "System text 4")
		b.click("#as-seen")
		b.shows("#failure", "prompts were not kept")
	})

	t.Run("a workspace that is stopped, or missing", func(t *testing.T) {
		b.t = t
		w := proxytest.Start(t, upstream, nil)
		w.Do(http.MethodPost, "/winnow/workspaces/sales/rules", []byte(`{"key":"join","category":"schema","text":"Join on id.","status":"confirmed","schema_version":"v1"}`))
		w.Do(http.MethodPut, "/winnow/workspaces/sales/schema", []byte(`{"version":"v2"}`))
		status := func() int { return w.Post(chat, proxytest.ToolRun(1, 1), "X-Winnow-Workspace", "sales").Status }
		if got := status(); got != http.StatusConflict {
			t.Fatalf("a request under a stale rule gave %d", got)
		}
		b.open(w.AdminURL + "/workspaces")
		b.click("#list a")
		b.shows("#stopped", "now v2", "join (confirmed for v1)")
		b.until(`document.title.startsWith("sales · ") && !document.body.innerText.includes("winnow workspace confirm")`)
		b.fits()
		b.run("document.querySelector('#operator').value = 'Kim'")
		b.click(".confirm")
		b.shows("#rules", "confirmed by operator Kim", "for schema v2")
		if got := status(); got != http.StatusOK {
			t.Errorf("a request after the reconfirmation gave %d", got)
		}

		b.open(w.AdminURL + "/facts?workspace=gone")
		b.shows("#failure", `no workspace at "gone"`)
		b.lacks("No facts")
	})
}
