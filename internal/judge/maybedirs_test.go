package judge_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/conformance"
)

func TestADenyFollowsACdOutOfItsCompoundWhileTheGuardIsOn(t *testing.T) {
	t.Parallel()
	off := newWorld(t, global(`{"*": "allow", "opaque": "allow", "path": {"vault/*": "deny", "drafts/*": "ask"}}`),
		conformance.Disk{Files: []string{"{CWD}/vault/token", "{CWD}/drafts/token", "{CWD}/src/a.go"}})
	on := off.guarded()
	maybeDirs := []string{
		"if true; then cd vault; fi; cat token", "if cd vault; then :; fi; cat < token", "eval 'cd vault'; cat tok*",
		"if a; then cd vault; elif b; then cd src; else cd drafts; fi; cat token", "case $a in a) cd vault;; b) cd src;; esac; cat token",
		"while a; do cd vault; break; done; cat token", "for d in src vault; do cd $d; cat token; cd ..; done",
		"for i in 1 2; do cat token; cd vault; done", "if a; then cd src; fi; if b; then cd ../vault; fi; cat token",
		"if a; then cd src/a; fi; git -C ../../vault add token", "case $a in a) cd vault;& b) cat token;; esac",
		"if a; then cd vault; fi; pushd /tmp; popd; cat token",
		"if a; then cd vault; fi; bash -c 'cat token'", "f() { cd vault; }; f; cat token", "f() { cat token; }; cd vault; f",
		"f() { cd ../vault; }; g() { f; }; cd src; g; cat token",
		"g() { f; cat token; }; f() { cd vault; }; g", "f() { cd $d; }; d=vault; f; cat token",
		"if a; then cd vault; fi; echo 'cat token' | sh", "echo 'f() { cat token; }; cd vault; f' | sh",
	}
	on.expect(t, protocol.Deny, maybeDirs...)
	off.expect(t, protocol.Allow, maybeDirs...)
	on.expect(t, protocol.Allow,
		"if a; then cd drafts; fi; cat token", "if a; then cd vault; cd ..; fi; cat token", "(if a; then cd vault; fi); cat token",
		"if a; then cd vault; fi | cat token", "if a; then cd vault; fi; cd {CWD}; cat token", "if a; then cd vault; fi; git status",
		"f() { cd vault; }; cat token", "f() (cd vault); f; cat token", "f() { cd vault; }; f | cat; cat token",
		"f() { cd a; f; }; cd src; f; cat token", "for d in vault; do (cd $d); done; cat token",
		"if a; then pushd vault; popd; fi; cat token", "if a; then cd vault; else cat token; fi",
		"if cd vault; then cd ..; fi; cat token", "case $a in a) cd vault;; b) cat token;; esac",
	)
	if v := on.verdict(t, on.bash(maybeDirs[0])); v.Resolution != protocol.PolicyDeny || v.Pattern != "vault/*" || v.Value != "vault/token" {
		t.Errorf("got %s by %q for %q", v.Resolution, v.Pattern, v.Value)
	}
}

// repeat joins n copies of a text, each with its number in place of "#".
func repeat(n int, text string) string {
	var line strings.Builder
	for i := range n {
		line.WriteString(strings.ReplaceAll(text, "#", strconv.Itoa(i)))
	}
	return line.String()
}

func TestNoNumberOfDirectoriesMakesALineInvalid(t *testing.T) {
	t.Parallel()
	off := newWorld(t, global(`{"*": "allow", "path": {"vault/*": "deny", "drafts/*": "ask"}}`), conformance.Disk{})
	for guarded, lines := range map[protocol.Action][]string{
		protocol.Allow: {
			repeat(100, "if [ -d d# ]; then cd d#; make; cd ..; fi;"), repeat(100, "if cd d#; then make; cd ..; fi;"),
			repeat(100, "for d in a b c#; do cd $d; make; cd ..; done;"), repeat(100, "for d in a b c#; do pushd $d; make; popd; done;"),
			"f() { make; };" + repeat(100, "cd d#; f; cd ..;"), repeat(100, "cd d# && make;") + "cd {CWD};",
			repeat(100, "if a; then cd d#; fi;"), "for d in " + repeat(60, "d# ") + "; do cd $d; make test; cd ..; done;",
		},
		protocol.Ask: {
			repeat(10, "eval cd d#; make test;"),
			"while read x; do case $x in " + repeat(10, "d#) cd d#;; ") + "esac; make test; done;",
			// These pass the limits on paths and on commands only by their maybe-dirs.
			repeat(6, "if a; then cd d#; fi;") + repeat(500, "cat src/f#.go;"),
			"f() { " + repeat(200, "echo #;") + " };" + repeat(60, "cd d#; f; cd ..;"),
			repeat(16, "for i in 1 2; do cd a;") + repeat(16, "done;"),
		},
	} {
		off.expect(t, protocol.Allow, lines...)
		off.guarded().expect(t, guarded, lines...)
		for _, line := range lines {
			for _, w := range []world{off, off.guarded()} {
				w.expect(t, protocol.Ask, line+"cat drafts/a")
				w.expect(t, protocol.Deny, line+"cat vault/token")
			}
		}
	}
}

func TestOnlyAPersonAllowsWhatADroppedDirectoryCouldChange(t *testing.T) {
	t.Parallel()
	off := newWorld(t, global(`{"*": "allow"}`), conformance.Disk{})
	on, many := off.guarded(), repeat(7, "if a; then cd d#; fi;")
	lifts := ruleset.Lifts{Yolo: true, Grants: granting(ruleset.Grant{Surface: ruleset.Bash, Pattern: "*"})}
	for _, line := range []string{
		many + "cat token", many + "echo > out", many + "a --file=token", many + "find -delete", many + "cd src; cat token",
		many + "pushd /tmp; popd; cat token", many + "for f in *; do a; done", many + "for d in a b; do cd $d; cat token; done",
		many + "echo 'cat token' | sh", "f() { cat token; };" + many + "f", "f() { " + many + "}; f; cat token",
		"if a; then " + many + "fi; cat token",
		repeat(70, "if a; then cd /d#; fi;") + "cat token", "if a; then cd ~; fi;" + repeat(70, "if a; then cd /d#; fi;") + "rm -rf *",
		"for d in " + repeat(70, "d# ") + "~; do (cd $d; rm -rf *); done", "for d in d{1..300} ~; do (cd $d; rm -rf *); done",
		"f() { " + repeat(200, "echo #;") + "rm -rf *; };" + repeat(60, "cd d#; f; cd ..;") + "cd ~; f",
	} {
		if v := on.examine(t, on.bash(line)).Verdict(lifts); v.Action != protocol.Ask || !v.PersonOnly || v.Origin != protocol.OriginGuard {
			t.Errorf("%.300q: got %s from %s, want an ask of the guard for a person", line, v.Action, v.Origin)
		} else if v.Asking[0].Value != line {
			t.Errorf("%.300q: the person is asked about %.300q", line, v.Asking[0].Value)
		}
		if v := off.examine(t, off.bash(line)).Verdict(lifts); v.Action != protocol.Allow {
			t.Errorf("%.300q with the guard off: got %s", line, v.Action)
		}
	}
	on.expect(t, protocol.Allow,
		many+"make -j4; echo done; cd src", many+"cat /etc/hosts > /tmp/out", many+"cd {CWD}; cat token", "("+many+"); cat token",
		"cat token;"+many, repeat(6, "if a; then cd d#; fi;")+"cat token",
	)
	on.expect(t, protocol.Deny, many+"rm -rf ~", "for d in "+repeat(60, "d# ")+"~; do (cd $d; rm -rf *); done")
}

func TestAmongTooManyDirectoriesTheNearestAreKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"*": "allow", "path": {"a/b/vault/*": "deny"}}`), conformance.Disk{}).guarded()
	many := repeat(12, "if a; then cd d#; fi;")
	w.expect(t, protocol.Deny,
		"if a; then cd a/b/vault; fi;"+many+"cat ./token", many+"if a; then cd a/b/vault; fi;"+many+"cat ./token",
		many+"if a; then if b; then cd a/b/vault; fi; fi; cat ./token",
		many+"if a; then cd a/b; fi; if b; then cd vault; fi; cat ./token",
		repeat(100, "if a; then cd d#; fi;")+"if a; then cd ~; fi; rm -rf *",
		many+repeat(500, "cat src/f#.go;")+"if a; then cd ~; fi; rm -rf *",
	)
}

// The stored facts leave out missing files, so replay never finds its questions too long.
func TestReplayDropsTheSameDirectories(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"*": "allow"}`), conformance.Disk{}).guarded()
	q := w.bash(repeat(6, "if a; then cd d#; fi;") + "cat " + repeat(100, strings.Repeat("x", 200)+"# "))
	live, f, err := w.Examine(w.policy, q)
	if err != nil {
		t.Fatal(err)
	}
	replayed, need, err := w.policy.Examine(q, access.Sparse(f))
	if replayed == nil {
		t.Fatalf("got %+v and %v", need, err)
	}
	if got, want := replayed.Verdict(ruleset.Lifts{}), live.Verdict(ruleset.Lifts{}); got.Action != want.Action || got.Value != want.Value {
		t.Errorf("replayed as %s for %q, want %s for %q", got.Action, got.Value, want.Action, want.Value)
	}
}
