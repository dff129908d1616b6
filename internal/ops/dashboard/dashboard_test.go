package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/proxytest"
)

const (
	markup = `<img src=x onerror="console.error('ran')"></pre><script>console.error('ran')</script>`
	oddID  = `../<b>a&id=#b</b>`
	token  = "operators-only"
)

func TestTheDashboardInABrowser(t *testing.T) {
	b, chat := openBrowser(t), proxytest.Chat{}
	upstream := proxytest.NewUpstream(t, nil)
	start := func(t *testing.T, change func(*config.Config)) *proxytest.Winnow {
		b.t = t
		return proxytest.Start(t, upstream, func(c *config.Config) {
			c.Budget, c.Policy = 2500, "mask"
			change(c)
		})
	}

	t.Run("before any request", func(t *testing.T) {
		w := start(t, func(*config.Config) {})
		b.open(w.AdminURL)
		b.shows("main", "No requests in this period", "http://127.0.0.1:8484/v1")
		b.click(`nav a[href="experiments"]`)
		b.shows("main", "No experiment has run")
		b.click(`nav a[href="conversations"]`)
		b.shows("main", "No conversations yet")
		b.open(w.AdminURL + "/conversations?tenant=nobody&id=gone")
		b.shows("#failure", `no conversation "gone"`)
	})

	t.Run("savings and a conversation, behind a token", func(t *testing.T) {
		w := start(t, func(c *config.Config) { c.AdminToken = token })
		for _, steps := range []int{1, 3, 30} {
			prompt := proxytest.ToolRun(steps, 20)
			prompt.Model, prompt.Messages[3].Text = markup, markup+"\n"+proxytest.Output(1, 20)
			w.Ask(chat, prompt, "X-Winnow-Conversation", oddID)
		}
		w.Do(http.MethodGet, "/v1/models", nil)

		b.open(strings.Replace(w.AdminURL, "://", "://anyone:"+token+"@", 1))
		b.shows("#headline", "Net saving (estimate)", "mean of 3 requests")
		b.shows("#reasons", "Under budget", "Unmanaged route")
		if b.count("#cost-chart .value") == 0 {
			t.Error("the chart of costs has no bar")
		}

		b.click(`nav a[href="conversations"]`)
		b.shows("#rows", oddID)
		b.click("#rows a")
		b.shows("#title", oddID, markup)
		b.shows("#step-title", "Step 3 of 3")
		b.shows("#fates", "kept", "dropped")
		b.click(".pager button:last-child")
		b.shows(".pager", "51 to 62 of 62")
		b.click(".message:nth-last-child(4):not(.kept) > summary")
		b.shows(".message[open] pre", markup, "step 1 line 19")
		if n := b.count("main img, main script, main b"); n != 0 {
			t.Errorf("%d elements were made from callers' text", n)
		}

		b.click("#previous")
		b.shows("#fates", "8 kept")
		b.run(`(chart => chart.dispatchEvent(new MouseEvent("click", {clientX: chart.getBoundingClientRect().left + 60})))(document.querySelector("#step-chart svg"))`)
		b.shows("#fates", "4 kept")
		b.shows("#step-facts", "nothing saved: under budget")
	})

	t.Run("what the model saw, and the ways to a step", func(t *testing.T) {
		w := start(t, func(*config.Config) {})
		for i, steps := range []int{1, 30, 31, 32} {
			prompt := proxytest.ToolRun(steps, 20)
			prompt.Messages[0].Text = fmt.Sprint("System text ", min(i, 1), markup)
			if steps == 31 {
				upstream.SetModel(proxytest.Script(
					proxytest.Reply{Calls: []proxytest.Call{{ID: "r", Name: "_recall", Arguments: `{"id":"§00000000"}`}}},
					proxytest.Reply{Text: "ok"}))
			}
			w.Ask(chat, prompt, "X-Winnow-Conversation", "Long-Run")
			upstream.SetModel(nil)
		}
		b.open(w.AdminURL + "/conversations?match=+long-RUN+")
		b.click("#rows a")
		b.shows("#step-title", "Step 4 of 4")
		b.until(`document.title.startsWith("Long-Run · ")`)
		b.choose("#jump", "1")
		b.shows("#messages", "System text 0")
		b.choose("#jump", "4")
		b.choose("#fate", "dropped")
		b.shows("#messages .message:first-child", "dropped")
		b.fits()
		b.reload()
		b.shows("#messages .message:first-child", "dropped")
		if n := b.count(".message.kept"); n != 0 {
			t.Errorf("the filter left %d kept messages", n)
		}

		b.click("#as-seen")
		b.click("#next-recall")
		b.shows("#prompt", "Round 2 of 2", "00000000", "not found")
		b.choose("#jump", "1")
		b.shows("#prompt", "Round 1 of 1", "System text 0"+markup, "step 1 line 19")
		b.click("#next-compaction")
		b.shows("#step-facts", "compacted: ")
		b.shows("#prompt", "System text 1", "§")
		if n := b.count("main img, main script"); n != 0 {
			t.Errorf("%d elements were made from callers' text", n)
		}
		b.choose("#jump", "3")
		b.shows("#step-title", "Step 3 of 4")
		b.reload()
		b.shows("#prompt", "Round 2 of 2", "as in round 1")
		b.fits()

		b.open(w.AdminURL)
		b.shows("#headline", "mean of 4 requests")
		b.fits()
		b.choose("#period", "year")
		b.reload()
		b.shows("#cost-title", "Cost per day")
	})

	t.Run("who spent what, and why it compacted", func(t *testing.T) {
		w := start(t, func(c *config.Config) { c.Budget, c.Keep = 0, 1500 })
		for steps := range 8 {
			for user, model := range map[string]string{markup: "gpt-5.5", "bob": "claude-opus-5-6", "eve": "home-made"} {
				prompt := proxytest.ToolRun(steps, 25)
				prompt.Model = model
				w.Ask(chat, prompt, "X-Winnow-User", user, "X-Winnow-Conversation", model)
			}
		}
		b.open(w.AdminURL)
		b.shows("#headline", "$0.", "also 0.0", "guessed units")
		b.shows("#units", "never added")
		b.choose("#by", "user")
		b.shows("#spenders", markup, "bob", "Total 16 $0.")
		b.choose("#currency", "guess")
		b.shows("#spenders", "eve", "Total 8")
		b.shows("#units", "No price is known")
		b.fits()
		b.reload()
		b.shows("#spenders", "eve", "Total 8")
		b.open(w.AdminURL + "/conversations?match=gpt-5.5")
		b.click("#rows a")
		b.shows("#title", "gpt-5.5")
		b.shows("#step-facts", "compacted: ")
	})

	t.Run("a call's input, an image and an erased rule in a prompt", func(t *testing.T) {
		w := start(t, func(*config.Config) {})
		w.Do(http.MethodPost, "/winnow/workspaces/sales/rules", []byte(`{"key":"euros","category":"output","status":"confirmed","text":"Use euros."}`))
		const input = `{"role":"admin","type":"text","limit":null}`
		prompt := proxytest.ToolRun(1, 1)
		prompt.Messages[1].Image, prompt.Messages[2].Calls[0].Arguments = "data:image/png;base64,"+strings.Repeat("A", 4000), input
		w.Ask(proxytest.Messages{}, prompt, "X-Winnow-Workspace", "sales")
		b.open(w.AdminURL + "/conversations")
		b.click("#rows a")
		b.shows("#step-title", "Step 1 of 1")
		b.click("#as-seen")
		b.click("#prompt button")
		b.shows("#prompt", "Use euros.", input, "(4000 characters of base64)")
		w.Do(http.MethodDelete, "/winnow/workspaces/sales", nil)
		b.reload()
		b.shows("#prompt", "Erased since then", "[erased: ")
		b.until(`!document.body.textContent.includes("Use euros.")`)
	})

	t.Run("a prompt of Gemini's", func(t *testing.T) {
		w := start(t, func(c *config.Config) { c.Budget = 2000 })
		w.Ask(proxytest.Gemini{}, proxytest.ToolRun(10, 20))
		b.open(w.AdminURL + "/conversations")
		b.click("#rows a")
		b.click("#as-seen")
		b.shows("#prompt", "3 tools", "read, _recall", "You are a careful agent.", "step 10 line 19")
		b.shows("#prompt mark", "[")
	})

	t.Run("an experiment of three arms", func(t *testing.T) {
		arms := func(recent int) func(*config.Config) {
			return func(c *config.Config) {
				c.Budget, c.Policy = 2500, "mask"
				full, smaller := c.Eviction, c.Eviction
				full.Policy, smaller.Budget, smaller.Recent = "full", 2000, recent
				c.Experiment = config.Experiment{Name: "first", Tolerance: 0.05, Arms: []config.Arm{
					{Name: "control", Weight: 1, Eviction: full}, {Name: "trimmed", Weight: 1, Eviction: c.Eviction}, {Name: "smaller", Weight: 1, Eviction: smaller},
				}}
			}
		}
		w := start(t, arms(config.Default().Recent))
		for i := range 90 {
			w.Ask(chat, proxytest.ToolRun(9+i%2, 20), "X-Winnow-Conversation", fmt.Sprint("run-", i))
		}
		b.open(w.AdminURL + "/experiments")
		b.shows("#experiments .decision", "Not known yet", "at least 20 scored runs")
		b.shows("#experiments thead", "control full at 2,500, weight 1", "trimmed mask at 2,500, weight 1", "Against control", "95% interval")
		b.shows("#experiments tbody tr:nth-child(2)", "Score", "not enough data")
		b.shows("#experiments tbody tr:nth-child(4)", "Input tokens", " to −", "lower")
		b.shows(".scroll + .scroll", "smaller mask at 2,000, weight 1", "lower")
		b.fits()

		for i := range 90 {
			w.Do(http.MethodPost, "/winnow/outcomes", fmt.Appendf(nil, `{"conversation":"run-%d","score":1}`, i))
		}
		b.run("scrollTo(0, 100)")
		b.refresh()
		b.shows("#experiments .decision", "Not known yet: trimmed could score up to", "the tolerance is 5 points", "more will decide")
		b.shows("#experiments tbody tr:nth-child(2)", "100%, ", " scored")
		b.until("scrollY === 100")
		b.fits()

		b.open("about:blank")
		w.Stop()
		w = proxytest.StartOn(t, w.Store, upstream, arms(2))
		b.open(w.AdminURL + "/experiments")
		b.shows("#experiments .card", "running", "mask at 2,000, recent 2, weight 1", "Conversations 0 0")
		b.shows("#experiments .card + .card", "ended", "kept apart", "lower")

		b.click(`nav a[href="conversations"]`)
		b.shows("#rows", "1 to 50 of 90")
		b.fits()
		b.click(".pager button:last-child")
		b.shows("#rows", "51 to 90 of 90")
		b.click("#rows a")
		b.shows("#step-title", "Step 1 of 1")
		b.run("history.back()")
		b.shows("#rows", "51 to 90 of 90")
		b.reload()
		b.shows("#rows", "51 to 90 of 90")
	})
}
