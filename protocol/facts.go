package protocol

import (
	"path"
	"strings"
)

// Facts is what a client has read of its own machine. The authority never
// touches an agent's disk: it judges from these, and stores them with the call.
type Facts struct {
	Machine string `json:"machine,omitempty"`
	Home    string `json:"home,omitempty"`
	// Project is the same for all worktrees of a repository: the resolved path
	// of its main one. Outside a repository it is the resolved root.
	Project string `json:"project,omitempty"`
	// Repository says that the root is the top of a git work tree.
	Repository bool `json:"repository,omitempty"`
	// IgnoresCase says that the project's disk takes names in any letter case for one.
	IgnoresCase bool `json:"ignores_case,omitempty"`
	// PiDir is $PI_CODING_AGENT_DIR, by default ~/.pi/agent.
	PiDir string `json:"pi_dir,omitempty"`
	// HostDirs are the host's install directories, resolved.
	HostDirs []string `json:"host_dirs,omitempty"`
	// AuthorityFiles are the authority's home and the credentials files in use
	// on this machine, which the guard protects.
	AuthorityFiles []string `json:"authority_files,omitempty"`
	// MCPServers are the servers named in pi's mcp.json.
	MCPServers []string `json:"mcp_servers,omitempty"`
	// Policies are the policy files on this machine that apply to this call.
	Policies []PolicyFact `json:"policies,omitempty"`
	// Paths and Globs answer the entries of a Need, under the same keys.
	Paths map[string]PathFact `json:"paths,omitempty"`
	Globs map[string][]string `json:"globs,omitempty"`
	// Unlisted answers, in the place of Globs, the patterns that have too many
	// matches to send or too many files to search.
	Unlisted []string `json:"unlisted,omitempty"`
	// Searches answers each Search of a Need, under its key.
	Searches map[string]Searched `json:"searches,omitempty"`
	// CanCheckpoint says that the client answers a Need for a checkpoint, with Checkpoint.
	CanCheckpoint bool        `json:"can_checkpoint,omitempty"`
	Checkpoint    *Checkpoint `json:"checkpoint,omitempty"`
	// Sparse says that nothing lies at a path that is left out of Paths. Facts
	// are stored so, because any word of a command, a password too, may be asked
	// about as a path.
	Sparse bool `json:"sparse,omitempty"`
}

// PathKind says what lies at a path.
type PathKind string

// The kinds of path. A link to a directory is a directory; a dangling link is
// a file.
const (
	PathMissing PathKind = ""
	PathFile    PathKind = "file"
	PathDir     PathKind = "dir"
)

// PathFact describes one absolute path.
type PathFact struct {
	Kind PathKind `json:"kind,omitempty"`
	// Resolved is the path with every symlink followed, dangling ones too. It
	// is empty if that changes nothing or cannot be done.
	Resolved string `json:"resolved,omitempty"`
}

// Digest is a SHA-256 sum in lower-case hexadecimal.
type Digest string

// PolicyFact names one of a project's policy files, or a person's own.
type PolicyFact struct {
	Scope Origin `json:"scope"` // OriginProject, OriginProjectAgent or OriginPersonal
	Path  string `json:"path"`
	// Digest is of the file's bytes. It is empty if Problem is set.
	Digest Digest `json:"digest,omitempty"`
	// Problem says why the file could not be read; it then counts as invalid.
	Problem string `json:"problem,omitempty"`
	// Content is sent only when a Need lists the digest.
	Content []byte `json:"content,omitempty"`
}

// PolicyFiles returns where a policy file of a scope may lie on the machine of f.
// A person's own lies in the authority's home, the first of AuthorityFiles.
func (f *Facts) PolicyFiles(scope Origin, root, agent string) []string {
	switch {
	case scope != OriginPersonal:
		return ProjectFiles(scope, root, agent)
	case len(f.AuthorityFiles) == 0:
		return nil
	}
	return []string{path.Join(f.AuthorityFiles[0], "policy.json")}
}

// ProjectFiles returns where a project's policy file of a scope may lie:
// Authority's own, then pi's, which is read only where that is missing.
func ProjectFiles(scope Origin, root, agent string) []string {
	switch {
	case scope == OriginProject:
		return []string{path.Join(root, ".authority/policy.json"), path.Join(root, ".pi/extensions/pi-permission-system/config.json")}
	case agent == "" || strings.ContainsAny(agent, "/\x00"): // no file has such a name, and joining it could leave the folder
		return nil
	}
	return []string{path.Join(root, ".authority/agents", agent+".md"), path.Join(root, ".pi/agents", agent+".md")}
}

// Need lists the facts that the authority lacks. The client adds them to those
// it has and sends the same request again.
type Need struct {
	// Root and Agent are the session's, when the request named another root or
	// no agent: the client takes them, and gathers its facts afresh.
	Root  string `json:"root,omitempty"`
	Agent string `json:"agent,omitempty"`
	// Paths are absolute. A ".." in one applies after the symlinks before it.
	Paths []string `json:"paths,omitempty"`
	// Globs are absolute patterns in the syntax of Go's path.Match. As in a
	// shell, only a literal dot matches the dot that starts a name.
	Globs    []string `json:"globs,omitempty"`
	Searches []Search `json:"searches,omitempty"`
	Policies []Digest `json:"policies,omitempty"`
	// Prompts answers Request.Prompts. The client tells them, and leaves that out.
	Prompts *PromptsWanted `json:"prompts,omitempty"`
	// Checkpoint comes last, when all else is known.
	Checkpoint *CheckpointNeed `json:"checkpoint,omitempty"`
}
