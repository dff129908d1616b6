package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"winnow/internal/testkit/testenv"
)

// A browser is a tab of headless Chromium. Whatever reaches its console, such
// as an exception or a breach of the content policy, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")),
		chromedp.Flag("disable-component-update", true), chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(2*time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(t.Context(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := browser{t, ctx}
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	console, listened := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(listened)
		for message, err := range console {
			if err == nil && !strings.Contains(message.Text, "status of 404") {
				t.Errorf("the console says: %+v", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stop()
		<-listened
	})
	return b
}

func (b browser) do(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, action); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) open(url string) { b.t.Helper(); b.do(chromedp.Navigate(url)) }

func (b browser) click(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

func (b browser) choose(selector, value string) {
	b.t.Helper()
	script := fmt.Sprintf("(e => (e.value = %q, e.dispatchEvent(new Event('change'))))(document.querySelector(%q))", value, selector)
	if _, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script)); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) run(script string) {
	b.t.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("("+script+", true)")); err != nil {
		b.t.Fatal(err)
	}
}

// fits fails if the page scrolls sideways on a screen of that width.
func (b browser) fits(width int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 900))
	if wide, err := chromedp.Run(b.ctx, chromedp.Evaluate[int64]("document.documentElement.scrollWidth")); err != nil || wide > width {
		b.t.Errorf("the page is %d px wide on a screen of %d (%v)", wide, width, err)
	}
	b.do(chromedp.EmulateViewport(1280, 900))
}

func (b browser) count(selector string) int {
	b.t.Helper()
	count, err := chromedp.Run(b.ctx, chromedp.Evaluate[int](fmt.Sprintf("document.querySelectorAll(%q).length", selector)))
	if err != nil {
		b.t.Fatal(err)
	}
	return count
}

// shows waits until an element's visible text holds each of the pieces.
func (b browser) shows(selector string, pieces ...string) {
	b.t.Helper()
	script := fmt.Sprintf("(e => e?.checkVisibility() ? e.innerText : '')(document.querySelector(%q))", selector)
	for _, piece := range pieces {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script)) // fails while a page loads
			if strings.Contains(strings.Join(strings.Fields(text), " "), piece) {
				break
			}
			if time.Now().After(deadline) {
				b.t.Fatalf("%s does not show %q (%v):\n%.2000s", selector, piece, err, text)
			}
		}
	}
}
