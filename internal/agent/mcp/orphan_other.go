//go:build !linux

package mcp

import "syscall"

// endsWithParent can ask for nothing here: the server sees its input end.
func endsWithParent() *syscall.SysProcAttr { return nil }
