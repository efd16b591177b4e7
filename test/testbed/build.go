package testbed

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// spareHome keeps a client in the test's own process from saving checkpoints in the user's home.
var spareHome = sync.OnceFunc(func() {
	cache, _ := os.UserCacheDir() // without one, build says so
	_ = os.Setenv("AUTHORITY_HOME", filepath.Join(cache, "authority-test", "home"))
})

// Bin returns the folder of the two programs, built from this checkout.
func Bin(t testing.TB) string {
	t.Helper()
	dir, err := built()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// BuildReviewer adds authority-reviewer to Bin. Its SDKs take minutes to compile, so
// only the tests that run it wait for them.
func BuildReviewer(t testing.TB) {
	t.Helper()
	if _, err := builtReviewer(); err != nil {
		t.Fatal(err)
	}
}

var (
	built         = sync.OnceValues(func() (string, error) { return build("./cmd/authority", "./cmd/agent-shim") })
	builtReviewer = sync.OnceValues(func() (string, error) { return build("./cmd/authority-reviewer") })
)

// build builds into a folder of the user's cache that is this checkout's own, where
// the tests of every package find the programs already linked.
func build(programs ...string) (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "authority-test", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "."+filepath.Base(programs[0])+".lock"))
	if _, err := lock.TryLockContext(context.Background(), 50*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()

	return dir, errors.Join(buildIfStale(root, dir, programs), noteSources(root))
}

// buildIfStale leaves current programs alone. `go build` would touch them, and a
// service that another package's test is running would then seem an older build.
func buildIfStale(root, dir string, programs []string) error {
	goTool := func(args ...string) ([]byte, error) {
		cmd := exec.Command("go", append(args, programs...)...)
		cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0", "GOBIN="+dir)
		return cmd.CombinedOutput()
	}
	if stale, err := goTool("list", "-buildvcs=false", "-f", "{{if .Stale}}{{.ImportPath}}{{end}}"); err == nil && len(stale) == 0 {
		return nil
	}
	if out, err := goTool("build", "-buildvcs=false", "-o", dir+"/"); err != nil {
		return fmt.Errorf("building the programs: %w\n%s", err, out)
	}
	return nil
}

// noteSources looks at every source file, so that `go test` does not reuse a
// result after a change to the programs.
func noteSources(root string) error {
	for _, top := range []string{"client", "cmd", "config", "internal", "protocol"} {
		err := filepath.WalkDir(filepath.Join(root, top), func(path string, _ fs.DirEntry, err error) error {
			if err == nil {
				_, err = os.Lstat(path)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
