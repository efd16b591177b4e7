package policyfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/facts"
	"github.com/agent-authority/authority/internal/home"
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
	if err := place(schema, config.PolicySchema, os.Rename); err != nil {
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
	move := os.Link // fails if path is taken
	if overwrite && present(path) {
		backup, err := backUp(path, text)
		if err != nil {
			return fmt.Errorf("keeping a copy of %s: %w", path, err)
		}
		if move = os.Rename; backup != "" {
			w.Backups = append(w.Backups, backup)
		}
	}
	err := place(path, text, move)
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

func place(path, text string, move func(from, to string) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	defer os.Remove(temp.Name())
	_, err = temp.WriteString(text)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = move(temp.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
