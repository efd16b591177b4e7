package events

import (
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// PolicyLoaded says that policy text, or a setting that affects decisions, is
// new. With Settings it replaces the authority's own files, all together.
// Without, Files are project files from one of Owner's machines.
type PolicyLoaded struct {
	// Digest names this version of the authority's own files and settings.
	Digest   protocol.Digest `json:"digest,omitempty" redact:"-"`
	Files    []PolicyFile    `json:"files"`
	Settings *Settings       `json:"settings,omitempty"`
	Machine  string          `json:"machine,omitempty"`
	// Limits comes with Settings: those of the managed file among Files. They cut
	// short the windows and grants that exist.
	Limits ruleset.Limits `json:"limits,omitzero"`
	// Judge comes with Settings: the version of the judge from here on. It is no
	// part of Digest, and the first release wrote none.
	Judge string `json:"judge,omitempty" redact:"-"`
}

// PolicyFile is one policy file's text.
type PolicyFile struct {
	Scope protocol.Origin `json:"scope"`
	Agent string          `json:"agent,omitempty"`
	Path  string          `json:"path"`
	// Digest is keyed, since the text may hold a secret.
	Digest protocol.Digest `json:"digest" redact:"-"`
	Text   string          `json:"text"`
	// Sealed is the real text, encrypted, if Text had a secret masked: a deny
	// rule must go on matching after a restart.
	Sealed string `json:"sealed,omitempty" redact:"-"`
	// Problem says why the file is unreadable or invalid. Text is then empty,
	// unless some deny could be read in it.
	Problem string `json:"problem,omitempty"`
	// Gone says that the problem is that a project's file is missing or empty.
	Gone bool `json:"gone,omitempty"`
	// Reading is the ruleset.Reading by which a project's Text was taken from its file.
	Reading int `json:"reading,omitempty"`
}

// Outlasts reports whether f stays in force when its file has come to hold next.
// An invalid text replaces no valid one, and an unreadable one no denies.
func (f *PolicyFile) Outlasts(next *PolicyFile) bool {
	return f.Text != "" && next.Problem != "" && (f.Problem == "" || next.Text == "")
}

// Settings are the settings that affect decisions.
type Settings struct {
	Guard ruleset.GuardSettings `json:"guard"`
	// SealedGuard is to Guard what PolicyFile.Sealed is to its Text.
	SealedGuard string `json:"sealed_guard,omitempty" redact:"-"`
	// MaxStrikes guard denials end a yolo window; 0 is never.
	MaxStrikes int `json:"max_strikes"`
	// WaitUnattended keeps every ask open though nobody is attached.
	WaitUnattended bool  `json:"wait_unattended,omitempty"`
	AskTimeoutMS   int64 `json:"ask_timeout_ms"`
	LinkTimeoutMS  int64 `json:"link_timeout_ms"`
}

// PolicyTrusted lets exactly these files of one of Owner's projects loosen the
// policy. It replaces any earlier trust; with no files it only ends that.
type PolicyTrusted struct {
	Project string        `json:"project"`
	Files   []TrustedFile `json:"files"`
}

// TrustedFile names the text of one project file by its PolicyFile.Digest.
type TrustedFile struct {
	Scope  protocol.Origin `json:"scope"`
	Agent  string          `json:"agent,omitempty"`
	Digest protocol.Digest `json:"digest" redact:"-"`
}
