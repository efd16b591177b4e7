// Package confine runs a command in a sandbox that holds it to a protocol.Profile.
// The sandbox is bubblewrap's. A hook rewrites a command line with Wrap, and the
// wrapper in that line calls Load and Run.
//
// The wrapper takes nothing that limits it from its environment, which the line can set.
package confine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/base/shellquote"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/checkpoint"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// keepFor is how long a profile or a project's caches are kept after their last use.
const keepFor = 14 * 24 * time.Hour

// store returns the user's folder of profiles and caches. It is at a fixed place, and a
// profile's name is its digest, so whoever changes one only keeps a command from starting.
func store() (string, error) {
	dir := "/var/tmp/authority-sandbox-" + strconv.Itoa(os.Getuid())
	made := os.Mkdir(dir, 0o700)
	info, err := os.Lstat(dir)
	if err != nil {
		return "", made
	} else if !info.IsDir() || !ownedByUser(info) || info.Mode().Perm() != 0o700 {
		return "", fmt.Errorf("%s is not a private folder of yours; remove it", dir)
	}
	return dir, nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:10])
}

// Save stores a sandbox, and returns its name for Load.
func Save(box *protocol.Sandbox) (name string, err error) {
	if box == nil || box.Profile == nil {
		return "", errors.New("the decision came without its sandbox's profile; try again")
	}
	data, _ := json.Marshal(protocol.Sandbox{Network: box.Network, Profile: complete(box.Profile)}) // it came from JSON
	dir, err := store()
	if err != nil {
		return "", err
	}
	name = digest(data)
	if _, err := Load(name); err == nil {
		return name, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now())
	}
	prune(dir)
	return name, wholefile.Replace(filepath.Join(dir, name), data)
}

// complete adds to a profile what only this machine knows.
func complete(given *protocol.Profile) *protocol.Profile {
	p := *given
	p.Sets = maps.Clone(p.Sets)
	if dir, err := home.Find(); err == nil {
		p.Notes, p.Unsaved = dir.Path("sandbox"), checkpoint.Unsaved(dir, p.Root)
	}
	open := toolFolders(p.Home)
	if dir := commonDir(p.Root); dir != "" {
		open, p.Fixed = append(open, dir), append(slices.Clip(p.Fixed), dir)
	}
	for _, dir := range open {
		if p.Sets[protocol.SetRuntime] != nil && !strings.ContainsAny(dir, "*?") {
			p.Sets[protocol.SetRuntime] = append(slices.Clip(p.Sets[protocol.SetRuntime]), dir, dir+"/*")
		}
	}
	return &p
}

// prune removes what has not been used for long. It goes by the name too, since a profile
// that a model has written can name any folder.
func prune(dir string) {
	ours := regexp.MustCompile(`^(cache-)?[0-9a-f]{20}$`)
	entries, _ := os.ReadDir(dir) // what stays only takes room
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && ours.MatchString(entry.Name()) && time.Since(info.ModTime()) > keepFor {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

// Load returns the sandbox that Save gave a name.
func Load(name string) (box protocol.Sandbox, err error) {
	dir, err := store()
	if err != nil {
		return box, err
	}
	data, err := fs.ReadFile(os.DirFS(dir), name)
	if err != nil || digest(data) != name || json.Unmarshal(data, &box) != nil || box.Profile == nil {
		return box, fmt.Errorf("there is no profile %.40q; give the command by itself, without `agent-shim confined`", name)
	}
	return box, nil
}

// toolVariables has the variables that say where a toolchain is, each with its parts that programs read.
var toolVariables = [][]string{
	{"GOROOT", ""}, {"GOMODCACHE", ""}, {"GOPATH", "pkg"}, {"RUSTUP_HOME", ""}, {"CARGO_HOME", "registry", "git", "config.toml"},
	{"PYENV_ROOT", ""}, {"ASDF_DATA_DIR", ""}, {"MISE_DATA_DIR", ""}, {"JAVA_HOME", ""}, {"SSL_CERT_FILE", ""}, {"NODE_EXTRA_CA_CERTS", ""},
}

// toolFolders returns where the caller's environment says that programs and their libraries are.
func toolFolders(userHome string) (found []string) {
	add := func(dir string, parts ...string) {
		for _, part := range parts {
			name := filepath.Join(dir, part)
			if _, err := os.Stat(name); err == nil && filepath.IsAbs(dir) && !pathtext.Wide(filepath.Clean(dir), userHome) && !pathtext.Within("/usr", name) && !slices.Contains(found, name) {
				found = append(found, name)
			}
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if add(dir, ""); filepath.Base(dir) == "bin" {
			actual, _ := filepath.EvalSymlinks(dir) // one that is missing has nothing beside it
			add(filepath.Dir(actual), "lib", "lib64", "libexec", "include", "pyvenv.cfg")
		}
	}
	for _, v := range toolVariables {
		add(os.Getenv(v[0]), v[1:]...)
	}
	return found
}

// commonDir returns the folder that holds the history of a linked worktree or a submodule, or "".
func commonDir(root string) string {
	link, err := os.ReadFile(filepath.Join(root, ".git"))
	if err != nil {
		return ""
	}
	dir := pathtext.Absolute(root, strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")))
	if common, err := os.ReadFile(filepath.Join(dir, "commondir")); err == nil {
		dir = pathtext.Absolute(dir, strings.TrimSpace(string(common)))
	}
	if _, err := os.Stat(filepath.Join(dir, "objects", "info")); err != nil {
		return ""
	}
	return dir
}

// Wrap returns a command line with the parts that box names put into it. With keepDir,
// the shell that runs the line ends up in the directory in which a confined line did.
func Wrap(line string, shell protocol.Shell, box *protocol.Sandbox, keepDir bool) (string, error) {
	name, err := Save(box)
	if err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	prefix := shellquote.Command([]string{self, "confined", name, "--"}) + " "
	if len(box.At) == 0 {
		prefix += string(cmp.Or(shell, protocol.Bash)) + " -c "
		if strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+") {
			line = " " + line
		}
		if !keepDir || !regexp.MustCompile(`\b(cd|pushd|popd)\b`).MatchString(line) {
			return prefix + shellquote.Word(line), nil
		}
		inner := prefix + shellquote.Word(`trap 'pwd >&9' EXIT; `+line)
		return `{ _dir=$(` + inner + ` 9>&1 >&8 8>&-); _status=$?; } 8>&1; cd -- "${_dir:-.}"; (exit $_status)`, nil
	}
	if strings.Contains(line, "LD_") && isLinkedToC() { // the loader would run the line's choice of code in the wrapper
		prefix = "LD_PRELOAD= LD_AUDIT= LD_LIBRARY_PATH= " + prefix
	}
	end := len(line)
	for _, at := range slices.Backward(box.At) {
		if at < 0 || at >= end {
			return "", fmt.Errorf("the decision names no command at offset %d", at)
		}
		line, end = line[:at]+prefix+line[at:], at
	}
	return line, nil
}

func isLinkedToC() bool {
	info, ok := debug.ReadBuildInfo()
	return !ok || !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})
}
