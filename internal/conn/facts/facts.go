// Package facts reads the disk on behalf of the authority, which never touches
// an agent's machine. It runs on every tool call, so it makes few system calls.
package facts

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tailscale/hujson"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/base/textfile"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/ruleset/protected"
	"github.com/agent-authority/authority/protocol"
)

// Env is what the process's environment says of the machine.
type Env struct {
	Machine        string
	Home           string
	PiDir          string
	AuthorityFiles []string
	// Personal is where the user's own policy would lie, if they use a team that the machine has joined.
	Personal string
}

var hostname = sync.OnceValue(func() string {
	name, _ := os.Hostname() // a machine with no name is still judged
	return name
})

// userHome is where a shell takes ~ to be: $HOME or, as under cron or `env -i`,
// the account's own directory.
func userHome() (string, error) {
	dir, err := os.UserHomeDir()
	if err != nil {
		if account, unknown := user.Current(); unknown == nil && account.HomeDir != "" {
			return account.HomeDir, nil
		}
	}
	return dir, err
}

// FromEnvironment reads HOME, PI_CODING_AGENT_DIR and the AUTHORITY_ variables.
func FromEnvironment() (Env, error) {
	user, err := userHome()
	if err != nil {
		return Env{}, fmt.Errorf("finding the home directory, to which policies refer as ~: %w", err)
	}
	authority, err := home.Find()
	if err != nil {
		return Env{}, err
	}
	env := Env{Machine: hostname(), Home: absolute(user), AuthorityFiles: []string{string(authority)}}
	env.PiDir = filepath.Join(env.Home, ".pi", "agent")
	if dir := os.Getenv("PI_CODING_AGENT_DIR"); dir != "" {
		env.PiDir = absolute(pathtext.ExpandHome(dir, env.Home))
	}
	if os.Getenv(creds.EnvCreds) == "" && authority.Joined() {
		env.Personal = authority.Policy()
	}
	for _, name := range []string{creds.EnvCreds, creds.EnvOperatorCreds} {
		if file := os.Getenv(name); file != "" && creds.IsPath(file) {
			env.AuthorityFiles = append(env.AuthorityFiles, absolute(file))
		}
	}
	return env, nil
}

func absolute(name string) string {
	if abs, err := filepath.Abs(name); err == nil {
		return abs
	}
	return name
}

// Gather is [Env.Gather] in the process's own environment.
func Gather(in *protocol.Intent) (*protocol.Facts, error) {
	env, err := FromEnvironment()
	if err != nil {
		return nil, err
	}
	return env.Gather(in)
}

// Gather makes in.CWD and in.Root absolute, filling them in if they are empty,
// and returns the facts that the call is sure to need.
func (e Env) Gather(in *protocol.Intent) (*protocol.Facts, error) {
	if err := e.fillDirs(in); err != nil {
		return nil, err
	}
	f := &protocol.Facts{
		Machine: e.Machine, Home: e.Home, PiDir: e.PiDir, AuthorityFiles: e.AuthorityFiles,
		Policies: policyFacts(in.Root, in.Agent, e.Personal),
	}
	var guarded []protected.Path
	isFile, reads := pathtext.FileTool(in.Tool)
	if isFile && !reads {
		guarded = e.guardedPaths(in.Root)
	}
	disk := newResolver(f, usualPaths+len(guarded))
	if plainDirectory(in.CWD) {
		disk.plain = in.CWD
	}
	root := disk.record(in.Root)
	disk.record(in.CWD)
	disk.record(e.Home)
	git := look(pathtext.Join(root, ".git"))
	if f.Project, f.Repository = root, git.exists(); git.exists() && git != directory {
		f.Project = mainWorktree(root)
	}
	if f.Repository {
		f.IgnoresCase = ignoresCase(pathtext.Join(root, ".git"))
	} else {
		f.IgnoresCase = ignoresCase(root)
	}
	if in.Tool == "bash" {
		command, _ := pathtext.String(in.Input["command"])
		g := guesser{disk: disk, home: e.Home, root: in.Root, dirs: []string{in.CWD}}
		if g.line(command); g.changes {
			guarded = e.guardedPaths(in.Root)
			roomy := make(map[string]protocol.PathFact, len(f.Paths)+usualPaths+len(guarded))
			maps.Copy(roomy, f.Paths)
			f.Paths = roomy
		}
	}
	if in.Tool == "mcp" {
		f.MCPServers = mcpServers(e.PiDir)
	}
	files := e.filesOf(in, disk)
	if !isFile && len(files) > 0 {
		guarded = e.guardedPaths(in.Root)
	}
	if isFile || in.Tool == "bash" || len(files) > 0 {
		e.recordGuarded(disk, guarded)
	}
	for _, text := range files {
		name := pathtext.Absolute(in.CWD, pathtext.Literal(text, e.Home))
		if !pathtext.Within(root, disk.record(name)) {
			disk.record(e.PiDir)
			disk.record(filepath.Join(e.PiDir, "auth.json"))
		}
	}
	return f, nil
}

// filesOf returns the files in a tool's input, and records what it took to tell
// them from other text, as the authority will ask the same.
func (e Env) filesOf(in *protocol.Intent, disk *resolver) []string {
	finder := pathtext.Finder{CWD: in.CWD, Home: e.Home, Kind: func(name string) protocol.PathKind {
		disk.record(name)
		return disk.facts.Paths[name].Kind
	}}
	files := pathtext.Arguments(in.Tool, in.Input)
	named, _ := finder.Find(in.Tool, in.Input)
	for _, file := range named {
		files = append(files, file.Text)
	}
	return files
}

// guardedPaths lists what the guard keeps a call from changing.
func (e Env) guardedPaths(root string) []protected.Path {
	return append(protected.OfGovernance(e.Home, root, e.PiDir), protected.OfCredentials(e.Home)...)
}

// recordGuarded resolves what the guard will ask about, which saves a round trip.
func (e Env) recordGuarded(disk *resolver, guarded []protected.Path) {
	for _, name := range e.AuthorityFiles {
		disk.record(name)
	}
	for _, one := range guarded {
		disk.record(one.Path)
	}
}

func (e Env) fillDirs(in *protocol.Intent) (err error) {
	if in.CWD, err = filepath.Abs(pathtext.ExpandHome(in.CWD, e.Home)); err != nil {
		return fmt.Errorf("finding the working directory: %w", err)
	}
	if in.Root == "" {
		in.Root = topLevel(in.CWD, e.Home)
	} else {
		in.Root = pathtext.Absolute(in.CWD, pathtext.ExpandHome(in.Root, e.Home))
	}
	return nil
}

// Supply adds to f what need lists, apart from need.Root, which calls for a new
// Gather. After an error the call cannot be judged, and must be denied.
func Supply(f *protocol.Facts, need protocol.Need) error {
	disk := newResolver(f, len(need.Paths))
	for _, name := range need.Paths {
		// Where ".." leads is judged as a path of its own: save the round trip.
		if actual := disk.record(name); pathtext.Climbs(name) {
			disk.record(actual)
		}
	}
	supplyGlobs(f, disk, need.Globs)
	supplySearches(f, disk, need.Searches, allowance{maxSearchEntries, maxSearchMatches, time.Now().Add(maxSearchTime)})
	shedGlobs(f)
	for i, policy := range f.Policies {
		if slices.Contains(need.Policies, policy.Digest) {
			f.Policies[i] = rereadPolicy(policy)
		}
	}
	return nil
}

// mcpServers lists the servers in pi's mcp.json. A file that pi could not read
// either names none.
func mcpServers(piDir string) []string {
	raw, err := readSmall(filepath.Join(piDir, "mcp.json"))
	if err != nil {
		return nil
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return nil
	}
	plain, err := hujson.Standardize([]byte(text + "\n"))
	var config, servers map[string]json.RawMessage
	if err != nil || json.Unmarshal(plain, &config) != nil {
		return nil
	}
	if json.Unmarshal(config["mcpServers"], &servers) != nil {
		_ = json.Unmarshal(config["mcp-servers"], &servers)
	}
	maps.DeleteFunc(servers, func(name string, _ json.RawMessage) bool { return strings.TrimSpace(name) == "" })
	return slices.Sorted(maps.Keys(servers))
}
