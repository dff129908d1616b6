package dashboard_test

import (
	"context"
	"net/http/httptest"
	"testing"

	"winnow/config"
	"winnow/internal/app"
	"winnow/internal/testkit/provider"
	"winnow/internal/testkit/proxytest"
	"winnow/internal/testkit/storetest"
)

func TestTheOwnersLinkSignsInABrowser(t *testing.T) {
	b, settings := openBrowser(t), config.Default()
	settings.Upstream = proxytest.NewUpstream(t, nil).URL
	winnow, err := app.New(t.Context(), app.Options{Config: settings, Store: storetest.File(t)})
	if err != nil {
		t.Fatal(err)
	}
	defer winnow.Close(context.Background())
	main, admin := httptest.NewServer(winnow.Proxy), httptest.NewServer(winnow.Admin)
	defer admin.Close()
	if _, err := provider.NewClient(main.URL, "k").Ask(t.Context(), proxytest.Chat{}, proxytest.ToolRun(1, 1), "X-Winnow-Conversation", "ticket", "X-Winnow-User", "ada"); err != nil {
		t.Fatal(err)
	}
	main.Close()

	b.open(admin.URL)
	b.shows("#failure", "open the link that winnow printed")
	b.open(winnow.DashboardLink(app.Listeners{Admin: admin.Listener}))
	b.shows("#headline", "Net saving")
	b.until(`!location.href.includes("token") && document.cookie === ""`)
	b.open(admin.URL + "/conversations")
	b.shows("main", "ticket")

	b.run(`document.querySelector("main").append(Object.assign(document.createElement("a"), {id: "raw", href: "api/conversations", text: "JSON"}))`)
	b.click("#raw")
	b.until(`location.protocol === "blob:" && document.body.innerText.includes("ticket")`)

	b.open(admin.URL + "/forget")
	b.shows("#tenant", "key-")
	b.run(`window.confirm = () => true, document.querySelector("#user").value = "ada"`)
	b.choose("#tenant", "*")
	b.click("#submit")
	b.shows("#result", `Forgot "ada" in key-`)
	b.resize(390)
	b.fits()
	b.open(admin.URL + "/conversations")
	b.shows("main", "No conversations yet")
}
