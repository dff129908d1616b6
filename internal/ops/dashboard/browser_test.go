package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"winnow/internal/testkit/testenv"
)

// A browser is a tab of headless Chromium. Whatever reaches its console, such
// as an exception or a breach of the content policy, fails the test, except for
// the failed calls that tests bring about.
type browser struct {
	t   *testing.T
	ctx context.Context
}

var failedCall = regexp.MustCompile(`status of (400|401|404|503)|ERR_(CONNECTION|EMPTY_RESPONSE)`)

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
			if err == nil && !failedCall.MatchString(message.Text) {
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

// click clicks with the mouse, which first scrolls to the element. Messages that scroll
// into view get their real heights a moment later, and would move the element from
// under the mouse. So click has the browser lay them all out beforehand.
func (b browser) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)?.checkVisibility() && (%s(document.body), true)", selector, textOf))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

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

// until waits for an expression to be true.
func (b browser) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")) // fails while a page loads
		if holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s never held (%v)", expression, err)
		}
	}
}

func (b browser) reload() {
	b.t.Helper()
	b.run("window.old = true, location.reload()")
	b.until("!window.old")
}

// refresh makes a page ask for its figures again, as when its tab comes back into view.
func (b browser) refresh() {
	b.t.Helper()
	b.run("document.dispatchEvent(new Event('visibilitychange'))")
}

func (b browser) resize(width int64) { b.t.Helper(); b.do(chromedp.EmulateViewport(width, 900)) }

// misfits lists what is cut off or scrolls sideways, and the headings and figures that break inside a word.
const misfits = `[
	...[document.documentElement, ...document.querySelectorAll("nav, .scroll, .tile")].filter(e => e.scrollWidth > e.clientWidth),
	...[...document.querySelectorAll("h2, nav a, .tile strong, main > * > h1.grow, td.number, td.number *")].filter(e => {
		const text = e.firstChild, word = document.createRange();
		return text?.data && [...text.data.matchAll(/[−$\w.,]+/g)].some(m => {
			word.setStart(text, m.index), word.setEnd(text, m.index + m[0].length);
			return word.getClientRects().length > 1;
		});
	}),
].map(e => e.tagName + " " + e.innerText.slice(0, 60))`

// fits fails unless all of the page can be read on phones, a tablet and a desktop.
func (b browser) fits() {
	b.t.Helper()
	for _, width := range []int64{320, 390, 900, 1400} {
		b.resize(width)
		if found, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](misfits)); err != nil || len(found) > 0 {
			b.t.Errorf("at %d px these do not fit: %q (%v)", width, found, err)
		}
	}
}

func (b browser) count(selector string) int {
	b.t.Helper()
	count, err := chromedp.Run(b.ctx, chromedp.Evaluate[int](fmt.Sprintf("document.querySelectorAll(%q).length", selector)))
	if err != nil {
		b.t.Fatal(err)
	}
	return count
}

// textOf is a function that gives an element's visible text. The page lets the browser skip
// what is off the screen, and innerText would leave that out.
const textOf = `(e => {
	for (const part of e?.querySelectorAll("*") ?? []) part.style.contentVisibility = "visible";
	return e?.checkVisibility() ? e.innerText : "";
})`

// shows waits until an element's visible text holds each of the pieces.
func (b browser) shows(selector string, pieces ...string) {
	b.t.Helper()
	script := fmt.Sprintf("%s(document.querySelector(%q))", textOf, selector)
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

// lacks fails if the page's visible text holds a piece.
func (b browser) lacks(piece string) {
	b.t.Helper()
	if text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](textOf+"(document.body)")); err != nil || strings.Contains(text, piece) {
		b.t.Errorf("the page shows %q (%v):\n%.2000s", piece, err, text)
	}
}

// stall makes the page's calls wait, until the function that it returns lets them fail.
func (b browser) stall() (fail func()) {
	b.t.Helper()
	b.run("window.stalled = [], window.realFetch = fetch, window.fetch = () => new Promise((_, reject) => stalled.push(reject))")
	return func() {
		b.t.Helper()
		b.until("stalled.length > 0")
		b.run("window.fetch = realFetch, stalled.forEach(reject => reject())")
		b.shows("#failure", "winnow does not answer")
	}
}

// doubleClick clicks twice at one place on the screen, and waits in between until the page has answered the first click.
func (b browser) doubleClick(selector, answered string) {
	b.t.Helper()
	b.run(fmt.Sprintf("document.querySelector(%q).scrollIntoView({block: 'center'}), window.box = document.querySelector(%[1]q).getBoundingClientRect()", selector))
	b.click(selector)
	b.until(answered)
	b.run("document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2).dispatchEvent(new MouseEvent('click', {bubbles: true, detail: 2}))")
}
