package protocol

import "time"

// Request is the body of VerbIntent and VerbQuery.
type Request struct {
	Query
	Facts *Facts `json:"facts"`

	// Prompts and Notice save an intent's sender a request each. Prompts is the question
	// of VerbPrompt, which is answered by a Need if prompts are wanted. Notice asks for
	// the session's Notice beside a decision that is made at once.
	Prompts *SessionRequest `json:"prompts,omitempty"`
	Notice  bool            `json:"notice,omitempty"`
}

// Reply is the body of every reply. Exactly one field is set, apart from Notice.
type Reply[T any] struct {
	Result  *T       `json:"result,omitempty"`
	Need    *Need    `json:"need,omitempty"`
	Pending *Pending `json:"pending,omitempty"`
	Error   *Error   `json:"error,omitempty"`
	// Notice may come with Result, if the Request asked for it.
	Notice *Notice `json:"notice,omitempty"`
}

// Done is the result of a request that has nothing to tell but its success.
type Done struct{}

// Pending says that an intent has become an open ask. Its decision follows on
// the same reply subject. Until then the asker keeps that subscription and
// repeats the request every RepeatEvery, or the ask is cancelled.
type Pending struct {
	// TimeoutMS is the time left, so that the two clocks need not agree.
	TimeoutMS int64 `json:"timeout_ms"`
	// Again asks for the request at once, with its facts read afresh: the ask
	// may be about to be allowed.
	Again bool `json:"again,omitempty"`
	// WaitsFor is that of the OpenAsk.
	WaitsFor []Principal `json:"waits_for,omitempty"`
}

// RepeatEvery is how often an asker repeats its request, and a terminal its
// Attach.
const RepeatEvery = 3 * time.Second

// ConfirmHeader, on an operator's request, has the authority ask whether the sender
// still waits, and do nothing unless it hears so within ConfirmWithin. The question
// comes on the reply subject, as the one message there with a reply subject of its
// own. Any reply to it is a yes.
const (
	ConfirmHeader = "Authority-Confirm"
	ConfirmWithin = 3 * time.Second
)

// Cancel is the body of VerbCancel, by which an asker withdraws its open ask.
type Cancel struct {
	ID IntentID `json:"id"`
}

// ErrorCode says what kind of Error a request met.
type ErrorCode string

// The error codes. Only CodeUnavailable is worth a retry.
const (
	CodeInvalid     ErrorCode = "invalid"     // malformed, or past a limit
	CodeRefused     ErrorCode = "refused"     // not this principal's to do
	CodeNotFound    ErrorCode = "not_found"   // nothing has that name
	CodeConflict    ErrorCode = "conflict"    // it was done, or settled, already
	CodeUnavailable ErrorCode = "unavailable" // no authority, or one that cannot store
)

// Error is a request's failure.
type Error struct {
	Code    ErrorCode `json:"code"`
	Message string    `json:"message"`
}

func (e *Error) Error() string { return e.Message }
