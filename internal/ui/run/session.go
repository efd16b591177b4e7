// Package run is what `authority run` is made of: a session, and a process that runs under it.
package run

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/client"
	"github.com/agent-authority/authority/internal/audit/summary"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// closeWaitLimit outlasts a restart of the authority.
const closeWaitLimit = 15 * time.Second

// Session is a job's session. It belongs to the agent's principal, because only
// that one's sessions may name it as their parent.
type Session struct {
	ID protocol.SessionID
	// Name is what an operator calls it.
	Name protocol.SessionID

	// ExitStatus is reported with the session's end, if it is set by then.
	ExitStatus *int

	ref      events.SessionRef
	agent    *client.Client
	operator *admin.Client
	// operatorFault says why there is no operator. A job needs one only to be
	// armed and summed up.
	operatorFault error
	after         events.Seq
}

// Open opens a session in the working directory, under $AUTHORITY_PARENT_SESSION
// if that is set. Asks in its tree wait for a person.
func Open(ctx context.Context) (*Session, error) {
	agent, err := client.ConnectContext(ctx)
	if err != nil {
		return nil, err
	}
	// The last letters of a ULID are its random ones.
	s := &Session{ID: protocol.SessionID("run-" + strings.ToLower(ulid.Make().String()[14:])), agent: agent}
	if err := s.open(ctx); err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

func (s *Session) open(ctx context.Context) error {
	key, err := creds.ForAgent()
	if err != nil {
		return err
	}
	if key.Role != protocol.RoleAgent {
		return fmt.Errorf("%s must name an agent's credentials, and %q has the role %s\nhint: an operator's go in %s",
			creds.EnvCreds, key.Name, key.Role, creds.EnvOperatorCreds)
	}
	s.ref = events.SessionRef{Principal: key.Name, ID: s.ID}
	s.Name = s.ref.Short()
	s.operatorFault = s.connectOperator(ctx)
	return s.agent.Report(ctx, protocol.Report{Kind: protocol.ReportOpened, Intent: protocol.Intent{Session: s.ID, Host: protocol.HostRun, Wait: true}})
}

func (s *Session) connectOperator(ctx context.Context) (err error) {
	if s.operator, err = admin.Connect(ctx); err != nil {
		return err
	}
	status, err := s.operator.Status(ctx)
	if err == nil && status.You.Role != protocol.RoleOperator {
		return fmt.Errorf("that takes an operator, and %q has the role %s\nhint: name an operator's credentials in %s",
			status.You.Name, status.You.Role, creds.EnvOperatorCreds)
	}
	s.after = status.Head.Seq
	return err
}

// Arm opens a yolo window over the session.
func (s *Session) Arm(ctx context.Context, span time.Duration, also []protocol.EffectKind) (admin.Yolo, error) {
	if s.operatorFault != nil {
		return admin.Yolo{}, fmt.Errorf("cannot arm yolo: %w", s.operatorFault)
	}
	// In full, since a bare id means another session to an operator made --for someone.
	return s.operator.Arm(ctx, protocol.SessionID(s.ref.String()), span, also...)
}

// Close ends the session, and with it its window and grants. It waits out a
// short outage, calling waiting once if there is one.
func (s *Session) Close(ctx context.Context, waiting func()) error {
	deadline := time.Now().Add(closeWaitLimit)
	for first := true; ; first = false {
		err := s.reportClosed(ctx, s.ID, s.ExitStatus)
		if !transport.IsUnavailable(err) || time.Now().After(deadline) {
			return err
		}
		if first {
			waiting()
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// CloseDescendants ends the sessions that the job's agents left open. A parent
// is fixed until its child closes, so a conversation that the next job resumes
// would otherwise lie outside that job's window and summary.
func (s *Session) CloseDescendants(ctx context.Context) error {
	if s.operatorFault != nil {
		return nil // an agent may list no sessions
	}
	live, err := s.operator.Sessions(ctx)
	if err != nil {
		return err
	}
	children := map[protocol.SessionID][]admin.Session{}
	for _, session := range live {
		children[session.Parent] = append(children[session.Parent], session)
	}
	for queue := children[s.Name]; len(queue) > 0; queue = append(queue[1:], children[queue[0].Name]...) {
		// Nobody resumes the session of one call, and a delegate's is not ours to close.
		if child := queue[0]; !child.OneCall && child.Principal == s.ref.Principal {
			if err := s.reportClosed(ctx, child.ID, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Session) reportClosed(ctx context.Context, id protocol.SessionID, status *int) error {
	return s.agent.Report(ctx, protocol.Report{Kind: protocol.ReportClosed, Intent: protocol.Intent{Session: id}, ExitStatus: status})
}

// Summary reads the log from where the session began.
func (s *Session) Summary(ctx context.Context) (*summary.Summary, error) {
	if s.operatorFault != nil {
		return nil, s.operatorFault
	}
	sum := summary.Of(s.Name)
	return sum, s.operator.Read(ctx, s.after, func(line []byte) error {
		e, err := events.Decode(line)
		if err == nil {
			sum.Add(&e)
		}
		return err
	})
}

// Release ends the connections, and leaves the session as it is.
func (s *Session) Release() {
	s.agent.Close()
	if s.operator != nil {
		s.operator.Close()
	}
}
