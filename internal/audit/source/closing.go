package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-authority/authority/internal/events"
)

// The causes of the checkpoint in a Closing, which is never an event.
const (
	AtEnd     events.CheckpointCause = "end"
	AtPartial events.CheckpointCause = "partial"
)

const closingStart = `{"type":"export.end",`

var (
	errCutShort   = errors.New("the file ends before its closing line, so it was cut short or is not from `authority audit export`")
	errBadClosing = errors.New("the export's closing line was changed")
	errAfterEnd   = errors.New("the file goes on after the export's closing line")
)

// Closing is the last line of an export. No log holds such a line, so a file
// that is cut anywhere lacks it, even one cut at an earlier export's checkpoint.
type Closing struct {
	Events events.Seq  `json:"events"`
	Hash   events.Hash `json:"hash"`
	// Partial says that the store was damaged after these events.
	Partial bool `json:"partial,omitempty"`
	// Checkpoint signs the last event. Only an export from a stopped authority's
	// store needs one: a running authority ends its log with a checkpoint.
	Checkpoint *events.Checkpoint `json:"checkpoint,omitempty"`
}

// Line returns c's one encoding, without a newline.
func (c Closing) Line() []byte {
	members, _ := json.Marshal(c) // strings and numbers always encode
	return append([]byte(closingStart), members[1:]...)
}

func isClosing(line []byte) bool { return bytes.HasPrefix(line, []byte(closingStart)) }

// readClosing reads line as the end of a log whose last event is head.
func readClosing(line []byte, head events.Head) (*Closing, error) {
	var c Closing
	switch {
	case json.Unmarshal(line, &c) != nil || !bytes.Equal(c.Line(), line):
		return nil, errBadClosing
	case c.Events > head.Seq:
		return nil, fmt.Errorf("it is missing: the export's closing line counts %d events", c.Events)
	case c.Events != head.Seq || c.Hash != head.Hash:
		return nil, errors.New("the export's closing line names another last event: one of them was changed")
	case c.Checkpoint == nil:
		return &c, nil
	// No hash covers this line, so its hexadecimal has one spelling.
	case c.Partial != (c.Checkpoint.Cause == AtPartial), strings.ContainsAny(string(c.Checkpoint.Key)+c.Checkpoint.Signature, "ABCDEF"):
		return nil, errBadClosing
	}
	return &c, c.Checkpoint.Check(head)
}
