package ledger

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// gated is a ledger in a synctest bubble, each of whose appends waits to be told its result.
type gated struct {
	*Ledger
	t       *testing.T
	log     *memory
	results chan error
	// appends counts those that have begun, and observed the events that the observer has heard of.
	appends, observed atomic.Int64
	stop              context.CancelFunc
}

func (*gated) Loaded(*projection.State)       {}
func (g *gated) Stored(evs []events.Verified) { g.observed.Add(int64(len(evs))) }

func newGated(t *testing.T) *gated {
	g := &gated{t: t, results: make(chan error)}
	g.Ledger, g.log = opened(t)
	g.config.Append = func(ctx context.Context, evs []events.Verified) error {
		g.appends.Add(1)
		if err := <-g.results; err != nil {
			return err
		}
		return g.log.append(ctx, evs)
	}
	var ctx context.Context
	ctx, g.stop = context.WithCancel(t.Context())
	go g.Run(ctx, g)
	return g
}

// start returns once the step can go no further.
func (g *gated) start(step Step) <-chan error {
	done := make(chan error, 1)
	go func() { done <- g.Do(step) }()
	synctest.Wait()
	return done
}

func (g *gated) end(result error) {
	g.results <- result
	synctest.Wait()
}

// wantShown checks that all that has left the loop is what the log holds.
func (g *gated) wantShown(appends int64) {
	g.t.Helper()
	stored, _ := g.log.load(g.t.Context())
	if g.View().Head != stored.Head || g.observed.Load() != int64(stored.Head.Seq) || g.appends.Load() != appends {
		g.t.Errorf("the log ends at %d and the view at %d; %d events were observed, in %d appends",
			stored.Head.Seq, g.View().Head.Seq, g.observed.Load(), g.appends.Load())
	}
}

func TestStepsAreDecidedDuringASyncAndShownOnlyOnceStored(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g := newGated(t)
		first, seen := g.start(Step{Command: arm("a")}), 0
		second := g.start(Step{Command: arm("b"), Read: func(s *projection.State, _ time.Time) error {
			seen = len(s.Windows)
			return nil
		}})
		if g.wantShown(1); seen != 2 || len(first)+len(second) > 0 {
			t.Errorf("during the first sync, the second step saw %d windows, and %d steps returned", seen, len(first)+len(second))
		}
		g.end(nil)
		if g.wantShown(2); len(first) != 1 || len(second) > 0 {
			t.Errorf("after the first sync, the steps that returned are %d and %d", len(first), len(second))
		}
		g.end(nil)
		if g.wantShown(2); <-first != nil || <-second != nil {
			t.Error("a step failed")
		}
	})
}

func TestAReadDuringASyncSharesItsFate(t *testing.T) {
	t.Parallel()
	for _, result := range []error{nil, errors.New("disk full")} {
		synctest.Test(t, func(t *testing.T) {
			g := newGated(t)
			g.start(Step{Command: arm("a")})
			read := g.start(Step{})
			if len(read) > 0 {
				t.Error("it returned what is not stored")
			}
			g.end(result)
			if g.wantShown(1); (<-read == nil) != (result == nil) {
				t.Errorf("the append returned %v, and the read otherwise", result)
			}
		})
	}
}

func TestWhatWasDecidedOnTopOfAFailedCommitIsNeverStored(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g, told := newGated(t), false
		steps := []<-chan error{
			g.start(Step{Command: arm("a")}),
			g.start(Step{Command: arm("b"), Stored: func() { told = true }}),
			g.start(Step{Command: arm("c"), Awaited: func() bool { return true }}),
		}
		g.end(errors.New("disk full"))
		for i, done := range steps {
			if failure, _ := errors.AsType[*protocol.Error](<-done); failure == nil || failure.Code != protocol.CodeUnavailable || told {
				t.Errorf("step %d returned %v; told of a commit: %v", i, failure, told)
			}
		}
		g.wantShown(1)
		g.end(nil) // the probe
		if got, err := windows(g.Ledger); got != 0 || err != nil {
			t.Errorf("%d windows, %v", got, err)
		}
	})
}

func TestACopyHoldsOnlyWhatIsStored(t *testing.T) {
	t.Parallel()
	for _, result := range []error{nil, errors.New("disk full")} {
		synctest.Test(t, func(t *testing.T) {
			g, copied := newGated(t), make(chan *projection.State, 1)
			g.start(Step{Command: arm("a")})
			g.start(Step{Command: arm("b")})
			go func() { copied <- g.Copy() }()
			synctest.Wait()
			if g.end(nil); len(copied) > 0 {
				t.Error("a copy was made before the second commit was stored")
			}
			g.end(result)
			if state := <-copied; (state == nil) != (result != nil) || state != nil && len(state.Windows) != 2 {
				t.Errorf("the append returned %v, and the copy is %+v", result, state)
			}
		})
	}
}

func TestAStopWaitsForWhatWasDecided(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		g := newGated(t)
		g.start(Step{Command: arm("a")})
		g.start(Step{Command: arm("b")})
		g.stop()
		synctest.Wait()
		g.end(nil)
		g.end(nil)
		<-g.stopped
		g.wantShown(2)
	})
}

func TestASenderWhoGivesUpDuringASyncIsRefused(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var left atomic.Bool
		g := newGated(t)
		for want, step := range map[error]Step{
			ErrUnconfirmed: {Command: arm("b"), Awaited: func() bool { return !left.Load() }},
			errLate:        {Command: arm("b"), Until: new(time.Time)},
		} {
			if left.Store(false); step.Until != nil {
				*step.Until = time.Now().Add(time.Second)
			}
			g.start(Step{Command: arm(protocol.SessionID(fmt.Sprint(g.appends.Load())))})
			done := g.start(step)
			time.Sleep(2 * time.Second) // of the bubble's clock
			left.Store(true)
			g.end(nil)
			if err := <-done; !errors.Is(err, want) {
				t.Errorf("the step returned %v, want %v", err, want)
			}
		}
	})
}

// Appends fail at random, stored or not, under steps from many goroutines.
func TestEveryAnswerIsOfAStoredState(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		l, log := opened(t)
		var onTheWay, failures atomic.Int64
		r := rand.New(rand.NewPCG(1, 0))
		l.config.Append = func(ctx context.Context, evs []events.Verified) error {
			if onTheWay.Add(1) > 1 {
				t.Error("two commits are on their way")
			}
			defer onTheWay.Add(-1)
			time.Sleep(time.Duration(r.IntN(3)) * time.Millisecond)
			fate := r.IntN(20)
			if fate != 0 {
				_ = log.append(ctx, evs)
			}
			if fate > 1 {
				return nil
			}
			failures.Add(1)
			return errors.New("no acknowledgement")
		}
		go l.Run(t.Context(), unobserved{})
		var all sync.WaitGroup
		for worker := range 8 {
			all.Go(func() {
				for i := 0; i < 40; {
					step := Step{}
					if i%3 > 0 {
						step.Command = arm(protocol.SessionID(fmt.Sprint(worker, "-", i)))
					}
					head, err := GetAfter(l, step, func(s *projection.State, _ time.Time) (events.Head, error) { return s.Head, nil })
					if !log.holds(head) || !log.holds(l.View().Head) {
						t.Errorf("a step saw event %d, or the view one, that is not stored", head.Seq)
					}
					if time.Sleep(time.Duration(worker+1) * time.Millisecond); err == nil {
						i++
					}
				}
			})
		}
		all.Wait()
		if _, err := log.load(t.Context()); err != nil || failures.Load() == 0 {
			t.Errorf("after %d failures: %v", failures.Load(), err)
		}
	})
}

func (m *memory) holds(head events.Head) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, commit := range m.commits {
		for i := range commit {
			if commit[i].Hash == head.Hash {
				return true
			}
		}
	}
	return head.Seq == 0
}
