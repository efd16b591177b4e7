package policyfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/facts"
	"github.com/agent-authority/authority/internal/home"
	"github.com/agent-authority/authority/internal/wholefile"
)

// ErrExists says that a global policy is already in force, ours or pi's.
var ErrExists = errors.New("there is a policy already")

// Written says what Init did.
type Written struct {
	Files []string `json:"files"`
	// Kept is a managed file that was there before, and is unchanged.
	Kept []string `json:"kept,omitempty"`
	// Backups are the new names of the files that were replaced.
	Backups []string `json:"backups,omitempty"`
}

// Init writes a preset as the global and managed policy, with the schema for
// editors. Without overwrite it returns [ErrExists] if there is a global
// policy; with it, a file that is replaced is kept under another name.
func Init(dir home.Dir, preset string, overwrite bool) (Written, error) {
	var done Written
	texts, err := config.Preset(preset)
	if err != nil {
		return done, err
	}
	global := Locate(dir).Global
	if at := slices.IndexFunc(global, present); at >= 0 && !overwrite {
		return done, fmt.Errorf("%w: %s", ErrExists, global[at])
	}
	if err := dir.Make(); err != nil {
		return done, err
	}
	schema := dir.Path(config.PolicySchemaName)
	if err := wholefile.Replace(schema, []byte(config.PolicySchema)); err != nil {
		return done, err
	}
	// The policy goes last: after a crash before it, the next start begins anew
	// and does not run the preset without its managed rules.
	if present(dir.Managed()) && !overwrite {
		done.Kept = []string{dir.Managed()}
	} else if err := done.Write(dir.Managed(), texts.Managed, overwrite); err != nil {
		return done, err
	}
	if err := done.Write(dir.Policy(), texts.Policy, overwrite); err != nil {
		return done, err
	}
	done.Files = append(done.Files, schema)
	return done, nil
}

// Write puts text at path in one step, so that a running service never reads
// half of it. A file that is there is [ErrExists], or with overwrite gets a backup.
func (w *Written) Write(path, text string, overwrite bool) error {
	put := wholefile.Create
	if overwrite && present(path) {
		backup, err := backUp(path, text)
		if err != nil {
			return fmt.Errorf("keeping a copy of %s: %w", path, err)
		}
		if put = wholefile.Replace; backup != "" {
			w.Backups = append(w.Backups, backup)
		}
	}
	err := put(path, []byte(text))
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: %s", ErrExists, path)
	}
	if err == nil {
		w.Files = append(w.Files, path)
	}
	return err
}

// backUp gives path a second name, unless it holds text already.
func backUp(path, text string) (string, error) {
	if old, err := facts.ReadPolicy(path); err == nil && string(old) == text {
		return "", nil
	}
	for n := 1; ; n++ {
		backup := fmt.Sprintf("%s.%d.bak", path, n)
		if err := os.Link(path, backup); !errors.Is(err, fs.ErrExist) {
			return backup, err
		}
	}
}
