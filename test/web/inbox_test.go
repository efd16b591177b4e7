package web_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func wantEnd(t *testing.T, shim *testbed.Process, want protocol.Resolution) protocol.Decision {
	t.Helper()
	d := shim.Decision()
	if d.Resolution != want {
		t.Fatalf("want %s, got %+v", want, d)
	}
	return d
}

// reads waits until the ask being read holds text.
func (p *tab) reads(text string) {
	p.t.Helper()
	p.until(`document.querySelector("article")?.innerText.includes(` + testbed.JSON(p.t, text) + `)`)
}

func TestAnAskAppearsAndIsAllowed(t *testing.T) {
	s := newSite(t)
	p := s.page()
	p.sees("Nothing is waiting")
	if address := evaluate[string](p, "location.href + document.cookie"); address != s.origin+"/" {
		t.Errorf("a secret is in sight: %s", address)
	}
	shim := s.Asking(s.Bash("s1", "git push origin main"))
	p.reads(`the global rule "git push *" asks`)
	p.press("Allow once")
	wantEnd(t, shim, protocol.UserApproved)
	p.sees("Nothing is waiting")
	p.sees("allowed once · s1")

	shim = s.Asking(s.Bash("s1", "make deploy"))
	shim2 := s.Asking(s.Bash("s2", "make deploy"))
	p.sees("Also waiting (1)")
	p.close()
	wantEnd(t, shim, protocol.ConfirmationUnavailable)
	wantEnd(t, shim2, protocol.ConfirmationUnavailable)
}

func TestAReasonOutlastsALookAtADiffAndAWideGrantTakesASecondStep(t *testing.T) {
	s := newSite(t)
	p := s.page()
	shim, _ := s.waiting("make first")
	p.fill("article input", "not today")
	edit := s.Bash("s1", "")
	edit.Tool, edit.Input = "edit", protocol.TextInput("path", "Makefile")
	edit.Input.SetText("oldText", "all:\n\tgo build\n")
	edit.Input.SetText("newText", "all:\n    go build\n")
	editing := s.Asking(edit)
	p.press("edit Makefile")
	p.until(`document.querySelector(".removed")?.textContent === "→   go build" && document.querySelector(".added").textContent === "    go build"`)
	p.fits("blanks")
	p.press("make first")
	p.press("Deny")
	if d := wantEnd(t, shim, protocol.UserDenied); !strings.Contains(d.Reason, "not today") {
		t.Errorf("got %+v", d)
	}
	p.until(`document.activeElement.matches("h2") && document.activeElement.innerText === "Edit a file"`)

	p.press("Allow and grant…")
	p.fill("dialog input.mono", "*")
	p.press("Grant")
	p.sees("Nothing is granted yet")
	p.press("Grant")
	wantEnd(t, editing, protocol.UserApprovedForSession)
}

func TestDenyingWithAReasonByKeyboard(t *testing.T) {
	s := newSite(t)
	p := s.page()
	shim := s.Asking(s.Bash("s1", "git push origin main"))
	p.until(p.control("Deny") + `?.ariaDisabled === "false"`)
	grant := "document.activeElement === " + p.control("Allow and grant…")
	testbed.Eventually(t, "Tab reaches the grant", func() bool {
		p.do(chromedp.KeyEvent(kb.Tab))
		return evaluate[bool](p, grant)
	})
	p.work("Allow and grant…", func(_, _ float64) { p.do(chromedp.KeyEvent(kb.Enter)) })
	p.do(chromedp.KeyEvent(kb.Escape))
	// The buttons are off for a moment, through which the focus stays.
	p.until(`!document.querySelector("dialog") && ` + p.control("Deny") + `.ariaDisabled === "false"`)
	p.until(grant)
	p.do(chromedp.KeyEvent(kb.Tab + "open a pull request"))
	p.work("Deny", func(_, _ float64) { p.do(chromedp.KeyEvent(kb.Enter)) })
	if d := wantEnd(t, shim, protocol.UserDenied); !strings.Contains(d.Reason, "open a pull request") {
		t.Errorf("got %+v", d)
	}
}

func TestGrantingAnEditedPatternAndRevokingIt(t *testing.T) {
	s := newSite(t)
	p := s.page()
	shim := s.Asking(s.Bash("s1", "make build"))
	p.press("Allow and grant…")
	p.sees("Every session in the project " + s.Project)
	for pattern, warning := range map[string]string{" make *": "starts or ends with a blank", "*": "matches everything"} {
		p.fill("dialog input.mono", pattern)
		p.work("Grant", func(_, _ float64) { p.do(chromedp.KeyEvent(kb.Enter)) })
		p.sees(warning)
	}
	p.fits("grant-warning")
	p.fill("dialog input.mono", "make b*")
	toggleExact := `document.querySelector("dialog [type=checkbox]").click()`
	evaluate[chromedp.Void](p, toggleExact)
	p.press("Grant")
	p.sees("(exact text) does not match this call")
	evaluate[chromedp.Void](p, toggleExact)
	evaluate[chromedp.Void](p, `document.querySelector("dialog [value=project]").click()`)
	p.fill("dialog form > .field input", "soon")
	p.press("Grant")
	p.sees(`"soon" is not a length of time`)
	p.fill("dialog form > .field input", "2h")
	p.press("Grant")
	wantEnd(t, shim, protocol.UserApprovedForSession)
	grants := testbed.Parse[[]admin.Grant](t, s.Run("grants", "--json"))
	if len(grants) != 1 || grants[0].Pattern != "make b*" || grants[0].Scope != protocol.ScopeProject || grants[0].ExpiresAt.IsZero() {
		t.Fatalf("got %+v", grants)
	}

	p.until(`document.activeElement.matches("h2") && document.activeElement.innerText === "Nothing is waiting"`)
	p.press("Sessions")
	p.sees("Other grants")
	p.sees(`bash "make b*"`)
	p.press("Revoke")
	p.stopsSeeing("Other grants")
	if left := s.Run("grants", "--json"); left != "[]\n" {
		t.Errorf("got %s", left)
	}
}

func TestANewAskMovesNothingAndAHastyTapAnswersNothing(t *testing.T) {
	s := newSite(t)
	p := s.page()
	// It taps every answer in the very moment that an ask appears.
	evaluate[chromedp.Void](p, `window.taps = 0; new MutationObserver(() => {
		for (const b of document.querySelectorAll("article button")) { b.click(); window.taps++; }
	}).observe(document.getElementById("reading"), {childList: true});`+stillClock)
	first := s.Asking(s.Bash("s1", "make first"))
	p.until(p.control("Allow once") + `?.ariaDisabled === "false"`)
	place := "JSON.stringify(" + p.control("Allow once") + ".getBoundingClientRect())"
	before := evaluate[string](p, place)

	second := s.Asking(s.Bash("s1", "make second"))
	p.sees("make second")
	p.reads("make first")
	if after := evaluate[string](p, place); after != before {
		t.Errorf("the button moved from %s to %s", before, after)
	}
	p.press("Deny")
	wantEnd(t, first, protocol.UserDenied)
	p.reads("make second")
	p.until("window.taps >= 6")
	p.press("Deny")
	wantEnd(t, second, protocol.UserDenied)
}

func TestAnAskSettledElsewhereStaysWhileItsReasonIsTyped(t *testing.T) {
	s := newSite(t)
	p := s.page()
	s.Asking(s.Bash("s1", "make first"))
	p.fill("article input", "not")
	id := s.OpenAsks(1)[0].ID
	second := s.Asking(s.Bash("s1", "make second"))
	p.sees("make second")
	s.Run("approve", string(id))
	p.reads("Settled without you: allowed once")
	p.do(chromedp.KeyEvent(" now" + kb.Enter))

	// A press on the queue takes the focus from the reason, but the row stays under
	// it. These are the page's own events, so that no shift can make them miss.
	evaluate[chromedp.Void](p, "window.row = "+p.control("make second")+`;
		row.dispatchEvent(new PointerEvent("pointerdown", {bubbles: true})); row.focus()`)
	s.Asking(s.Bash("s1", "make third"))
	p.sees("make third")
	if !evaluate[bool](p, `row.isConnected && document.querySelector("article input").value === "not now"`) {
		t.Fatal("the page moved on in the middle of a press")
	}
	evaluate[chromedp.Void](p, `row.dispatchEvent(new PointerEvent("pointerup", {bubbles: true})); row.click()`)
	p.reads("make second")
	p.press("Allow once")
	wantEnd(t, second, protocol.UserApproved)
	p.reads("make third")
}

// The list of open asks and the news of an end reach the server by different ways.
func TestHowAnAskEndedMayComeAfterItsEnd(t *testing.T) {
	s := newSite(t)
	p := s.page()
	_, id := s.waiting("make deploy")
	p.fill("article input", "not")
	evaluate[chromedp.Void](p, `import("/page/state.js").then(({state}) => { state.cards.clear(); })`)
	p.reads("Settled without you: no longer open")
	s.Run("approve", string(id))
	p.reads("Settled without you: allowed once")
}

func TestADialogThatOutlastsItsAskSendsNothing(t *testing.T) {
	s := newSite(t)
	p := s.page()
	s.Asking(s.Bash("s1", "make build"))
	p.press("Allow and grant…")
	s.Run("deny", string(s.OpenAsks(1)[0].ID))
	p.until(`document.querySelector(".remark").textContent.startsWith("Settled without you")`)
	p.press("Grant")
	p.sees("This ask has ended")
}

func TestAllowingALongCallUnreadTakesASecondStep(t *testing.T) {
	s := newSite(t)
	p := s.page()
	shim := s.Asking(s.Bash("s1", strings.Repeat("ls\n", 900)+"make the-last-line"))
	p.press("Allow once")
	p.sees("You have not seen all of this call")
	p.press("Cancel")
	p.until(`((box) => { box.scrollTop = box.scrollHeight; return !box.matches(".more"); })(document.querySelector(".lines"))`)
	p.until(`document.querySelector(".lines").lastChild.textContent === "make the-last-line"`)
	p.press("Allow once")
	wantEnd(t, shim, protocol.UserApproved)
}

func TestMarkupAndHiddenCharactersStayText(t *testing.T) {
	s := newSite(t)
	p := s.page()
	const markup = `<img src=x onerror=alert(1)><b id=mine>x</b>`
	in := s.Bash("<i id=mine>s</i>", "make '"+markup+"\u202e\x1b[2J'")
	in.Agent = "<u id=mine>"
	shim := s.Asking(in)
	const shown = markup + `\u{202e}\x1b[2J`
	check := func(text string) {
		t.Helper()
		p.sees(text)
		if evaluate[bool](p, `Boolean(document.querySelector("#mine, img[src=x]")) || /[\u202e\x1b]/.test(document.body.textContent)`) {
			t.Fatalf("text became more than text, beside %s", text)
		}
	}
	check(shown)
	p.press("Allow and grant…")
	check("Pattern for bash")
	p.press("Cancel")
	p.fill("article input", markup)
	p.press("Deny")
	wantEnd(t, shim, protocol.UserDenied)
	p.press("Sessions")
	check("<i id=mine>s</i>")
	p.press("Timeline")
	p.press("make '" + shown + "'")
	check("What happened")
	check(shown)
}

func TestThePageRecoversFromRestarts(t *testing.T) {
	s := newSite(t)
	p := s.page()
	shim, _ := s.waiting("make deploy")
	p.reads("make deploy")

	s.Server.Kill()
	p.sees("The authority is away")
	p.until(p.control("Allow once") + `.ariaDisabled === "true"`)
	if evaluate[bool](p, `((form) => {
		let sent = false;
		form.addEventListener("submit", () => (sent = true));
		form.querySelector(".danger").click();
		return sent;
	})(document.querySelector("article form"))`) {
		t.Error("a button that is off still works")
	}
	s.Serve()
	p.stopsSeeing("is away")

	s.process.Kill()
	p.sees("The web server is away")
	s.restart(s.Bed)
	p.stopsSeeing("is away")
	p.stopsSeeing("log's copy")
	p.stopsSeeing("nearer terminal")
	p.press("Allow once")
	wantEnd(t, shim, protocol.UserApproved)
}

func TestALinkOpensItsAskThoughANearerTerminalHoldsIt(t *testing.T) {
	s := newSite(t)
	if _, err := s.Operator().Terminal(t.Context(), "s2"); err != nil {
		t.Fatal(err)
	}
	p := s.page()
	s.waiting("make first")
	second := s.Asking(s.Bash("s2", "make second"))
	p.sees("held elsewhere")
	evaluate[chromedp.Void](p, `location.href = "/?from=mail#ask=`+string(s.OpenAsks(2)[1].ID)+`"`)
	p.reads("make second")
	p.reads("nearer terminal")
	p.press("Allow once")
	wantEnd(t, second, protocol.UserApproved)
}
