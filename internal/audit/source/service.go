package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/conn/transport"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/journal"
	"github.com/agent-authority/authority/protocol"
)

var errNotSent = errors.New("the authority did not send it")

// service reads through a running authority, up to the event through.
type service struct {
	client  *admin.Client
	through events.Seq
	// sealed is the last event that was then sealed, and whole says that the client reads all.
	sealed events.Seq
	whole  bool
	// single says that the authority is no cluster, and home is set if it also
	// runs in a home on this machine.
	single bool
	home   home.Dir
}

// Open opens the log that the environment's credentials lead to. If they are
// dir's own and its authority is not running, that is dir's store.
func Open(ctx context.Context, dir home.Dir) (*Log, error) {
	client, err := admin.Connect(ctx)
	if err == nil {
		l, err := Service(ctx, client)
		if err == nil && Local() && l.reader.(*service).single {
			l.reader.(*service).home = dir
		}
		return l, err
	}
	if !transport.IsUnavailable(err) || !Local() {
		return nil, err
	}
	if !hasStore(dir) {
		return nil, fmt.Errorf("%s holds no log. Start an authority with `authority serve`, or read an export with --file", dir)
	}
	l, storeErr := Store(dir)
	if errors.Is(storeErr, journal.ErrLocked) {
		return nil, fmt.Errorf("no authority answers, and its store cannot be read: %w. It may be starting, or being read; try again", storeErr)
	}
	return l, storeErr
}

// Local reports whether Open leads to the home's own authority: whether no
// credentials file is named, and no team is joined.
func Local() bool {
	dir, err := home.Find()
	return !creds.Named() && (err != nil || !dir.Joined())
}

// Service opens the log of a running authority, as far as it reaches now. The
// Log closes client, as does a failure.
func Service(ctx context.Context, client *admin.Client) (*Log, error) {
	status, err := client.Status(ctx)
	if role := status.You.Role; err == nil && role != protocol.RoleOperator && role != protocol.RoleAuditor {
		err = fmt.Errorf("the credentials of %q have the role %s, and only an auditor or an operator may read the log", status.You.Name, role)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	s := &service{client: client, through: status.Head.Seq, sealed: status.SealedThrough, whole: status.You.For == "", single: len(status.Nodes) == 0}
	return &Log{Kind: FromService, Name: string(status.Realm), Only: status.You.For, reader: s}, nil
}

// Sign has a running authority end its log with a checkpoint, and makes that
// the end of every later pass. It does nothing to a log of another kind.
func (l *Log) Sign(ctx context.Context) error {
	s, live := l.reader.(*service)
	if !live || !s.whole {
		return nil
	}
	return s.sign(ctx)
}

func (s *service) sign(ctx context.Context) error {
	head, err := s.client.Checkpoint(ctx)
	if err == nil {
		s.through = head.Seq
	}
	return err
}

// CheckDisk looks at the files of an authority that runs in this home, since it
// serves recent events from memory. It does nothing to any other log.
func (l *Log) CheckDisk() error {
	s, live := l.reader.(*service)
	if !live || s.home == "" {
		return nil
	}
	err := asDamage(journal.Inspect(s.home))
	if damage, ok := errors.AsType[*Damage](err); ok {
		damage.Cause = fmt.Errorf("%w. The running authority still has it in memory, and will not start again: "+
			"save the log now with `authority audit export -o FILE`", damage.Cause)
	}
	return err
}

func (s *service) close() { s.client.Close() }

func (s *service) pages(ctx context.Context, use func(batch) error) error {
	for after := events.Seq(0); after < s.through; {
		page, lines, err := s.client.Page(ctx, after, 0)
		if err != nil || page.Through <= after {
			return err
		}
		if after > 0 && len(lines) > 0 && isStart(lines[0]) {
			return errors.New("retention dropped events while they were being read; try again")
		}
		// Sealing may have removed something, and then the log must reach to the
		// event that accounts for that, and to a signature.
		if after = page.Through; page.Sealed != s.sealed && s.whole {
			s.sealed = page.Sealed
			if err := s.sign(ctx); err != nil {
				return err
			}
		}
		for page.Through > s.through && len(lines) > 0 && s.beyond(lines[len(lines)-1]) {
			lines = lines[:len(lines)-1]
		}
		if err := use(batch{lines: lines, done: float64(after) / float64(s.through)}); err != nil {
			return err
		}
	}
	return nil
}

func isStart(line []byte) bool {
	e, _ := events.DecodeEnvelope(line) // the chain's check reports a bad one
	return e.Type == events.TypeLogStart
}

func (s *service) beyond(line []byte) bool {
	e, err := events.DecodeEnvelope(line)
	return err == nil && e.Seq > s.through
}

func (s *service) walk(ctx context.Context, p pass) (End, error) {
	head, err := p.follow(ctx, s.pages)
	if err == nil && head.Seq < s.through {
		err = &Damage{First: head.Seq + 1, Cause: errNotSent}
	}
	return End{Head: head}, err
}

func (s *service) scan(ctx context.Context, l *Log, each func(*events.Event) error) (end End, err error) {
	err = s.pages(ctx, func(b batch) error {
		for _, line := range b.lines {
			e, err := events.Decode(line)
			if err != nil {
				return fmt.Errorf("after event %d: %w", end.Head.Seq, err)
			}
			if err := each(&e); err != nil {
				return err
			}
			end.Head = e.Head()
		}
		l.progress(b.done)
		return nil
	})
	return end, err
}
