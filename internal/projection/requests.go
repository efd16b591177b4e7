package projection

import (
	"slices"

	"github.com/agent-authority/authority/internal/events"
)

const (
	// maxDoneRequests is far more than operators do while one request is on its way.
	maxDoneRequests = 4096
	// RequestIDLength is that of the part of a ULID that is not its time.
	RequestIDLength = 16
)

// RequestID names one request of an operator's, however often it is sent. The id of
// the request's last event ends with it. The empty RequestID names none.
type RequestID string

// DoneRequests are the latest changes of rights, oldest first. A node that was paused
// delivers the requests that it held, long after they were sent again and
// answered; carried out twice, one would bring back a grant or a window that has
// been ended since.
type DoneRequests []RequestID

// Has reports whether requestID was done.
func (ds DoneRequests) Has(requestID RequestID) bool {
	return requestID != "" && slices.Contains(ds, requestID)
}

func (ds DoneRequests) with(e *events.Event) DoneRequests {
	switch data := e.Data.(type) {
	case events.GrantRevoked, events.YoloArmed, events.PolicyTrusted, events.LogErased:
	case events.GrantAdded:
		if e.Intent != "" {
			return ds // an answer's, which its call's id keeps from being repeated
		}
	case events.PolicyLoaded:
		if data.Settings == nil {
			return ds // a project's, which any agent can cause
		}
	default:
		return ds
	}
	return appendBounded(ds, RequestID(e.ID[max(len(e.ID)-RequestIDLength, 0):]), maxDoneRequests)
}
