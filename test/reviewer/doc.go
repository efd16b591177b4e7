// Package reviewer tests the links that the service runs, what links are told, and
// authority-reviewer against mock servers of both APIs.
package reviewer
