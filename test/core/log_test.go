package core

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/test/testbed"
)

func TestLogFilters(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, policy)
	child := b.Bash("child", "echo from-child")
	child.Parent = "one"
	b.Ask(b.Bash("one", "echo from-one"))
	b.Ask(child)
	b.Ask(b.Bash("two", "touch denied"))

	for flags, shown := range map[string][3]bool{
		"":                                {true, true, true},
		"--session one":                   {true, true, false},
		"--session local/child":           {false, true, false},
		"--result DENY":                   {false, false, true},
		"--result policy_allow --json":    {true, true, false},
		"--since 1h":                      {true, true, true},
		"--until 1h":                      {},
		"--since 2999-01-01":              {},
		"--principal local --session two": {false, false, true},
	} {
		out := b.Run(append([]string{"log"}, strings.Fields(flags)...)...)
		for i, call := range []string{"from-one", "from-child", "touch denied"} {
			if strings.Contains(out, call) != shown[i] {
				t.Errorf("log %s: %q shown should be %v:\n%s", flags, call, shown[i], out)
			}
		}
	}
	for _, bad := range [][]string{{"log", "--result", "denied"}, {"log", "--since", "01/02/2026"}} {
		if result := b.Try(bad...); result.Exit == 0 || !strings.Contains(result.Stderr, bad[2]) {
			t.Errorf("%q: %v", bad, result)
		}
	}

	var head events.Head
	for line := range strings.Lines(b.Run("log", "--json")) {
		e, err := events.Verify(head, []byte(strings.TrimSuffix(line, "\n")))
		if head = e.Head(); err != nil {
			t.Fatal(err)
		}
	}
	sessions := testbed.Parse[[]admin.Session](t, b.Run("sessions", "--json"))
	if len(sessions) != 3 || sessions[1].Parent != "one" || sessions[1].Root != b.Project || !strings.Contains(b.Run("sessions"), "\n  child ") {
		t.Errorf("sessions: %+v", sessions)
	}
}

func TestACollectorResumesWithoutGapsOrRepeats(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, policy)
	child := b.Bash("child", "echo first")
	child.Parent = "one"
	seq := b.Ask(child).Seq
	b.Ask(b.Bash("child", "echo second"))
	lines := strings.SplitAfter(b.Run("log", "--json"), "\n")
	for _, after := range []uint64{seq - 1, seq} { // within a commit, and at its end
		follower := b.Start("authority", "log", "--json", "--follow", "--after", fmt.Sprint(after))
		for _, want := range lines[after : len(lines)-1] {
			if got := follower.Line(); got != strings.TrimSpace(want) {
				t.Fatalf("after %d: got %s, want %s", after, got, want)
			}
		}
	}
	if out := b.Run("log", "--session", "one", "--after", fmt.Sprint(seq)); strings.Contains(out, "first") || !strings.Contains(out, "second") {
		t.Errorf("of one session: %s", out)
	}
	if result := b.Try("log", "--follow", "--after", "9999"); result.Exit == 0 || !strings.Contains(result.Stderr, "the log ends at") {
		t.Errorf("past the end: %v", result)
	}
}

func TestFollowOutlastsARestartAndShowsEscapesAsText(t *testing.T) {
	t.Parallel()
	b := testbed.Serving(t, policy)
	follower := b.Start("authority", "log", "--follow", "--result", "allow")
	b.Ask(b.Bash("s", "echo before"))
	if line := follower.Line(); !strings.Contains(line, "echo before") {
		t.Errorf("got %q", line)
	}
	b.Server.Kill()
	b.Serve()
	b.Ask(b.Bash("s", "echo '\x1b[2J\u202e\nafter'"))
	if line := follower.Line(); !strings.Contains(line, `echo '\x1b[2J\u{202e}\nafter'`) {
		t.Errorf("got %q", line)
	}
}
