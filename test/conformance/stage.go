package conformance

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/agent-authority/authority/internal/conn/facts"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/service/policyfiles"
	"github.com/agent-authority/authority/internal/ui/offline"
	"github.com/agent-authority/authority/protocol"
)

// Stage is a case laid out on disk, with its placeholders filled in.
type Stage struct {
	Case
	Intent protocol.Intent
	// Root holds all of it. Project is the project's root.
	Root, Project string
	Authority     home.Dir
	Env           facts.Env
}

// Stage lays the case out in a temporary folder.
func (c Case) Stage(t testing.TB) *Stage { return c.StageIn(t, t.TempDir()) }

// StageIn lays the case out in an empty folder. A test of a policy that names
// the temporary folder needs one elsewhere.
func (c Case) StageIn(t testing.TB, dir string) *Stage {
	t.Helper()
	root, err := filepath.EvalSymlinks(dir)
	check(t, err)
	s := &Stage{Root: root, Project: root + "/home/project", Authority: home.Dir(root + "/authority")}
	s.Env = facts.Env{Home: root + "/home", PiDir: root + "/home/.pi/agent", AuthorityFiles: []string{string(s.Authority)}}
	text, err := json.Marshal(c)
	check(t, err)
	check(t, json.Unmarshal([]byte(s.Fill(string(text))), &s.Case))
	s.Intent = protocol.Intent{Tool: s.Tool, Input: s.Input, Agent: s.Agent, Shell: s.Shell, CanConfine: s.CanConfine, CWD: cmp.Or(s.CWD, s.Project)}
	if !s.NoRoot {
		s.Intent.Root = s.Project
	}
	check(t, s.Authority.Make())
	for _, dir := range append(s.FS.Dirs, s.Project, s.Intent.CWD) {
		check(t, os.MkdirAll(dir, 0o755))
	}
	for _, file := range s.FS.Files {
		write(t, file, nil)
	}
	for file, text := range s.FS.Texts {
		write(t, file, []byte(text))
	}
	for link, target := range s.FS.Symlinks {
		check(t, os.MkdirAll(filepath.Dir(link), 0o755))
		check(t, os.Symlink(target, link))
	}
	s.writePolicies(t)
	return s
}

// Fill replaces the placeholders in text. ${HOME} is shell text, and stays.
func (s *Stage) Fill(text string) string {
	return strings.NewReplacer("${HOME}", "${HOME}", "{ROOT}", s.Root, "{HOME}", s.Env.Home, "{CWD}", s.Project).Replace(text)
}

// Environ returns the variables with which a program finds the stage.
func (s *Stage) Environ() []string {
	return []string{"HOME=" + s.Env.Home, "AUTHORITY_HOME=" + string(s.Authority)}
}

func (s *Stage) writePolicies(t testing.TB) {
	agent, pi := "/agents/"+s.Agent+".md", "/extensions/pi-permission-system/config.json"
	places := map[string]string{
		"global": s.Authority.Policy(), "managed": s.Authority.Managed(), "agent": string(s.Authority) + agent,
		"project": s.Project + "/.authority/policy.json", "project_agent": s.Project + "/.authority" + agent,
		"pi_global": s.Env.PiDir + pi, "pi_agent": s.Env.PiDir + agent,
		"pi_project": s.Project + "/.pi" + pi, "pi_project_agent": s.Project + "/.pi" + agent,
	}
	for scope, text := range s.Policy {
		if name, found := strings.CutPrefix(text, "@"); found {
			raw, err := os.ReadFile(filepath.Join(Dir(t), "policies", name+filepath.Ext(places[scope])))
			check(t, err)
			text = s.Fill(string(raw))
		}
		write(t, places[scope], encode(t, text, s.Encoding))
	}
}

func encode(t testing.TB, text, encoding string) []byte {
	if encoding == "" || encoding == "utf-8" {
		return []byte(text)
	}
	order, known := map[string]binary.ByteOrder{"utf-16be": binary.BigEndian, "utf-16le": binary.LittleEndian}[encoding]
	if !known {
		t.Fatalf("unknown encoding %q", encoding)
	}
	raw, err := binary.Append(nil, order, utf16.Encode([]rune(text)))
	check(t, err)
	return raw
}

func write(t testing.TB, file string, content []byte) {
	check(t, os.MkdirAll(filepath.Dir(file), 0o755))
	check(t, os.WriteFile(file, content, 0o600))
}

// Files reads the stage's policy files, with the project trusted.
func (s *Stage) Files() judge.Files {
	sources := policyfiles.At(s.Authority, s.Env.PiDir).Read()
	for _, fact := range facts.ProjectFiles(s.Project) {
		sources = append(sources, policyfiles.ReadFile(fact.Scope, s.Agent, fact.Path))
	}
	files := map[protocol.Origin]*ruleset.File{}
	for _, source := range sources {
		files[source.Scope] = ruleset.Parse(source)
	}
	return judge.Files{
		Global: files[protocol.OriginGlobal], Managed: files[protocol.OriginManaged], Agent: files[protocol.OriginAgent],
		Project: files[protocol.OriginProject], ProjectAgent: files[protocol.OriginProjectAgent], Trusted: true,
	}
}

// Examine puts a query to a policy, and supplies the facts that it needs.
func (s *Stage) Examine(policy *judge.Policy, q protocol.Query) (*judge.Case, *protocol.Facts, error) {
	f, err := s.Env.Gather(&q.Intent)
	if err != nil {
		return nil, nil, err
	}
	c, err := offline.Examine(policy, q, f)
	return c, f, err
}

// Judge answers the case, as `authority policy check --trust-project` would.
func (s *Stage) Judge(t testing.TB, g ruleset.GuardSettings) judge.Verdict {
	t.Helper()
	c, _, err := s.Examine(judge.Compose(s.Files(), s.Env.Home, g), protocol.Query{Intent: s.Intent})
	check(t, err)
	return c.Verdict(ruleset.Lifts{Yolo: s.Yolo})
}
