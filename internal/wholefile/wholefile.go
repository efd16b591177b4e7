// Package wholefile replaces a user's file in one step, so that a failure or a
// crash leaves the old one.
package wholefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agent-authority/authority/internal/home"
)

// Write puts what fill writes at path, unless fill fails. A link at path is
// followed and a file keeps its mode; a new one is private. A device or a pipe,
// which cannot be replaced, is written to.
func Write(path string, fill func(io.Writer) error) error {
	mode := fs.FileMode(0o600)
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return writeInPlace(path, fill)
	default:
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, errors.Unwrap(err)) // without the temporary name
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	if err := fill(temp); err != nil {
		return err
	}
	_ = temp.Chmod(mode) // some file systems have no modes
	if err = errors.Join(temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return home.SyncFolder(filepath.Dir(path))
}

func writeInPlace(path string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(f), f.Close())
}
