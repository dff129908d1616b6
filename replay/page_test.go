package replay

import (
	"bytes"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"winnow/internal/testkit/testenv"
)

const markup = `</script><img src=x onerror="document.title='run'"><!-- & more`

// hostilePage is of a run whose name, and a line that it loses, are markup.
func hostilePage(t *testing.T) []byte {
	t.Helper()
	texts := []string{"task", "look", filler(900) + markup + "\n" + filler(900)}
	for range 9 {
		texts = append(texts, "wait", filler(600))
	}
	given := options(2000, "recent", "mask")
	given.Page = true
	var page bytes.Buffer
	if err := replayRuns(t, given, textRun(markup, append(texts, markup)...)).WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	return page.Bytes()
}

func TestThePageHoldsUsersTextOnlyAsData(t *testing.T) {
	page := string(hostilePage(t))
	if strings.Contains(page, "<img") || strings.Count(page, "</script>") != 2 || !strings.Contains(page, `\u003cimg`) {
		t.Errorf("the markup is missing or unescaped:\n%s", page)
	}
	if got := strings.Count(page, "<polyline"); got != 4 {
		t.Errorf("the page has %d curves, want 2 for each policy", got)
	}
}

func TestABrowserDrawsThePictures(t *testing.T) {
	chromium, folder := testenv.Program(t, "chromium"), t.TempDir()
	path := filepath.Join(folder, "page.html")
	if err := os.WriteFile(path, hostilePage(t), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := exec.CommandContext(t.Context(), chromium, "--headless", "--no-sandbox", "--disable-gpu",
		"--disable-background-networking", "--user-data-dir="+folder, "--dump-dom", "file://"+path).Output()
	if err != nil {
		t.Fatal(err)
	}
	dom := string(out)
	if strings.Count(dom, `<svg class="map"`) != 2 || strings.Count(dom, `<path class="lost"`) != 4 || strings.Contains(dom, "<img") {
		t.Errorf("want a map, a lost value and a lost line for each policy, and no image:\n%s", dom)
	}
	for _, want := range []string{"<option>" + markup, "<code>" + markup + "</code>"} {
		if !strings.Contains(html.UnescapeString(dom), want) {
			t.Errorf("the page does not show %s", want)
		}
	}
}

func TestAfterBackThePicturesAreOfTheChosenRun(t *testing.T) {
	given := options(2000, "recent")
	given.Page, given.Quick = true, true
	report := replayRuns(t, given, textRun("long", slices.Repeat([]string{filler(900)}, 12)...), textRun("short", slices.Repeat([]string{filler(800)}, 8)...))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = report.WriteHTML(w) }))
	defer server.Close()
	// Without its cache of live pages, the browser runs the script again, as it does for a file.
	ctx, stop := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")),
		chromedp.NoSandbox, chromedp.Flag("disable-back-forward-cache", true), chromedp.WSURLReadTimeout(2*time.Minute))...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	if err := chromedp.Do(ctx, chromedp.Navigate(server.URL)); err != nil {
		t.Fatal(err)
	}
	until := func(script string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			if holds, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](script)); holds { // it fails while a page loads
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("never true: %s", script)
			}
		}
	}
	until(`run.options.length == 2 && (run.selectedIndex = 1, run.dispatchEvent(new Event("change")))`)
	if err := chromedp.Do(ctx, chromedp.Navigate(server.URL+"/other")); err != nil {
		t.Fatal(err)
	}
	until(`history.back(), true`)
	until(`location.pathname == "/" && run.selectedIndex == 1 && document.querySelector(".readout").textContent.startsWith("Step 4:")`)
}

func TestOnlyTheLongestRunsArePictured(t *testing.T) {
	var list []*portrait
	for n := range 2 * maxPictured {
		list = longestPortraits(list, &portrait{Full: []int{n}})
	}
	if len(list) != maxPictured || list[0].Full[0] != 2*maxPictured-1 || list[maxPictured-1].Full[0] != maxPictured {
		t.Errorf("kept %d, from %v to %v", len(list), list[0].Full, list[len(list)-1].Full)
	}
}
