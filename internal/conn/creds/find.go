package creds

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/protocol"
)

// The environment variables that name a credentials file, or hold its contents.
const (
	EnvCreds         = "AUTHORITY_CREDS"
	EnvOperatorCreds = "AUTHORITY_OPERATOR_CREDS"
)

// LocalPath is where a home keeps the credentials of a local principal.
func LocalPath(dir home.Dir, name protocol.Principal) string {
	return filepath.Join(dir.Keys(), string(name)+".creds")
}

// Local returns the credentials of protocol.LocalAgent or LocalOperator. The
// address is that of dir's socket whatever the file says, so a moved or copied
// home reaches its own authority. Before the first start the error wraps
// fs.ErrNotExist.
func Local(dir home.Dir, name protocol.Principal) (File, error) {
	f, err := readFile(LocalPath(dir, name))
	if err != nil {
		return File{}, err
	}
	f.Addresses = []string{SchemeUnix + dir.Socket()}
	return f, nil
}

// ForAgent returns the credentials that agent-shim uses: the file named by
// AUTHORITY_CREDS, or else the agent's of a joined machine, or else the local agent's.
func ForAgent() (File, error) { return find(protocol.RoleAgent, protocol.LocalAgent, EnvCreds) }

// ForOperator returns the credentials that the authority command uses: the file
// named by AUTHORITY_OPERATOR_CREDS, or by AUTHORITY_CREDS, or else the operator's of a
// joined machine, or else the local operator's.
func ForOperator() (File, error) {
	return find(protocol.RoleOperator, protocol.LocalOperator, EnvOperatorCreds, EnvCreds)
}

// find never falls back from a file that was named: the local key may hold
// rights that its user meant to give up.
func find(role protocol.Role, local protocol.Principal, variables ...string) (File, error) {
	for _, variable := range variables {
		if source := os.Getenv(variable); source != "" {
			f, err := Read(source)
			if err != nil {
				return File{}, &NamedError{Source: variable, Cause: err}
			}
			return f, nil
		}
	}
	dir, err := home.Find()
	if err != nil {
		return File{}, err
	}
	if dir.Joined() {
		return Team(dir, role)
	}
	return Local(dir, local)
}

// Named reports whether a variable names the credentials that ForOperator returns.
func Named() bool { return os.Getenv(EnvOperatorCreds) != "" || os.Getenv(EnvCreds) != "" }

// TeamPath is where a folder such as home.Dir.Team keeps a person's key of one role.
func TeamPath(folder string, role protocol.Role) string {
	return filepath.Join(folder, string(role)+".creds")
}

// Team returns the agent's or the operator's credentials of a joined machine.
func Team(dir home.Dir, role protocol.Role) (File, error) {
	f, err := readFile(TeamPath(dir.Team(), role))
	if err != nil {
		return File{}, &NamedError{"this machine has joined a team, and its key is damaged (run `authority leave`, and ask a lead for a new invitation)", err}
	}
	f.Joined = true
	return f, nil
}

// NamedError says that the credentials of a variable, or of a team, are unusable.
// It does not unwrap, so that fs.ErrNotExist from ForAgent and ForOperator
// always means a local authority that has never started.
type NamedError struct {
	Source string
	Cause  error
}

func (e *NamedError) Error() string { return fmt.Sprintf("%s: %v", e.Source, e.Cause) }
