package mcp

import "syscall"

// endsWithParent has the server killed if the thread that started it is.
func endsWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
