package dashboard_test

import (
	"net/http"
	"testing"

	"winnow/config"
	"winnow/internal/testkit/proxytest"
)

func TestALongConversationInABrowser(t *testing.T) {
	const input = `{"id":1234567890123456789,"2":1.0,"1":1E2}`
	b, upstream := openBrowser(t), proxytest.NewUpstream(t, nil)
	w := proxytest.Start(t, upstream, func(c *config.Config) { c.Budget, c.Policy = 6000, "mask" })
	ask := func(steps int, header ...string) {
		prompt := proxytest.ToolRun(steps, 5)
		prompt.Messages[len(prompt.Messages)-2].Calls[0].Arguments = input
		w.Post(proxytest.Messages{}, prompt, append(header, "X-Winnow-Conversation", "long")...)
	}
	ask(149, "X-Winnow-Policy", "full", "X-Winnow-Budget", "100000")
	ask(150)
	upstream.SetModel(proxytest.Script(proxytest.Raw(http.StatusTooManyRequests, "application/json", `{"error":{"message":"Slow down."}}`)))
	ask(151)

	b.open(w.AdminURL + "/conversations")
	b.click("#rows a")
	b.shows("#step-facts", "failed with status 429", "Slow down.")
	b.shows("#messages .message", "step 151 ")
	b.click(".pager button:last-child")
	b.reload()
	b.shows("#step", "301 to 303 of 303", "Find out why the build fails.")

	b.click("#previous")
	b.click("#as-seen")
	b.shows("#prompt", "Round 1 of 1")
	b.click("#prompt button")
	b.shows("#prompt", input)
	b.run(`window.wanted = document.querySelector("#prompt mark a").textContent`)
	b.click("#prompt mark a")
	b.shows("#messages .message[open] pre", " line ")
	b.until(`document.querySelector("#messages code").textContent === wanted`)
	b.run("history.back()")
	b.shows("#prompt", "step 150 ")

	fail := b.stall()
	b.click("#previous")
	b.shows("#step-title", "Step 1 of 3")
	b.lacks("step 150 ")
	fail()
	b.lacks("step 150 ")

	b.reload()
	b.shows("#prompt", "more messages", "step 149 ")
	if n := b.count("#prompt .fold"); n > 50 {
		t.Errorf("a prompt of 300 messages opens with %d parts, which is slow", n)
	}
	b.click("#prompt button")
	b.shows("#prompt", "step 75 line 4")

	// An id far down a long text is a link too, once the reader gets there.
	prompt := proxytest.ToolRun(1, 200)
	prompt.Messages[3].Text += "See §0123abcd."
	w.Post(proxytest.Messages{}, prompt, "X-Winnow-Conversation", "tall", "X-Winnow-Policy", "full")
	b.open(w.AdminURL + "/conversations?match=tall")
	b.click("#rows a")
	b.click("#as-seen")
	b.until(`(last => (last?.scrollIntoView(), last?.querySelector("a")))([...document.querySelectorAll(".passage")].at(-1))`)

	// The list and a conversation share a page, which must not remember a deleted one.
	b.open(w.AdminURL + "/conversations?match=long")
	b.click("#rows a")
	b.shows("#messages", "step 151 ")
	b.run("history.back()")
	b.shows("#rows", "long")
	w.Do(http.MethodDelete, "/winnow/conversations/long", nil)
	b.run("history.forward()")
	b.shows("#failure", "no conversation")
	b.lacks("step 151 ")
}
