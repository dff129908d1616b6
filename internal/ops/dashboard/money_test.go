package dashboard_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"winnow/config"
	"winnow/internal/testkit/proxytest"
)

// dollars prices every model, with a million input tokens at the given price.
func dollars(c *config.Config, input float64) {
	c.Prices = config.Prices{Currency: "USD", Input: input}
}

func TestMoneyInABrowser(t *testing.T) {
	b, chat := openBrowser(t), proxytest.Chat{}
	upstream := proxytest.NewUpstream(t, func(*proxytest.Request) proxytest.Reply {
		return proxytest.Reply{Text: "ok", PromptTokens: 4000, OutputTokens: 1}
	})

	t.Run("small spenders, and the way to their conversations", func(t *testing.T) {
		b.t = t
		w := proxytest.Start(t, upstream, func(c *config.Config) {
			dollars(c, 1)
			c.Budget, c.Policy = 1000, "mask"
		})
		for i := range 70 {
			w.Ask(chat, proxytest.ToolRun(8, 10), "X-Winnow-User", fmt.Sprint("user-", i))
		}
		for _, name := range []string{"dear", "dear", "cheap"} {
			w.Ask(chat, proxytest.ToolRun(1, 1), "X-Winnow-User", "ada", "X-Winnow-Conversation", name)
		}
		b.open(w.AdminURL + "/savings?by=user")
		b.shows("#spenders", "Total 73 $0.292")
		// Those who did the same must all show the same, and that is a saving of some tens of percent.
		b.until(`(shown => shown.size === 1 && /^1 \$0.0040 \$0.00\d\d \$0.00\d\d [1-9]\d%$/.test([...shown][0]))(new Set(
			[...document.querySelectorAll("#spenders tbody tr")].filter(row => row.innerText.includes("user-")).map(row => [...row.cells].slice(1).map(cell => cell.innerText).join(" "))))`)
		b.until(`location.search.includes("period=hour")`)
		b.fits()

		b.run(`getSelection().selectAllChildren(document.querySelector("#spenders tbody tr"))`)
		w.Do(http.MethodGet, "/v1/models", nil)
		b.run(`window.realFetch = fetch, window.fetch = (...call) => realFetch(...call).then(async reply => {
			const text = await reply.text();
			setTimeout(() => window.refreshed = true); // after the page has dealt with the answer
			return {ok: true, text: async () => text};
		})`)
		b.refresh()
		b.until(`window.refreshed && getSelection().toString().includes("ada")`)
		b.choose("#by", "client")
		b.lacks("ada")
		b.shows("#reasons", "Unmanaged route")
		b.choose("#by", "user")
		b.shows("#spenders", "ada")

		b.click("#spenders a")
		b.shows("#only", "ada")
		b.shows("#rows tbody tr", "dear", "ada 2 $0.008")
		if n := b.count("#rows tbody tr"); n != 2 {
			t.Errorf("the spender's link lists %d conversations, want 2", n)
		}
		b.choose("#sort", "")
		b.shows("#rows tbody tr", "cheap")
		b.click("#only a")
		b.shows("#rows", "1 to 50 of 72")
		b.choose("#match", "user-7")
		b.shows("#rows tbody", "user-7")
		b.open(w.AdminURL + "/savings?by=model")
		b.click("#spenders a")
		b.shows("#rows", "1 to 50 of 72")
	})

	t.Run("pings have a row of their own", func(t *testing.T) {
		b.t = t
		waiting := proxytest.NewUpstream(t, proxytest.Script(proxytest.Reply{Calls: []proxytest.Call{{ID: "next", Name: "read", Arguments: "{}"}}}))
		w := proxytest.Start(t, waiting, nil)
		run := proxytest.ToolRun(10, 10)
		run.Model, run.Cache = "claude-opus-5-6", "5m"
		w.Ask(proxytest.Messages{}, run)
		waiting.Pause(12 * time.Minute)
		b.open(w.AdminURL)
		b.shows("#bill", "Spent on keeping the cache warm 2 pings")
		// Two pings read twice the tokens of the one answer, for less money.
		b.until(`(([, answer, , pings]) => Math.round(pings[0] / answer[0]) === 2 && pings[1] > 0 && pings[1] < answer[1])(
			[...document.querySelectorAll("#bill tbody tr")].map(row => [...row.cells].slice(1).map(cell => parseFloat(cell.innerText.replace(/[$,]/g, "")))))`)
	})

	t.Run("observe mode tells real figures from modelled ones", func(t *testing.T) {
		b.t = t
		w := proxytest.Start(t, upstream, func(c *config.Config) {
			dollars(c, 1e6)
			c.Budget, c.Observe = 2500, true
		})
		w.Ask(chat, proxytest.ToolRun(30, 20))
		b.open(w.AdminURL)
		b.shows("#headline", "Spent $4,000.00", "Would save (modelled)")
		b.shows("#bill", "Spent The whole history on every step $4,000.00", "Would have cost (modelled)", "would have been read from the cache")
		b.shows("#spenders", "Total 1 $4,000.00")
		b.lacks("Net saving")
		b.fits()
		b.click(`nav a[href="conversations"]`)
		b.shows("#rows", "1 $4,000.00", "would be")
		b.fits()
		b.click("#rows a")
		b.shows("#headline", "Spent $4,000.00")
		b.shows("#step-facts", "spent $4,000.00 · would have cost", "(modelled)")
	})
}
