// Package home knows where an authority keeps its files.
package home

import (
	"fmt"
	"os"
	"path/filepath"
)

// Dir is the absolute path of an authority's home.
type Dir string

// Find returns $AUTHORITY_HOME, by default ~/.authority. It need not exist.
func Find() (Dir, error) {
	dir := os.Getenv("AUTHORITY_HOME")
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("finding the authority's home: %w; set AUTHORITY_HOME", err)
		}
		dir = filepath.Join(user, ".authority")
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("finding the authority's home: %w", err)
	}
	return Dir(abs), nil
}

// Make creates the home, private to its owner, if it is not there.
func (d Dir) Make() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("making the authority's home: %w", err)
	}
	if err := os.Chmod(string(d), 0o700); err != nil {
		return fmt.Errorf("making the authority's home private: %w", err)
	}
	return nil
}

// Path returns the path of a file in the home.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Policy is the global policy file.
func (d Dir) Policy() string { return d.Path("policy.json") }

// Managed is the policy file that only tightens.
func (d Dir) Managed() string { return d.Path("managed.json") }

// Agents is the folder of agents' own policy files.
func (d Dir) Agents() string { return d.Path("agents") }

// Settings is the settings file.
func (d Dir) Settings() string { return d.Path("authority.yaml") }

// Store is JetStream's folder.
func (d Dir) Store() string { return d.Path("store") }

// Socket is the bus's Unix socket.
func (d Dir) Socket() string { return d.Path("authority.sock") }

// Keys is the folder of the authority's own keys and the local credentials.
func (d Dir) Keys() string { return d.Path("keys") }

// Team is the folder of the keys with which this machine has joined a team.
func (d Dir) Team() string { return d.Path("keys", "team") }

// Joined reports whether this machine uses a team's authority, and so none of its own.
func (d Dir) Joined() bool {
	_, err := os.Lstat(d.Team())
	return err == nil
}

// Head is the file in which the journal notes the log's last event.
func (d Dir) Head() string { return d.Path("log.head") }

// Lock is the file that the process using the store holds locked.
func (d Dir) Lock() string { return d.Path("store.lock") }

// Checkpoints is the folder of the saved copies of projects.
func (d Dir) Checkpoints() string { return d.Path("checkpoints") }
