package access

import (
	"cmp"

	"github.com/agent-authority/authority/protocol"
)

// Disk lets whoever inspects a call ask about more files. Where the facts are
// silent it answers "nothing there", and the question joins the call's Need.
type Disk struct{ b *builder }

// Facts returns all that the client has said.
func (d Disk) Facts() *protocol.Facts { return d.b.facts }

// CWD returns the call's working directory.
func (d Disk) CWD() string { return d.b.cwd }

// Stat describes an absolute path.
func (d Disk) Stat(name string) protocol.PathFact { return d.b.stat(name) }

// Glob returns the matches of an absolute pattern.
func (d Disk) Glob(pattern string) []string { return d.b.glob(pattern) }

// Unfollowed notes a command whose effect depends on a directory that was left out.
func (d Disk) Unfollowed(command string) { d.b.unfollowed = cmp.Or(d.b.unfollowed, command) }

// Script takes apart a further command line of a shell call, as if run in base.
// It returns nil if that is past a limit, which makes the whole call invalid.
func (d Disk) Script(command, base string) *Call {
	inner := d.b.nested(func() { d.b.parse(command, d.b.env(base)) })
	if d.b.err != nil {
		return nil
	}
	return inner
}
