package sandbox_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

func TestOrdinaryWork(t *testing.T) {
	r := newRig(t, balanced)
	r.files("web/.env", "KEY=1", "web/app.js", "", ".env.example", "KEY=", ".claude/agents/a.md", "", r.Dir+"/scratch/in", "")
	before := r.sh("ls -A")
	r.tries(true,
		`open('README').read(); open('.env.example').read()`,
		`put('src/new.py'); os.rename('src/new.py', 'web/new.py'); os.rename('web/app.js', 'src/app.js'); shutil.rmtree('src')`,
		`put('.claude/agents/a.md')`,
		fmt.Sprintf(`os.rename(%q, %q)`, r.Dir+"/scratch/in", r.Dir+"/scratch/out"),
		`sh('git log && git status && git diff && git show HEAD:README')`,
		`import ssl, pwd, getpass, tempfile; assert ssl.create_default_context().get_ca_certs(); pwd.getpwuid(os.getuid()); tempfile.TemporaryFile()`,
		`import multiprocessing; assert multiprocessing.get_context('fork').Pool(2).map(abs, [-1]) == [1]`,
		`import asyncio; asyncio.run(asyncio.sleep(0))`,
		`s = socket.create_server(('', 0)); socket.create_connection(s.getsockname())`,
		`put(os.environ['XDG_CACHE_HOME'] + '/kept'); os.remove('tries.json')`,
	)
	if after := r.sh("ls -A"); after != before {
		t.Errorf("the project held\n%sand now holds\n%s", before, after)
	}
	r.sh("test -e web/new.py -a -e " + r.Dir + "/scratch/out")
	r.tries(true, `os.remove(os.environ['XDG_CACHE_HOME'] + '/kept')`)
}

func TestWhatCannotBeRead(t *testing.T) {
	r := newRig(t, `{"extends": "balanced", "effects": {"reads": {"vault/*": "deny", "~/docs/*": "allow", "@secrets": "deny"}}, "permission": {"path": {"*.private": "ask"}, "read": {"notes.txt": "deny"}}}`)
	r.Env = append(r.Env, "API_KEY=1", "GITHUB_TOKEN=1", "PGPASSWORD=1", "QUEUE=amqp://u:p@host/x", "AUTHORITY_CREDS="+r.Dir+"/agent.creds", "COLOR=red")
	closed := []string{
		".env", "a/b/c/.env.local", "node_modules/x/id_rsa", "prod.tfvars", "vault/token", "a/x.private", "notes.txt", "a/real", "locked/.env",
		r.UserHome + "/.ssh/id_ed25519", r.UserHome + "/diary", r.UserHome + "/docs/.env", r.Dir + "/scratch/.env", r.Dir + "/agent.creds",
	}
	for _, name := range closed {
		r.files(name, "secret")
	}
	r.files(r.UserHome+"/docs/guide", "", ".authority/policy.json", `{"permission": {"path": {"team/*": "deny"}}}`, "team/x", "")
	r.sh(fmt.Sprintf("cp %s $AUTHORITY_CREDS; ln -s real a/.env; ln -s .env link; ln -s ~/diary out; chmod 300 locked", creds.LocalPath(r.Home, protocol.LocalAgent)))
	t.Cleanup(func() { _ = os.Chmod(r.Project+"/locked", 0o700) })

	statements := []string{`os.link('.env', 'copy')`, `os.rename('a', 'moved')`, `os.rename('vault', 'moved')`, `os.chmod('locked', 0o700)`, `sh('grep -a API_KEY /proc/*/environ')`}
	for _, name := range append(closed, "link", "out", "a/.env", "team/x", r.Home.Policy(), "/etc/shadow") {
		statements = append(statements, fmt.Sprintf(`open(%q).read()`, name))
	}
	for _, name := range strings.Fields("API_KEY GITHUB_TOKEN PGPASSWORD QUEUE AUTHORITY_CREDS") {
		statements = append(statements, fmt.Sprintf(`os.environ[%q]`, name))
	}
	r.tries(false, statements...)
	r.tries(true, `os.environ['COLOR']`, `open(home + '/docs/guide').read()`)
}

func TestWhatCannotBeChanged(t *testing.T) {
	r := newRig(t, `{"extends": "balanced", "effects": {"writes": {"db/migrations/*": "ask"}, "deletes": {"*.sqlite": "deny"}}}`)
	r.files(r.Home.Managed(), `{"effects": {"writes": {"LICENSE": "ask"}}}`, "LICENSE", "", "db/migrations/1.sql", "", "a.sqlite", "", ".env", "", ".husky/pre-commit", "",
		".gemini/notes.md", "", r.UserHome+"/.bashrc", "", r.Dir+"/other/main.go", "")
	r.sh("git init -q vendor/lib; git init -q " + r.Dir + "/other")
	before := r.sh("find . ! -name tries.json | sort")
	statements := []string{`shutil.rmtree('.git')`, `os.rename('.git', 'x')`, `os.rename('vendor', 'x')`, `os.rename('db', 'x')`, `os.rename('.claude', 'x')`,
		`os.remove('.env')`, `os.remove('a.sqlite')`, `os.rename(home, home + '2')`, fmt.Sprintf(`os.rename(%q, %q)`, r.Dir, r.Dir+"2"),
		`sh('git commit --allow-empty -m x')`, `sh('unshare -rm true')`}
	for _, name := range []string{
		".env", "LICENSE", "db/migrations/2.sql", ".git/config", ".git/hooks/pre-commit", "vendor/lib/.git/HEAD", ".husky/pre-commit",
		".authority/policy.json", ".claude/settings.json", ".gemini/settings.json", ".codex/config.toml", ".pi/extensions/x.ts", ".opencode/plugins/x.ts",
		r.UserHome + "/.bashrc", r.UserHome + "/new", r.UserHome + "/.claude/settings.json", r.Home.Policy(), r.shim, r.Dir + "/other/main.go", "/new", "/etc/new",
	} {
		statements = append(statements, fmt.Sprintf(`put(%q)`, name))
	}
	r.tries(false, statements...)
	if after := r.sh("find . ! -name tries.json | sort"); after != before {
		t.Errorf("the project held\n%sand now holds\n%s", before, after)
	}

	r.sh("ln -s README opencode.json")
	result := r.python(`import os; open('.mcp.json', 'w'); os.remove('opencode.json'); open('opencode.json', 'w')`)
	if r.sh("test ! -e .mcp.json -a -e .mcp.json.held -a -L opencode.json"); !strings.Contains(result.Stderr, ".mcp.json") {
		t.Error(result)
	}
}

func TestWhatTheCheckpointLacksCannotBeRemoved(t *testing.T) {
	r := newRig(t, balanced)
	r.sh("mkdir data; truncate -s 101M data/big.db; echo x > locked; chmod 0 locked")
	r.tries(false, `os.remove('data/big.db')`, `shutil.rmtree('data')`, `os.rename('README', 'data/big.db')`, `os.remove('locked')`)
	r.tries(true, `open('data/big.db', 'r+').write('x')`, `put('data/new')`)
	r.sh("test -s data/big.db -a -s locked")
}

func TestAWorktreesHistory(t *testing.T) {
	r := newRig(t, balanced)
	r.sh("git worktree add -q ../second")
	common := r.Project + "/.git"
	r.Project = r.UserHome + "/second"
	r.tries(true, `sh('git log && git status')`)
	r.tries(false, `put('.git')`, fmt.Sprintf(`put(%q)`, common+"/config"), fmt.Sprintf(`open(%q)`, common+"/../README"))
}

func TestNoWayOut(t *testing.T) {
	r := newRig(t, balanced)
	listen := func(network, address string) net.Addr {
		l, err := net.Listen(network, address)
		must(t, err)
		t.Cleanup(func() { l.Close() })
		return l.Addr()
	}
	tcp := fmt.Sprintf(`socket.create_connection(('127.0.0.1', %d))`, listen("tcp", "127.0.0.1:0").(*net.TCPAddr).Port)
	listen("unix", "@"+r.Dir)
	sockets := []string{`socket.socketpair(type=socket.SOCK_DGRAM)`}
	for _, name := range []string{listen("unix", r.Dir+"/s").String(), listen("unix", r.Project+"/s").String(), "\x00" + r.Dir, r.Home.Socket()} {
		sockets = append(sockets, fmt.Sprintf(`socket.socket(socket.AF_UNIX).connect(%q)`, name))
	}
	r.tries(false, append(sockets, tcp)...)

	r.files(r.Home.Policy(), `{"extends": "balanced", "effects": {"reaches": "allow"}}`)
	r.tries(true, tcp)
	r.tries(false, sockets...)
}

func TestCodeCannotAnswerItsOwnAsk(t *testing.T) {
	r := newRig(t, balanced)
	push := r.Bash("s", "git push")
	push.Wait = true
	r.Asking(push)
	id := r.OpenAsks(1)[0].ID
	r.sh("mkdir bin")
	program, err := os.ReadFile(testbed.Bin(t) + "/authority")
	must(t, err)
	must(t, os.WriteFile(r.Project+"/bin/authority", program, 0o755))
	answer := fmt.Sprintf("bin/authority approve %s", id)
	r.tries(true, `sh('bin/authority --version')`)
	r.tries(false, fmt.Sprintf(`sh(%q)`, answer), fmt.Sprintf(`sh(%q)`, "agent-shim unconfined -- "+answer), `sh('agent-shim exec -- true')`)
	r.OpenAsks(1)
	r.sh(answer)
	r.OpenAsks(0)
}

func TestInterpretersInTheHome(t *testing.T) {
	r := newRig(t, balanced)
	r.files(r.UserHome+"/.pyenv/shims/python3", "#!/bin/sh\nexec ~/.pyenv/versions/$(cat ~/.pyenv/version)/bin/python3 \"$@\"\n", r.UserHome+"/.pyenv/version", "3",
		r.UserHome+"/lang/bin/lang", "#!/bin/sh\ncat ~/lang/lib/core\n", r.UserHome+"/lang/lib/core", "", r.UserHome+"/lang/private", "")
	r.sh("cd; mkdir -p .pyenv/versions/3/bin; ln -s /usr/bin/python3 .pyenv/versions/3/bin; chmod +x .pyenv/shims/* lang/bin/*; ln -s ~ project/bin")
	r.Env = append(r.Env, fmt.Sprintf("PATH=%[1]s/.pyenv/shims:%[1]s/lang/bin:%[1]s/project/bin:/usr/bin:/bin", r.UserHome))
	r.tries(true, `import sys; assert '.pyenv' in sys.executable`, `sh('lang')`)
	r.tries(false, `put(home + '/.pyenv/version')`, `open(home + '/lang/private')`)
}
