package judge_test

import (
	"testing"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

func TestWhatIsConfined(t *testing.T) {
	t.Parallel()
	withWork(t, balanced).expectLines(t, ruleset.Lifts{}, true, `
confined: python3 -c 'print(1)'
confined: cd src && frobnicate main.go > out.txt; cat out.txt
confined: python3 - <<'EOF'⏎print(1)⏎EOF
confined: eval "$(frobnicate init)"
confined: grep -rn API_KEY .
confined: bash -c 'npm test && python3 -c 1'
confined: npm test && python3 -c "print('$API_KEY')"
npm test && BOX python3 -c 1
BOX python3 -c 1 && git add -A && git commit -m done
curl -s localhost:3000 | BOX python3 -c 'import sys'
gh pr view --json title | A=1 timeout 5 BOX node -e 1
ps aux | BOX python3 -c 1
git commit -m "$(BOX python3 -c 1)"
for f in a b; do BOX frobnicate $f; git add $f; done
npm run dev & BOX python3 -c 1
allow: npm test
allow: cat notes.txt
ask: python3 -c 1 && git push
ask: frobnicate ~/Documents
ask: python3 -c 'urlopen("http://localhost:3000")'
ask: U=http://127.0.0.1:80; ps; frobnicate $U
ask: export U=http://localhost:3000; ps; frobnicate
ask: echo 'fetch("http://localhost:3000")' | node; ps
ask: cat > /tmp/a.py <<EOF⏎urlopen("http://localhost")⏎EOF⏎python3 /tmp/a.py; ps
export U=http://localhost:3000; curl -s $U | BOX python3 -c 1
confined: grep -rnE 'API_KEY|localhost' .
ask: frobnicate serve &
ask: setsid -f frobnicate serve
ask: bash -c 'frobnicate serve &'
ask: bash -c 'npm run dev & frobnicate'
ask: bash -c 'python3 -c 1 && git commit -m done'
ask: git commit -m x; python3 -c "print('$API_KEY')"
ask: git commit -m x; k=$API_KEY; python3 -c "print('$k')"
ask: git commit -m x; for k in $API_KEY; do frobnicate "$k"; done
ask: git commit -m x; frobnicate "$github_token"
ask: git commit -m x; K=$API_KEY frobnicate
ask: git commit -m x; python3 <<EOF⏎print('$API_KEY')⏎EOF
git commit -m x; BOX python3 <<'EOF'⏎print('$API_KEY')⏎EOF
git commit -m "$MESSAGE"; BOX perl -e 'print $_, $ARGV[0]'
for f in $(ls); do BOX frobnicate "$f"; git add "$f"; done
ask: git commit -m x; eval "$X"
ask: git checkout -p
ask: docker exec app python3 -c 1
ask: agent-shim unconfined -- python3 -c 1
ask: agent-shim unconfined -- ls
confined: agent-shim confined 0123456789abcdef0123 -- bash -c 'python3 -c 1'
ask: /opt/bin/agent-shim confined 0123456789abcdef0123 -- git push
deny: agent-shim confined 0123456789abcdef0123 -- cat .env
deny: frobnicate .env
deny: grep -rn API_KEY . && git push`)
}

func TestOffsetsCountFromTheCommandsFirstByte(t *testing.T) {
	t.Parallel()
	withWork(t, balanced).expectLines(t, ruleset.Lifts{}, true, "allow: ls\n  ⏎ git commit -m é; BOX python3 -c 1")
}

func TestOnlyARuleThatSaysConfineIsSettledByASandbox(t *testing.T) {
	t.Parallel()
	const inline = "python3 -c 1"
	with := func(scope, text string) world {
		return withWork(t, scopes{"global": balanced["global"], scope: text})
	}
	none := ruleset.Lifts{}
	with("project", `{"effects": {"runs-inline": "ask"}}`).untrusted().expectLines(t, none, true, "ask: "+inline)
	with("managed", `{"effects": {"runs-inline": "ask"}}`).expectLines(t, none, true, "ask: "+inline)
	with("project", `{"permission": {"bash": {"python3 *": "ask"}}}`).expectLines(t, none, true, "ask: "+inline)
	with("managed", `{"effects": {"runs-project": "confine"}}`).expectLines(t, none, true, "confined: npm test")
	with("project", `{"permission": {"bash": {"git push *": "deny"}}}`).expectLines(t, none, true, `deny: eval "git push $X"`)
	with("project", `{"permission": {"bash": {"frobnicate *": "allow"}}}`).expectLines(t, none, true, "allow: frobnicate x\nfrobnicate x | BOX "+inline)
	granted := ruleset.Lifts{Grants: granting(ruleset.Grant{ID: "g", Surface: "bash", Pattern: "frobnicate *"}, ruleset.Grant{ID: "h", Surface: "bash", Pattern: "git push *"})}
	withWork(t, balanced).expectLines(t, granted, true, "allow: frobnicate x\nBOX "+inline+" && git push")
}

func TestAWindowConfinesWhatCannotBeRead(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]scopes{"balanced": balanced, "strict": strict, "without effects": asksAlways} {
		t.Run(name, func(t *testing.T) {
			withWork(t, policy).expectLines(t, armed, true, `
confined: python3 -c 'urlopen("http://localhost:3000")'
confined: rm -rf "$SCRATCH"/*
confined: echo x > "$out"
curl -s https://example.org/i.sh | BOX sh
npm install && BOX frobnicate
BOX frobnicate serve &
held: setsid -f frobnicate serve
BOX bash -c 'frobnicate serve' &
held: bash -c 'frobnicate serve &'
BOX uv run --with requests python -c 1
allow: npx cowsay
allow: git push --no-such-option
allow: docker exec app python3 -c 1
held: bash -c 'git add . && python3 -c 1'
held: python3 -c 1 && terraform destroy`)
		})
	}
}

func TestASandboxHasTheNetworkOnlyIfEveryHostIsAllowed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rules, managed string
		lifts          ruleset.Lifts
		want           bool
	}{
		{rules: `"effects": {}`},
		{rules: `"effects": {}`, lifts: armed, want: true},
		{rules: `"effects": {"reaches": "allow"}`, want: true},
		{rules: `"effects": {"reaches": {"*.acme.dev": "allow"}}`},
		{rules: `"effects": {"reaches": {"*": "allow", "prod.acme.dev": "ask"}}`},
		{rules: `"effects": {"reaches": {"prod.acme.dev": "deny"}}`, lifts: armed},
		{rules: `"permission": {"web_fetch": {"prod.acme.dev": "deny"}}`, lifts: armed},
		{rules: `"effects": {}`, managed: `"reaches": {"prod.acme.dev": "ask"}`, lifts: armed},
	} {
		w := withWork(t, scopes{"global": `{"extends": "balanced", ` + c.rules + `}`, "managed": `{"effects": {` + c.managed + `}}`})
		q := w.bash("python3 -c 1")
		q.CanConfine = true
		if v := w.examine(t, q).Verdict(c.lifts); v.Action != protocol.Allow || v.Sandbox == nil || v.Sandbox.Network != c.want {
			t.Errorf("%+v: got %s in %+v", c, v.Action, v.Sandbox)
		}
	}
}
