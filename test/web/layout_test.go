package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/agent-authority/authority/protocol"
)

// TestEveryViewFitsItsScreen also saves a picture of each, in the folder that
// AUTHORITY_TEST_PICTURES names.
func TestEveryViewFitsItsScreen(t *testing.T) {
	s := newSite(t)
	p := s.page()
	for _, view := range []string{"Sessions", "Timeline", "Inbox"} {
		p.press(view)
		p.until(`document.querySelector("section:not([hidden]) .empty")`)
		p.fits("empty-" + view)
	}

	s.workday(p)
	p.fits("busy-Inbox")
	p.press("Allow and grant…")
	p.fits("grant")
	p.press("Cancel")
	p.press("edit src/cart.ts")
	p.fits("diff")
	p.press("Sessions")
	p.sees("strikes")
	p.fits("busy-Sessions")
	p.press("Timeline")
	p.press("All")
	p.sees("git push --force")
	p.fits("busy-Timeline")
	p.press("npm run lint")
	p.sees("What happened")
	p.fits("explanation")

	s.Ask(s.Bash(protocol.SessionID(strings.Repeat("s", 200)), "ls "+strings.Repeat("x", 300)))
	p.press("✕")
	p.sees("xxxxx")
	p.fits("long-Timeline")
	p.press("Sessions")
	p.fits("long-Sessions")
}

// workday fills the log, and leaves three asks open.
func (s *site) workday(p *tab) {
	call := func(session protocol.SessionID, command string) protocol.Intent {
		in := s.Bash(session, command)
		in.CWD, in.Root, in.Host = "/srv/shop", "/srv/shop", "claude"
		if session == "review" {
			in.Parent, in.Agent = "checkout", "reviewer"
		}
		return in
	}
	agent := s.Agent()
	s.Run("grant", "bash", "npm run *", "--session", "checkout", "--for", "8h")
	s.Run("yolo", "on", "4h", "--session", "nightly")
	for _, in := range []protocol.Intent{
		call("checkout", "ls src"), call("nightly", "make migrate"), call("review", "go test ./..."),
		call("checkout", "git push --force"), call("nightly", "go test ./billing"), call("review", "npm run lint"),
	} {
		agent.Ask(s.T.Context(), in)
	}
	edit := call("checkout", "")
	edit.Tool, edit.Input = "edit", protocol.TextInput("path", "/srv/shop/src/cart.ts")
	edit.Input.SetText("oldText", "export function total(cart) {\n  return sum(cart.items);\n}\n")
	edit.Input.SetText("newText", "export function total(cart) {\n  const net = sum(cart.items);\n  return net + tax(net, cart.country);\n}\n")
	for i, in := range []protocol.Intent{call("review", "go test ./... && git push origin fix/rounding"), edit, call("checkout", "npm install decimal.js")} {
		s.Asking(in)
		p.until(fmt.Sprintf(`document.title.startsWith("(%d)")`, i+1))
	}
}

func (p *tab) fits(name string) {
	p.t.Helper()
	for _, size := range [][2]int64{{1100, 700}, {320, 640}, {390, 780}} {
		p.do(chromedp.EmulateViewport(size[0], size[1]))
		p.until(fmt.Sprintf(`innerWidth === %d && [document.documentElement, ...document.querySelectorAll("header, dialog")]
			.every((box) => box.scrollWidth <= box.clientWidth)`, size[0]))
		if folder := os.Getenv("AUTHORITY_TEST_PICTURES"); folder != "" {
			p.until(`!document.querySelector("button.primary[aria-disabled=true]")`)
			p.photograph(filepath.Join(folder, fmt.Sprintf("%s-%d", name, size[0])))
		}
	}
}

func (p *tab) photograph(path string) {
	for _, scheme := range []string{"dark", "light"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		var picture []byte
		if err == nil {
			picture, err = chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		}
		if err == nil {
			err = os.WriteFile(path+"-"+scheme+".png", picture, 0o644)
		}
		if err != nil {
			p.t.Fatal(err)
		}
	}
}
