package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteNew makes a file that only its owner can read. After a crash the file is
// whole or absent. If path exists it is left alone, and the error wraps
// fs.ErrExist.
func WriteNew(path string, data []byte) error {
	err := writeNew(path, data)
	if err == nil {
		return nil
	}
	// The name of the temporary file would only puzzle the reader.
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: "writing", Path: path, Err: err}
}

func writeNew(path string, data []byte) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	if _, err := temp.Write(data); err != nil {
		return err
	}
	if err := temp.Sync(); err != nil {
		return err
	}
	if err := place(temp.Name(), path); err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(path))
}

// place gives temp the name path. A link, unlike a rename, replaces nothing.
func place(temp, path string) error {
	err := os.Link(temp, path)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Some file systems, such as a USB stick's, have no links.
	claim, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	claim.Close()
	return os.Rename(temp, path)
}

// SyncFolder makes the names in a folder outlast a power cut.
func SyncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
