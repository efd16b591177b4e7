package team

import (
	"slices"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
	"github.com/agent-authority/authority/test/testport"
)

const teamPolicy = `{"extends": "balanced", "permission": {"bash": {"make deploy *": "deny", "make seed *": "allow"}}}`

// rig is a team's authority, on a machine of its own.
type rig struct {
	// Bed is that machine, where commands run as the principal "operator".
	*testbed.Bed
	address string
	// lead, dev1, dev2 and ci are the others' machines, once a story has made them.
	lead, dev1, dev2, ci *testbed.Bed
}

func newRig(t *testing.T, policy string) *rig {
	t.Helper()
	address := testport.Keep(t)
	return &rig{Bed: testbed.Serving(t, policy, "--listen", address), address: address}
}

// machine returns one on which no variable of Authority's is set, so that a hook
// would start an authority of its own.
func machine(t testing.TB) *testbed.Bed {
	t.Helper()
	b := testbed.New(t)
	b.Env = slices.DeleteFunc(b.Env, func(variable string) bool { return strings.HasPrefix(variable, "AUTHORITY_") })
	b.Home = home.Dir(b.UserHome + "/.authority")
	t.Cleanup(func() {
		if b.Home.Running() {
			b.With("AUTHORITY_OPERATOR_CREDS=" + b.Home.Path("keys", "operator.creds")).Run("stop")
		}
	})
	return b
}

// invite returns a code, made on the machine of a lead.
func invite(lead *testbed.Bed, name string, flags ...string) string {
	lead.T.Helper()
	return testbed.Parse[struct{ Code string }](lead.T, lead.Run(append([]string{"invite", name, "--json"}, flags...)...)).Code
}

// member returns a new machine that has joined on a lead's invitation.
func member(lead *testbed.Bed, name string, flags ...string) *testbed.Bed {
	lead.T.Helper()
	b := machine(lead.T)
	b.Run("join", invite(lead, name, flags...))
	return b
}

// principal returns what `creds list` says of a name.
func principal(lead *testbed.Bed, name protocol.Principal) admin.Principal {
	lead.T.Helper()
	for _, p := range testbed.Parse[[]admin.Principal](lead.T, lead.Run("creds", "list", "--json")) {
		if p.Name == name {
			return p
		}
	}
	return admin.Principal{}
}

// decides has an agent on b send a command, and checks how that ends.
func decides(b *testbed.Bed, command string, want protocol.Resolution) protocol.Decision {
	b.T.Helper()
	return ends(b, b.Asking(b.Bash("s", command)), want)
}

// ends checks how a call ends that was begun with Asking.
func ends(b *testbed.Bed, asking *testbed.Process, want protocol.Resolution) protocol.Decision {
	b.T.Helper()
	got := asking.Decision()
	if got.Resolution != want {
		b.T.Fatalf("got %+v, want %s", got, want)
	}
	return got
}

// hook starts Claude Code's hook on a command.
func hook(b *testbed.Bed, command string) *testbed.Process {
	b.T.Helper()
	return b.Feed(testbed.JSON(b.T, map[string]any{
		"hook_event_name": "PreToolUse", "session_id": "s", "cwd": b.Project, "tool_name": "Bash", "tool_input": map[string]string{"command": command},
	}), "agent-shim", "hook", "claude")
}

// fails runs `authority`, which must fail and say want.
func fails(b *testbed.Bed, want string, args ...string) {
	b.T.Helper()
	if got := b.Try(args...); got.Exit == 0 || !strings.Contains(got.Stdout+got.Stderr, want) {
		b.T.Fatalf("authority %q: want a failure that says %q, got %v", args, want, got)
	}
}

func says(t testing.TB, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Fatalf("want %q in:\n%s", want, got)
		}
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
