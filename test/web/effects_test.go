package web_test

import (
	"os/exec"
	"testing"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
	"github.com/agent-authority/authority/test/testport"
)

func TestTheInboxSaysWhatACallDoesAndGrantsAHost(t *testing.T) {
	t.Parallel()
	s := serve(testbed.Serving(t, `{"extends": "balanced"}`), "--listen", testport.Keep(t))
	p := s.page()
	shim := s.Asking(s.Bash("s1", "curl -s https://api.example.com/v1 -o ~/notes.json"))
	p.sees("writes ~/notes.json, outside the project")
	p.sees("the preset asks when a call uses the network")
	p.fits("effects")
	p.press("Allow and grant…")
	p.press("Grant")
	wantEnd(t, shim, protocol.UserApprovedForSession)
	wantEnd(t, s.Asking(s.Bash("s1", "curl https://api.example.com/v2")), protocol.SessionApproved)

	p.until(`!document.querySelector("dialog")`)
	p.press("Timeline")
	p.press("curl https://api.example.com/v2")
	p.sees("reaches api.example.com")
}

func TestWhatCannotBeUndoneStandsOutAndAnEndedSessionIsSummedUp(t *testing.T) {
	t.Parallel()
	s := serve(testbed.Serving(t, `{"extends": "balanced"}`), "--listen", testport.Keep(t))
	s.Write(s.Project+"/notes.txt", "before\n")
	if out, err := exec.Command("git", "init", s.Project).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s.Run("yolo", "on", "--session", "night")
	below := func(command string) protocol.Intent {
		in := s.Bash("worker", command)
		in.Parent, in.Host = "night", "claude"
		return in
	}
	if d := s.Ask(below("npm install left-pad")); d.Resolution != protocol.AutoApproved || d.Checkpoint == "" {
		t.Fatalf("got %+v", d)
	}
	inline := below("python3 -c 'import this'")
	if inline.CanConfine = true; !s.Ask(inline).Confined {
		t.Fatal("inline code was not confined")
	}
	s.Write(s.Project+"/notes.txt", "after\n")
	wantEnd(t, s.Asking(below("terraform destroy")), protocol.ConfirmationUnavailable)
	s.Run("grant", "deletes", "/opt/data", "--session", "day")
	wantEnd(t, s.Asking(s.Bash("day", "rm -r /opt/data notes.txt")), protocol.SessionApproved)

	p := s.page()
	shim := s.Asking(below("git push && npm publish"))
	p.until(`document.querySelector("article dd.lasting")?.innerText.startsWith("publishes") && document.querySelectorAll("article .lasting").length === 1`)
	p.reads("pushes to the remote may not be undoable")
	p.fits("lasting")
	p.press("Allow once")
	wantEnd(t, shim, protocol.UserApproved)
	p.until(p.control("git push && npm publish") + `?.innerText.includes("cannot be undone")`)
	p.until(p.control("npm install left-pad") + `?.innerText.includes("allowed by yolo · checkpointed")`)
	p.until(p.control("python3 -c 'import this'") + `?.innerText.includes("confined · checkpointed")`)
	p.fits("lasting-list")
	p.press("npm install left-pad")
	p.sees("taken before it: authority undo ")
	p.sees("not confined")
	p.sees("installs packages may not be undoable")
	p.fits("checkpointed")
	p.press("✕")

	p.press("Timeline")
	p.fill("#search", "undone grant")
	p.counts(1)
	p.press("rm -r /opt/data notes.txt")
	p.sees("deletes /opt/data, outside the project cannot be undone\ndeletes notes.txt\n")
	p.press("✕")

	p.press("Sessions")
	agent := s.Agent()
	for _, session := range []protocol.SessionID{"worker", "night"} {
		if err := agent.Report(t.Context(), protocol.Report{Kind: protocol.ReportClosed, Intent: protocol.Intent{Session: session}, ExitStatus: new(3)}); err != nil {
			t.Fatal(err)
		}
	}
	p.until(`document.querySelectorAll("#ended li").length === 1 && ` + p.control("night") + `?.innerText.includes("4 calls")`)
	p.fits("ended")
	p.press("night")
	for _, text := range []string{
		"4 calls: 1 auto-approved, 0 denied, 1 held back, 1 confined", "exit status 3", "terraform destroy it changes a service",
		"notes.txt changed", "authority undo --session night",
	} {
		p.sees(text)
	}
	p.fits("summary")
}
