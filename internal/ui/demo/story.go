package demo

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/agent-authority/authority/internal/base/jsonout"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/protocol"
)

const policy = `{
  "extends": "balanced",
  "permission": {
    "bash": {
      "git push *--force*": {"action": "deny", "reason": "others use it"}
    }
  },
  "authorizerChain": ["installs"]
}
`

func (t *teller) story() {
	t.say("An authority is starting in a throw-away home. Agents will ask it about")
	t.say("some commands; none of them is run. This is its policy:\n")
	t.quote(policy)
	t.do(func() error { return t.serve(nil, "serve", "--json") })
	reviewer := t.credentials("installs", "--role", "link")
	t.do(func() error {
		return t.serve(reviewer, "link", "exec", "--json", "installs", "--", t.self, "demo", ReviewerCommand)
	})
	coder := agent{name: "coder", session: "main"}
	releaser := agent{name: "releaser", session: "sub", parent: coder.session, env: t.credentials("ci", "--role", "agent", "--delegate-of", "local")}

	t.scene("What the policy allows goes through, and nobody is bothered.")
	t.ask(coder, "git status", protocol.PolicyAllow)

	t.scene("What it denies is stopped, wherever in the command it stands.")
	t.ask(coder, "git status && cat .env", protocol.PolicyDeny)

	t.scene("The rest asks. Links come first: here, a program that checks installs.")
	t.ask(coder, "npm install left-pad", protocol.LinkDenied)
	t.ask(coder, "npm install left-pad@1.3.0", protocol.LinkApproved)

	t.scene("A subagent has no terminal, so its ask climbs to its parent's.")
	t.ask(releaser, "git push origin fix-typo", protocol.UserApprovedForSession, func() error { return t.attend(coder.session) })

	t.scene("The grant spares the next ask. It never lifts a deny.")
	t.show("grants")
	t.say("")
	t.ask(releaser, "git push origin fix-docs", protocol.SessionApproved)
	t.ask(releaser, "git push --force origin main", protocol.PolicyDeny)

	t.scene("Each decision was in the log before its agent heard it.")
	t.show("log", "--session", string(coder.session))

	t.scene("A yolo window lifts what can be undone, and holds back the rest.")
	t.night(agent{name: "coder", session: "night"})

	t.say("\nThe throw-away home is being removed. To begin with your own agents:\n")
	t.quote("authority serve             start the authority\n" +
		"agent-shim install claude   put an agent under it\n" +
		"authority attend            answer the calls that ask\n")
}

// night has an agent lose a file, which the demo has made and removes itself, and gets it back.
func (t *teller) night(who agent) {
	if _, err := exec.LookPath("git"); err != nil {
		t.say("   This takes git, which is not installed.")
		return
	}
	plan := filepath.Join(t.project, "plan.md")
	t.do(func() error { return os.WriteFile(plan, []byte("A week of work, never committed.\n"), 0o600) })
	t.say("   $ authority yolo on 8h")
	t.do(func() error {
		_, err := t.run("yolo", "on", "8h", "--session", string(who.session))
		return err
	})
	t.ask(who, "terraform destroy", protocol.ConfirmationUnavailable)
	t.ask(who, "git clean -fd", protocol.AutoApproved)
	t.do(func() error {
		defer checkpoint.End(t.ctx, t.authority, t.project, who.session) // as a host's hook does when its agent stops
		return os.Remove(plan)
	})
	t.say("     That would take plan.md, so the demo removes it. In the morning:\n")
	t.show("undo", "--yes")
	t.do(func() error {
		text, err := os.ReadFile(plan)
		t.say("   $ cat plan.md")
		t.quote(string(text))
		return cmp.Or(err, t.err)
	})
}

// credentials makes a principal, and returns the environment that acts as it.
func (t *teller) credentials(name string, flags ...string) []string {
	path := filepath.Join(t.dir, name+".creds")
	t.do(func() error {
		_, err := t.run(append([]string{"creds", "add", name, "-o", path}, flags...)...)
		return err
	})
	return []string{creds.EnvCreds + "=" + path}
}

// attend plays the person at a session's terminal, who allows an ask and grants.
func (t *teller) attend(session protocol.SessionID) error {
	terminal, err := t.start(nil, "attend", "--json", "--session", string(session))
	if err != nil {
		return err
	}
	offer, err := next[protocol.OpenAsk](terminal)
	if err != nil {
		return err
	}
	view := askview.Of(offer)
	t.say("     The link defers. `authority attend --session %s` shows:", session)
	t.say("       │ %s: %s", view.Title, view.Summary)
	t.say("       │ from %s", view.Who)
	for _, pattern := range askview.Suggested(offer) {
		t.say("     The demo answers for you: allow, and grant %s.", askview.Pattern(pattern))
	}
	return jsonout.WriteLine(terminal.in, protocol.Answer{ID: offer.ID, Choice: protocol.ChoiceSession})
}
