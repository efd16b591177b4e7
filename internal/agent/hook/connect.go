package hook

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
)

// Connect connects, and first starts a local authority if none runs.
func Connect(ctx context.Context) (*client.Client, error) { return connect(ctx, true) }

// connect connects, and with mayStart first starts a local authority if none
// runs. Whether that is wanted is a setting, and reading settings takes more
// than agent-shim may load on every call, so `authority host start` decides.
func connect(ctx context.Context, mayStart bool, opts ...client.Option) (*client.Client, error) {
	c, err := client.ConnectContext(ctx, opts...)
	if err == nil || !mayStart || ctx.Err() != nil || os.Getenv(creds.EnvCreds) != "" {
		return c, err
	}
	if dir, homeErr := home.Find(); homeErr != nil || dir.Stopped() || dir.Joined() {
		return nil, err
	}
	program, found := FindAuthority()
	if !found {
		return nil, err
	}
	if _, failure := exec.CommandContext(ctx, program, "host", "start").Output(); failure != nil {
		if exit, ok := errors.AsType[*exec.ExitError](failure); ok && len(exit.Stderr) > 0 {
			failure = errors.New(strings.TrimPrefix(strings.TrimSpace(string(exit.Stderr)), "error: "))
		}
		return nil, fmt.Errorf("%w Starting it from the hook failed: %w", err, failure)
	}
	return client.ConnectContext(ctx, opts...)
}

// FindAuthority returns the authority program that lies beside the running one,
// or else on PATH.
func FindAuthority() (path string, found bool) {
	places := []string{"authority"}
	if self, err := os.Executable(); err == nil {
		places = []string{filepath.Join(filepath.Dir(self), "authority"), "authority"}
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil {
			return path, true
		}
	}
	return "", false
}
