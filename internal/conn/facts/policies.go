package facts

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agent-authority/authority/protocol"
)

// ProjectFiles returns, with their content, the policy files in force under
// root: the project's own, then those of every agent by name.
func ProjectFiles(root string) []protocol.PolicyFact {
	root = filepath.Clean(root)
	var agents []string
	for _, file := range protocol.ProjectFiles(protocol.OriginProjectAgent, root, "any") {
		entries, _ := os.ReadDir(filepath.Dir(file)) // most projects have no such folder
		for _, entry := range entries {
			if name, ok := strings.CutSuffix(entry.Name(), ".md"); ok {
				agents = append(agents, name)
			}
		}
	}
	slices.Sort(agents)
	files := firstPolicy(protocol.OriginProject, root, "")
	for _, agent := range slices.Compact(agents) {
		files = append(files, firstPolicy(protocol.OriginProjectAgent, root, agent)...)
	}
	return files
}

// policyFacts names by digest the project's files that apply to an agent, and the
// personal one, if that is named.
func policyFacts(root, agent, personal string) []protocol.PolicyFact {
	files := append(firstPolicy(protocol.OriginProject, root, ""), firstPolicy(protocol.OriginProjectAgent, root, agent)...)
	// A project at the user's home has the same file for its own, which could be trusted.
	if personal != "" && look(personal) != nothing {
		files = slices.DeleteFunc(files, func(f protocol.PolicyFact) bool { return f.Path == personal })
		files = append(files, rereadPolicy(protocol.PolicyFact{Scope: protocol.OriginPersonal, Path: personal}))
	}
	for i := range files {
		files[i].Content = nil
	}
	return files
}

// firstPolicy reads the first of a scope's files that is there, if any is.
func firstPolicy(scope protocol.Origin, root, agent string) []protocol.PolicyFact {
	for _, file := range protocol.ProjectFiles(scope, root, agent) {
		if look(file) != nothing {
			return []protocol.PolicyFact{rereadPolicy(protocol.PolicyFact{Scope: scope, Path: file})}
		}
	}
	return nil
}

// rereadPolicy describes a policy file as it is now.
func rereadPolicy(old protocol.PolicyFact) protocol.PolicyFact {
	fact := protocol.PolicyFact{Scope: old.Scope, Path: old.Path}
	content, err := ReadPolicy(old.Path)
	if err != nil {
		fact.Problem = "cannot be read: " + err.Error()
		return fact
	}
	sum := sha256.Sum256(content)
	fact.Digest, fact.Content = protocol.Digest(hex.EncodeToString(sum[:])), content
	return fact
}

var errIrregular = errors.New("it is not a regular file")

func readSmall(name string) ([]byte, error) { return readUpTo(name, protocol.MaxPolicyBytes) }

// readUpTo reads a regular file of at most so many bytes. It opens no device
// and cannot wait on a FIFO, even one swapped in after the first look.
func readUpTo(name string, limit int) ([]byte, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errIrregular
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errIrregular
	}
	content, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(content) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", limit)
	}
	return content, err
}

// ReadPolicy reads a policy file without waiting on a FIFO or filling memory.
// Its error does not repeat the name.
func ReadPolicy(name string) ([]byte, error) {
	content, err := readSmall(name)
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return content, err
}
