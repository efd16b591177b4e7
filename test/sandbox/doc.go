// Package sandbox tests confined commands in the real sandbox, as a user without root.
// The tests need Linux, bubblewrap, git and the system's python3.
package sandbox
