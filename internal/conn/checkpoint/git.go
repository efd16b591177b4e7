package checkpoint

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/agent-authority/authority/internal/base/pathtext"
)

// gitConfig keeps the store private, and has git copy rather than search for deltas.
const gitConfig = `[core]
	repositoryFormatVersion = 0
	bare = true
	sharedRepository = 0600
	compression = 1
[pack]
	window = 0
[repack]
	writeBitmaps = false
	updateServerInfo = false
[gc]
	packRefs = false
	writeCommitGraph = false
`

// findGit returns git, and a PATH for it, from folders that the project cannot fill.
func (s *Store) findGit() (program, search string, err error) {
	folders := filepath.SplitList(os.Getenv("PATH"))
	for _, folder := range folders {
		if !filepath.IsAbs(folder) {
			continue
		}
		program, err := exec.LookPath(filepath.Join(folder, "git"))
		if err == nil && !pathtext.Within(s.Root, Resolved(folder)) && !pathtext.Within(s.Root, Resolved(program)) {
			return program, folder + ":/usr/bin:/bin", nil
		}
	}
	return "", "", errors.New("checkpoints need the git program, and it is not on the PATH outside the project")
}

// git prepares a command in the store, with nothing of the caller's environment.
// It shares the lock, which so outlasts a caller that is killed.
func (s *Store) git(ctx context.Context, args ...string) *exec.Cmd {
	program, search, err := s.findGit()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Err, cmd.Dir, cmd.WaitDelay = err, s.folder, time.Second
	cmd.Env = []string{
		"PATH=" + search, "HOME=" + s.folder, "GIT_DIR=" + s.path("git"), "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=", "GIT_NO_REPLACE_OBJECTS=1",
	}
	if s.lock != nil {
		cmd.ExtraFiles = []*os.File{s.lock}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() != nil {
		err = fmt.Errorf("git was stopped: %w", ctx.Err())
	} else if ok {
		first, _, _ := bytes.Cut(failed.Stderr, []byte("\n"))
		err = fmt.Errorf("git: %s (%w)", first, err)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// AskProject runs git in the project's own repository. It is for plumbing that reads
// only refs and commits, which no setting can make run a program.
func (s *Store) AskProject(ctx context.Context, args ...string) (string, error) {
	return output(ctx, s.git(ctx, append([]string{"--git-dir=" + gitDirOf(s.Root)}, args...)...))
}

// treeName is the name of a path's blob in a stored tree: the path, a comma, its
// kind and its mode. A folder has such a blob too, beside its tree. So git keeps
// every mode and empty folder, and meets no name that it refuses or acts on.
func (f File) treeName() string {
	var name []byte
	for i, c := range []byte(f.Path) {
		plain := c == '/' || c == '-' || c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
		if plain || c == '.' && i > 0 && f.Path[i-1] != '/' {
			name = append(name, c)
		} else {
			name = fmt.Appendf(name, "%%%02X", c)
		}
	}
	return fmt.Sprintf("%s,%c%o", name, f.Kind, f.Mode)
}

// Files lists a checkpoint by path.
func (s *Store) Files(ctx context.Context, id string) (map[string]File, error) {
	listing, err := output(ctx, s.git(ctx, "ls-tree", "-r", id))
	if err != nil {
		return nil, fmt.Errorf("reading checkpoint %.12s: %w", id, err)
	}
	files := map[string]File{}
	for line := range strings.Lines(listing) {
		object, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		name, facts, _ := strings.Cut(name, ",")
		name, err := url.PathUnescape(name)
		mode, badMode := strconv.ParseUint(facts[min(1, len(facts)):], 8, 12)
		if err != nil || badMode != nil || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("checkpoint %.12s is damaged at %q", id, line)
		}
		files[name] = File{Path: name, Kind: Kind(facts[0]), Mode: uint32(mode), Blob: strings.TrimPrefix(object, "100644 blob ")}
	}
	return files, nil
}

// Read hands over the bytes of each file, or the target of each link, in order.
func (s *Store) Read(ctx context.Context, files []File, each func(File, []byte) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var blobs strings.Builder
	for _, f := range files {
		blobs.WriteString(f.Blob + "\n")
	}
	cmd := s.git(ctx, "cat-file", "--batch=%(objectsize)")
	cmd.Stdin = strings.NewReader(blobs.String())
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("reading a checkpoint: %w", err)
	}
	defer func() { cancel(); _ = cmd.Wait() }() // a failure of git's shows as a short answer
	answers := bufio.NewReader(pipe)
	for _, f := range files {
		line, _ := answers.ReadString('\n')
		size, err := strconv.ParseUint(strings.TrimSpace(line), 10, 31)
		var data []byte
		if err == nil {
			data = make([]byte, size+1)
			_, err = io.ReadFull(answers, data)
		}
		if err != nil {
			return errors.Join(fmt.Errorf("the saved copy of %s cannot be read", f.Path), ctx.Err())
		}
		if err := each(f, data[:size]); err != nil {
			return err
		}
	}
	return nil
}
