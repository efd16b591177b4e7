package protocol

// HostRun is the host of the session that `authority run` opens around a program.
const HostRun = "run"

// ReportKind says what a host tells of a session.
type ReportKind string

// The kinds of report.
const (
	ReportOpened ReportKind = "opened"
	ReportIdle   ReportKind = "idle"
	ReportClosed ReportKind = "closed"
	// ReportRan says that the call named by Call ran. It is stored only if that
	// call was left to the host's own prompt.
	ReportRan ReportKind = "ran"
)

// Report is the body of VerbReport. Of the Intent it uses the fields that
// describe a session, and Call; with ReportOpened, Wait makes every ask in the
// session and its descendants wait for a person.
type Report struct {
	Kind ReportKind `json:"kind"`
	Intent
	Facts *Facts `json:"facts,omitempty"`
	// ExitStatus, with ReportClosed, is that of the session's program.
	ExitStatus *int `json:"exit_status,omitempty"`
}

// SessionRequest is the body of VerbNotice and VerbDisarm.
type SessionRequest struct {
	Session SessionID `json:"session"`
	// Parent stands in for the parent of a session not yet seen.
	Parent SessionID `json:"parent,omitempty"`
}

// Notice is the result of VerbNotice: what to tell the model while a yolo
// window covers its session. Text has the same bytes for the whole window, so
// that prompt caches hold, and is empty when no window does.
type Notice struct {
	Text string `json:"text"`
}
