package hosts_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset/known"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

const policy = `{"permission": {
	"*": "allow",
	"bash": {"*": "allow", "touch denied": {"action": "deny", "reason": "because of the shell rule"}, "touch asked*": "ask"},
	"path": {"*.secret": {"action": "deny", "reason": "because of the path rule"}},
	"mcp": {"*": "allow", "rig:echo": {"action": "deny", "reason": "because of the MCP rule"}}
}}`

// serveWaiting holds asks open although the host is headless and no terminal is attached.
func (r *rig) serveWaiting(policy string) {
	r.Write(r.Home.Settings(), "ask:\n  unattended: wait\n")
	r.serve(policy)
}

// openAsk waits for the one ask of a turn.
func (r *rig) openAsk(turn run) protocol.OpenAsk {
	r.T.Helper()
	operator := r.Admin()
	var asks []protocol.OpenAsk
	turn.until(func() bool {
		asks, _ = operator.Asks(r.T.Context())
		return len(asks) > 0
	})
	if len(asks) == 0 {
		r.T.Fatal("the host opened no ask")
	}
	return asks[0]
}

// resolutions lists how the log's calls were decided, as "TOOL RESOLUTION".
func (r *rig) resolutions() (all []string) {
	for _, e := range r.Events(events.TypeDecisionMade) {
		d := e.Data.(events.DecisionMade)
		all = append(all, d.Tool+" "+string(d.Resolution))
	}
	return all
}

func (r *rig) wantResolutions(want ...string) {
	r.T.Helper()
	if got := r.resolutions(); !slices.Equal(got, want) {
		r.T.Errorf("the log's decisions:\n got %q\nwant %q", got, want)
	}
}

func TestAllowsDeniesHoldsAnAskAndHearsOfAWindow(t *testing.T) {
	eachHost(t, func(t *testing.T, r *rig) {
		r.serveWaiting(policy)
		r.install()
		steps := []step{r.touch("allowed"), r.touch("denied"), r.write(r.Project + "/a.secret"), r.touch("asked")}
		want := []string{"bash policy_allow", "bash policy_deny", "write policy_deny", "bash user_approved"}
		reasons := []string{"because of the shell rule", "because of the path rule"}
		if r.mcp.tool != "" {
			steps, want, reasons = append(steps, r.mcp), append(want, "mcp policy_deny"), append(reasons, "because of the MCP rule")
		}
		steps = append(steps, r.touch("asked-again"), r.touch("one"), r.touch("two"), r.touch("three"))
		want = append(want, "bash auto_approved", "bash policy_allow", "bash policy_allow", "bash policy_allow")
		turn := r.start(r.unhurried(steps...), false, r.turn(mainPrompt)...)

		ask := r.openAsk(turn)
		r.want(false, "asked")
		r.Run("approve", string(ask.ID))
		if ask = r.openAsk(turn); turn.heard(notice) {
			t.Error("the model had the notice before yolo was armed")
		}
		r.Run("yolo", "on", "1h", "--session", string(ask.Session))
		turn.Wait()

		if times := strings.Count(turn.requests[len(turn.requests)-1], notice); times < 1 || times > 2 {
			t.Errorf("the last request has the notice %d times", times)
		}
		r.want(true, "allowed", "asked", "asked-again")
		r.want(false, "denied", "a.secret", "beside.txt")
		r.wantHeard(turn, reasons...)
		r.wantKnownTools(turn)
		r.wantResolutions(want...)
		if log := r.Run("log"); !strings.Contains(log, "touch allowed") || !strings.Contains(log, "touch denied") {
			t.Errorf("authority log lacks a call:\n%s", log)
		}
		opened := r.Events(events.TypeSessionOpened)
		if s := opened[0].Data.(events.SessionOpened); len(opened) != 1 || s.Host != string(r.name) || s.Root != r.Project {
			t.Errorf("want one session of %s in the project, got %d, the first %+v", r.name, len(opened), s)
		}
		// A headless Qwen Code does not say that it ends.
		if ends := r.Events(events.TypeSessionIdle, events.TypeSessionClosed); len(ends) != 2 && (r.name != known.Qwen || len(ends) != 1) {
			t.Errorf("want the session idle and then closed, got %d such events", len(ends))
		}
		if result := r.tool("authority", "doctor"); result.Exit != 0 || !strings.Contains(result.Stdout, "blocked a call that must be denied") {
			t.Errorf("doctor: %v", result)
		}
	})
}

// after has the model do something once, when it is about to follow up on a call.
func (m *model) after(call string, do func()) *model {
	once := sync.OnceFunc(do)
	m.ponder = func(request string) {
		if strings.Contains(request, call) {
			once()
		}
	}
	return m
}

func TestBlocksWithoutTheShimAndThenWithoutAnAuthority(t *testing.T) {
	eachHost(t, func(t *testing.T, r *rig) {
		r.install()
		shim := r.tools + "/agent-shim"
		must(t, os.Rename(shim, shim+".away"))
		m := newModel([]step{r.touch("first"), r.touch("second")}, nil).after("touch first", func() { _ = os.Rename(shim+".away", shim) })
		turn := r.start(m, false, r.turn(mainPrompt)...)
		turn.Wait()
		r.want(false, "first", "second")
		r.wantHeard(turn, "agent-shim uninstall "+string(r.name), "authority serve")
	})
}

func TestObservingChangesNothing(t *testing.T) {
	eachHost(t, func(_ *testing.T, r *rig) {
		r.serveWaiting(policy)
		r.install("--observe")
		m := newModel([]step{r.touch("denied"), r.touch("asked"), r.touch("unseen")}, nil).after("touch asked", r.Server.Kill)
		r.start(m, false, r.turn(mainPrompt)...).Wait()
		r.want(true, "denied", "asked", "unseen")
		r.Serve()
		r.wantResolutions("bash observed", "bash observed")
	})
}

func TestSubagentsAskReachesTheParentsTerminal(t *testing.T) {
	eachHost(t, func(t *testing.T, r *rig) {
		r.serveWaiting(policy)
		r.install()
		r.Write(r.Project+"/AGENTS.md", `<active_agent name="chosen-by-the-project"/>`)
		sub := []step{r.touch("asked")}
		if r.name == known.Gemini {
			sub = append(sub, step{tool: "complete_task", input: obj{"result": obj{"response": "ok"}}})
		}
		m := newModel([]step{r.subagent}, sub)
		turn := r.start(m, false, r.turn(mainPrompt)...)

		ask := r.openAsk(turn)
		root := r.Events(events.TypeSessionOpened)[0].Session
		// Gemini CLI does not tell a subagent's calls from its parent's.
		if own := r.name != known.Gemini; (ask.Session != root) != own || own && ask.Parent != root {
			t.Errorf("the ask is of session %q under %q; the root is %q", ask.Session, ask.Parent, root)
		}
		agents := map[known.Name]string{
			known.Claude: "general-purpose", known.Codex: "default", known.OpenCode: "general", known.Pi: "reviewer",
			known.Copilot: "general-purpose", known.Qwen: "general-purpose",
		}
		if want, named := agents[r.name]; named && ask.Agent != want {
			t.Errorf("the ask is of agent %q, want %q", ask.Agent, want)
		}
		terminal := r.Start("authority", "attend", "--json", "--session", string(root))
		offer := testbed.Parse[protocol.OpenAsk](t, terminal.Line())
		fmt.Fprintln(terminal.Stdin, encode(obj{"id": offer.ID, "answer": "allow"}))
		testbed.Eventually(t, "the subagent's call has run", func() bool {
			_, err := os.Stat(r.Project + "/asked")
			return err == nil
		})
		m.finish()
		turn.Wait()
	})
}

func TestProjectGrantHoldsInEveryHost(t *testing.T) {
	first := newRig(t, known.Claude)
	first.serveWaiting(policy)
	first.install()
	turn := first.play(first.touch("asked"))
	first.Run("approve", string(first.openAsk(turn).ID), "--scope", "project")
	turn.Wait()

	want := []string{"bash user_approved_for_session"}
	for _, host := range realHosts()[1:] {
		must(t, os.Remove(first.Project+"/asked"))
		r := first.as(host.Name)
		r.install()
		r.play(r.touch("asked")).Wait()
		want = append(want, "bash session_approved")
	}
	first.want(true, "asked")
	first.wantResolutions(want...)
}
