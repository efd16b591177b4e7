package home

import (
	"crypto/rand"
	"errors"
	"os"
)

// Replace is WriteNew for a file that may exist. A reader sees the old text or
// the new, whole.
func Replace(path string, data []byte) error {
	draft := path + "." + rand.Text()
	if err := WriteNew(draft, data); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return nil
}
