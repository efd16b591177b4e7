// Package erase finds what an erasure is to name, and follows it to its end.
package erase

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/audit/story"
	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// Plan is an erasure, and how many calls in the log it covers.
type Plan struct {
	events.LogErased
	Count int
	// Call is set if one call was named.
	Call *story.Story
}

// scan also gives each the calls that the log's start still tells of.
func scan(ctx context.Context, log *source.Log, each func(*events.Event)) error {
	_, err := log.Scan(ctx, func(e *events.Event) error {
		for _, begun := range logview.Begun(e) {
			each(&begun)
		}
		each(e)
		return nil
	})
	return err
}

// OfCall plans for the call whose id starts or ends with typed.
func OfCall(ctx context.Context, log *source.Log, typed string) (Plan, error) {
	finder := story.NewFinder(typed)
	if err := scan(ctx, log, finder.Add); err != nil {
		return Plan{}, err
	}
	s, err := finder.Story()
	if err != nil {
		return Plan{}, err
	}
	return Plan{LogErased: events.LogErased{Calls: []protocol.IntentID{s.ID}}, Count: 1, Call: s}, nil
}

// OfSessions plans for the calls of a session and its descendants, of a principal or,
// with both, of that principal's among those sessions.
func OfSessions(ctx context.Context, log *source.Log, session protocol.SessionID, owner protocol.Principal) (Plan, error) {
	var p Plan
	filter, open, named := logview.Filter{Session: session}, map[protocol.IntentID]bool{}, map[events.SessionRef]bool{}
	if session == "" {
		p.Owners = []protocol.Principal{owner}
	}
	err := scan(ctx, log, func(e *events.Event) {
		chosen := filter.Match(e) && (owner == "" || e.Owner == owner)
		switch {
		case e.Type == events.TypeIntentReceived && chosen && !open[e.Intent]:
			open[e.Intent], p.Count = true, p.Count+1
			if session != "" && !named[e.Ref()] {
				named[e.Ref()], p.Sessions = true, append(p.Sessions, e.Ref())
			}
		case e.Type == events.TypeGrantAdded && open[e.Intent] && !p.Covers(e.Subject):
			p.Calls = append(p.Calls, e.Intent) // an answer's grant may be on a project, or a session above, even another principal's
		case e.Type == events.TypeDecisionMade:
			delete(open, e.Intent)
		}
	})
	p.Calls = slices.AppendSeq(p.Calls, maps.Keys(open)) // each may be answered with a grant before the erasure comes
	if err == nil && p.Count == 0 {
		err = fail.NotFound("the log has no call of that session or principal; `authority log` lists them")
	}
	return p, err
}

// patience is how long an erasure may fail before Await gives up on it.
const patience = 30 * time.Second

// Await returns once the erasure that was logged as the event seq has left no trace
// on any node that runs, with the numbers of those that do not.
func Await(ctx context.Context, c *admin.Client, seq events.Seq) (absent []int, err error) {
	for fine := time.Now(); ; {
		status, err := c.Status(ctx)
		if err != nil {
			return nil, err
		}
		absent, done := []int(nil), status.ErasedThrough >= seq
		for _, node := range status.Nodes {
			if done = done && (!node.Up || node.ErasedThrough >= seq); !node.Up {
				absent = append(absent, node.Node)
			}
		}
		switch {
		case done:
			return absent, nil
		case status.LogFault == "":
			fine = time.Now()
		case time.Since(fine) > patience:
			return nil, errors.New(status.LogFault)
		}
		if !wait.For(ctx, 100*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}
