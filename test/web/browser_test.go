package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/agent-authority/authority/test/testbed"
)

var closeBrowser = func() {}

func TestMain(m *testing.M) {
	defer func() { closeBrowser() }()
	m.Run()
}

// browser starts the one Chromium that all tests share.
var browser = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.IgnoreCertErrors, // the tests' proxy signs its own
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocated, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocated)
	closeBrowser = func() {
		_ = chromedp.Cancel(ctx) // release kills one that will not close
		release()
	}
	return ctx, chromedp.Do(ctx)
})

// tab is a phone's window, with cookies of its own.
type tab struct {
	t   testing.TB
	ctx context.Context
}

// open loads an address. An uncaught error, or anything that the content
// security policy blocks, fails the test.
func open(t testing.TB, address string) *tab {
	t.Helper()
	shared, err := browser()
	if err != nil {
		testbed.Unavailable(t, "needs Chromium, as `chromium` on the PATH: %v", err)
	}
	return openIn(shared, t, address, chromedp.WithNewBrowserContext())
}

// beside opens another tab of the same browser, which shares its cookies and storage.
func (p *tab) beside(address string) *tab {
	p.t.Helper()
	return openIn(p.ctx, p.t, address)
}

func openIn(parent context.Context, t testing.TB, address string, options ...chromedp.ContextOption) *tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(parent, options...)
	p := &tab{t: t, ctx: ctx}
	p.do(chromedp.EmulateViewport(390, 780))
	if _, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
		t.Fatal(err)
	}
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if text := fmt.Sprint(message); !strings.Contains(text, "Failed to load resource") {
				t.Errorf("the console says: %s", text)
			}
		}
	})
	t.Cleanup(func() {
		if t.Failed() {
			bounded, stop := context.WithTimeout(ctx, testbed.WaitLimit) // a closed tab may never answer
			defer stop()
			text, _ := chromedp.Run(bounded, chromedp.Evaluate[string]("document.body.innerText"))
			t.Logf("the page says:\n%.3000s", text)
		}
		cancel()
		listening.Wait()
	})
	p.do(chromedp.Navigate(address))
	return p
}

// page signs a new tab in, and waits until it is attached.
func (s *site) page() *tab {
	s.T.Helper()
	p := open(s.T, s.link)
	p.until(`document.querySelector("#connection.live")`)
	return p
}

// close closes the tab. Ending its context would too, but gives up on a busy browser.
func (p *tab) close() {
	p.t.Helper()
	c := chromedp.FromContext(p.ctx)
	if _, err := cdp.Call(p.t.Context(), c.Browser, target.CloseTarget, target.CloseTargetParams{TargetID: c.Target.TargetID}); err != nil {
		p.t.Fatal(err)
	}
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func evaluate[T any](p *tab, script string) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", script, err)
	}
	return result
}

// until waits for a condition, through a reload too.
func (p *tab) until(condition string) {
	p.t.Helper()
	testbed.Eventually(p.t, condition, func() bool {
		met, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		return met
	})
}

func (p *tab) showing(text string) string {
	return "document.body.innerText.includes(" + testbed.JSON(p.t, text) + ")"
}

func (p *tab) sees(text string) {
	p.t.Helper()
	p.until(p.showing(text))
}

func (p *tab) stopsSeeing(text string) {
	p.t.Helper()
	p.until("!" + p.showing(text))
}

// control finds the button or link in reach that has a line of this text.
func (p *tab) control(name string) string {
	return `[...([...document.querySelectorAll("dialog[open]")].at(-1) ?? document).querySelectorAll("button, a")]
		.find((b) => b.checkVisibility() && b.innerText.split("\n").some((line) => line.trim() === ` + testbed.JSON(p.t, name) + `))`
}

// press clicks with the mouse, once the control can be clicked.
func (p *tab) press(name string) {
	p.t.Helper()
	p.work(name, func(x, y float64) { p.do(chromedp.MouseClickXY(x, y)) })
}

// work repeats a gesture, given the control's middle, until the control gets a
// click from it. If the page shifts or holds the control meanwhile, the gesture is
// kept from the page: it could work another control, or be taken for a hasty one.
func (p *tab) work(name string, gesture func(x, y float64)) {
	p.t.Helper()
	testbed.Eventually(p.t, "a click lands on "+name, func() bool {
		at := evaluate[[]float64](p, `((b) => {
			if (!b || b.ariaDisabled === "true") return [];
			b.scrollIntoView({block: "nearest"});
			window.landed = false;
			window.aim?.abort();
			window.aim = new AbortController();
			let held = false;
			new MutationObserver(() => (held = true)).observe(b, {attributeFilter: ["aria-disabled"]});
			document.addEventListener("click", (click) => {
				window.landed = !held && click.composedPath().includes(b);
				if (window.landed) return;
				click.preventDefault();
				click.stopImmediatePropagation();
			}, {once: true, capture: true, signal: window.aim.signal});
			const box = b.getBoundingClientRect();
			return [box.x + box.width / 2, box.y + box.height / 2];
		})(`+p.control(name)+`)`)
		if len(at) == 0 {
			return false
		}
		gesture(at[0], at[1])
		landed, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("window.landed !== false"))
		return landed || err != nil // the click may have loaded the page again
	})
}

// stillClock stops the page's clock until each task ends, so that a slow machine draws out no moment.
const stillClock = `const clock = performance.now.bind(performance);
	performance.now = () => (window.moment ??= (setTimeout(() => delete window.moment), clock())); undefined`

// fill types in place of a field's text.
func (p *tab) fill(selector, text string) {
	p.t.Helper()
	field := "document.querySelector(" + testbed.JSON(p.t, selector) + ")"
	p.until(field + "?.checkVisibility()")
	evaluate[chromedp.Void](p, field+".focus(); "+field+".select()")
	p.do(chromedp.KeyEvent(text))
}
