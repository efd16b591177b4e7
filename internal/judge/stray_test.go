package judge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/conformance"
	"github.com/agent-authority/authority/protocol"
)

func TestADenyFollowsACdOutOfItsCompoundWhileTheGuardIsOn(t *testing.T) {
	t.Parallel()
	off := newWorld(t, global(`{"*": "allow", "path": {"vault/*": "deny", "drafts/*": "ask"}}`),
		conformance.Disk{Files: []string{"{CWD}/vault/token", "{CWD}/drafts/token", "{CWD}/src/a.go"}})
	on := off.guarded()
	strays := []string{
		"if true; then cd vault; fi; cat token", "if cd vault; then :; fi; cat < token", "eval 'cd vault'; cat tok*",
		"if a; then cd vault; elif b; then cd src; else cd drafts; fi; cat token", "case $a in a) cd vault;; b) cd src;; esac; cat token",
		"while a; do cd vault; break; done; cat token", "for d in src vault; do cd $d; cat token; cd ..; done",
		"for i in 1 2; do cat token; cd vault; done", "if a; then cd src; fi; if b; then cd ../vault; fi; cat token",
		"if a; then cd src/a; fi; git -C ../../vault add token", "case $a in a) cd vault;& b) cat token;; esac",
		"if a; then cd vault; fi; pushd /tmp; popd; cat token",
		"if a; then cd vault; fi; bash -c 'cat token'", "f() { cd vault; }; f; cat token", "f() { cat token; }; cd vault; f",
		"f() { cd ../vault; }; g() { f; }; cd src; g; cat token",
	}
	on.expect(t, protocol.Deny, strays...)
	off.expect(t, protocol.Allow, strays...)
	on.expect(t, protocol.Allow,
		"if a; then cd drafts; fi; cat token", "if a; then cd vault; cd ..; fi; cat token", "(if a; then cd vault; fi); cat token",
		"if a; then cd vault; fi | cat token", "if a; then cd vault; fi; cd {CWD}; cat token", "if a; then cd vault; fi; git status",
		"f() { cd vault; }; cat token", "f() (cd vault); f; cat token", "f() { cd vault; }; f | cat; cat token",
		"f() { cd a; f; }; cd src; f; cat token", "for d in vault; do (cd $d); done; cat token",
		"if a; then pushd vault; popd; fi; cat token", "if a; then cd vault; else cat token; fi",
		"if cd vault; then cd ..; fi; cat token", "case $a in a) cd vault;; b) cat token;; esac",
	)
	if v := on.verdict(t, on.bash(strays[0])); v.Resolution != protocol.PolicyDeny || v.Pattern != "vault/*" || v.Value != "vault/token" {
		t.Errorf("got %s by %q for %q", v.Resolution, v.Pattern, v.Value)
	}
}

func TestTheDirectoriesOfALineAreBounded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, global(`{"*": "allow"}`), conformance.Disk{})
	repeat := func(format string) string {
		var line strings.Builder
		for i := range 100 {
			fmt.Fprintf(&line, format, i)
		}
		return line.String()
	}
	w.expect(t, protocol.Allow,
		repeat("if [ -d d%[1]d ]; then cd d%[1]d; make; cd ..; fi;"), repeat("if cd d%d; then make; cd ..; fi;"),
		repeat("for d in a b c%d; do cd $d; make; cd ..; done;"), repeat("for d in a b c%d; do pushd $d; make; popd; done;"),
		"f() { make; };"+repeat("cd d%d; f; cd ..;"),
	)
	if _, _, err := w.Examine(w.policy, w.bash(repeat("if a; then cd d%d; fi;"))); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v, want an error that names a limit", err)
	}
}
