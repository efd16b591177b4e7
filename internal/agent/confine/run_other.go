//go:build !linux

package confine

import (
	"io"

	"github.com/agent-authority/authority/protocol"
)

var errNotLinux = &Problem{"the sandbox needs Linux", "run the agent in a Linux virtual machine"}

// Try says why no sandbox starts here.
func Try() error { return errNotLinux }

// Inside returns "": there is no sandbox to be in.
func Inside() string { return "" }

// Run runs nothing.
func Run(string, protocol.Sandbox, []string, io.Writer) (int, error) { return 0, errNotLinux }

// Tidy has nothing to do.
func Tidy(io.Reader) error { return errNotLinux }
