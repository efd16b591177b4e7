// Package team tests a team over TLS, each member on a machine of their own. The
// story in story_test.go is that of docs/team.md.
package team
