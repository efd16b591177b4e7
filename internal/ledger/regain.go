package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/agent-authority/authority/internal/projection"
)

// The faults of a ledger on a shared log that are nothing wrong.
var (
	ErrStarting  = errors.New("this node is starting")
	ErrFollowing = errors.New("this node follows the log, and does not lead")
)

const (
	firstRetry   = 250 * time.Millisecond
	longestRetry = 5 * time.Second
	// followEvery is how often a shared log is asked for news, and whose turn it is.
	followEvery = 20 * time.Millisecond
)

// regain refuses every step until the log has been read to its end and has taken
// a new commit. That fences out a commit that failed, should it still be on its
// way, and any other writer. It returns false if ctx ends first.
func (l *Ledger) regain(ctx context.Context) bool {
	shared, pause := l.config.Shared != nil, firstRetry
	if shared {
		pause = followEvery
		l.observer.Loaded(projection.New())
	} else {
		l.config.Logger.Error("cannot store the log; denying every call until it can", "error", l.View().Fault)
	}
	for l.refuseFor(ctx, pause) {
		fault := l.catchUp(ctx)
		if fault == nil {
			fault = l.probe(ctx)
		}
		if view := l.View(); !errors.Is(fault, ErrFollowing) || !errors.Is(view.Fault, fault) || view.Head != l.state.Head {
			l.publish(fault)
		}
		switch {
		case fault == nil:
			if !shared {
				l.config.Logger.Info("storing the log again")
			}
			return true
		case !shared:
			pause = min(2*pause, longestRetry)
		case l.state == nil:
			pause = firstRetry
		default:
			pause = followEvery
		}
	}
	return false
}

// catchUp brings the state up to the log's end, and fails unless this process
// may then write.
func (l *Ledger) catchUp(ctx context.Context) error {
	if l.state == nil {
		state, err := l.config.Load(ctx)
		if err != nil {
			return err
		}
		l.state = state
	}
	shared := l.config.Shared
	if shared == nil {
		return nil
	}
	// Asked first: a node leads only once its replica holds all earlier commits.
	leads := shared.Leads()
	// Under a steady load the end is never reached, and others wait for the view.
	for began := time.Now(); leads || time.Since(began) < firstRetry; {
		more, whole, err := shared.Follow(ctx, l.state)
		if !whole {
			l.state = nil
		}
		if err != nil {
			return err
		}
		if !more {
			break
		}
	}
	if !leads {
		return ErrFollowing
	}
	return nil
}

func (l *Ledger) probe(ctx context.Context) error {
	c := &commit{}
	if err := l.take(c, Step{Command: l.config.Probe}); err != nil {
		return err
	}
	err := l.append(ctx, c.events)
	if err != nil {
		l.state = nil
	}
	return err
}

func (l *Ledger) refuseFor(ctx context.Context, pause time.Duration) bool {
	for over := time.After(pause); ; {
		select {
		case <-ctx.Done():
			return false
		case <-over:
			return true
		case copied := <-l.copies:
			copied <- l.copy()
		case p := <-l.steps:
			l.refuse(p)
		}
	}
}
