package journal

import (
	"errors"
	"fmt"

	"github.com/agent-authority/authority/internal/events"
)

var (
	errMissing  = errors.New("it is missing from the store")
	errReplaced = errors.New("it is not the event that was stored there: the store was replaced")
	errNoStream = errors.New("the store is gone, or JetStream cannot read its description")
	errNoIndex  = errors.New("the index of the sealed events is missing from the store")
)

// isLoss reports whether err says that the store has lost or changed something, and
// does not yet say where.
func isLoss(err error) bool {
	_, placed := errors.AsType[*DamageError](err)
	return !placed && (errors.Is(err, errMissing) || errors.Is(err, errNoIndex) || errors.Is(err, errBadSegment) || errors.Is(err, errBadCommit))
}

// DamageError says that the log is not whole. The events before First are.
type DamageError struct {
	// First is the first event that is missing or bad.
	First events.Seq
	// Known is the last event known to have been stored, or 0.
	Known events.Seq
	Cause error
	// Replica says that the log is one of a cluster's copies.
	Replica bool
}

func (e *DamageError) Error() string {
	place := fmt.Sprintf("event %d", e.First)
	if e.Known >= e.First {
		place += fmt.Sprintf(" (of at least %d)", e.Known)
	}
	if e.Replica {
		return fmt.Sprintf("this node's copy of the log is damaged at %s: %v. Nothing was deleted. If the other two nodes serve, "+
			"move the folder store out of this home and start the node again: it copies the log from them. "+
			"If not, see \"Replace a node\" in docs/cluster.md", place, e.Cause)
	}
	return fmt.Sprintf("the log is damaged at %s: %v. Nothing was deleted. Put the home back from a backup, "+
		"or save what is whole with `authority audit export -o FILE` and load it with `authority restore --move-aside FILE`", place, e.Cause)
}

func (e *DamageError) Unwrap() error { return e.Cause }
