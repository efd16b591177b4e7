package decide

import (
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// Arm opens a yolo window over a session, for ForMS, or else for as long as By may.
type Arm struct {
	By      projection.Principal
	Session protocol.SessionID
	ForMS   int64
	Also    []protocol.EffectKind
}

func (c Arm) decide(t *turn) error {
	if c.By.Role != protocol.RoleOperator {
		return fail.Refused("only an operator arms yolo")
	}
	ref, err := t.Session(t.state, c.By, c.Session)
	if err != nil {
		return err
	}
	end, err := t.limitedEnd(c.By, "window", c.ForMS, t.state.Policy.Limits().WindowMS)
	if err != nil {
		return err
	}
	for _, kind := range c.Also {
		if !slices.Contains(protocol.EffectKinds(), kind) {
			return fail.Invalid("%.40q is no kind of effect", kind)
		}
		if err := t.checkCover("window", kind); err != nil {
			return err
		}
	}
	t.ensure(c.By.Name, ref)
	t.add(on(c.By.Name, ref), events.YoloArmed{ExpiresAt: end, Also: slices.Compact(slices.Sorted(slices.Values(c.Also)))})
	return nil
}

// Disarm ends a session's own yolo window, if it has one.
type Disarm struct {
	By      projection.Principal
	Session protocol.SessionID
}

func (c Disarm) decide(t *turn) error {
	ref, err := t.Session(t.state, c.By, c.Session)
	if w := t.state.Windows[ref]; err == nil && w != nil && w.Live(t.now) {
		t.add(on(c.By.Name, ref), events.YoloDisarmed{Cause: events.CauseManual})
	}
	return err
}

// trip follows a guard denial: it disarms each window over the session for
// which this is the last strike.
func (t *turn) trip(line projection.Lineage) {
	limit := t.state.Policy.Settings().MaxStrikes
	for _, w := range t.state.Covering(line, t.now) {
		if limit > 0 && w.Strikes+1 >= limit {
			t.add(on(protocol.Service, w.Session), events.YoloDisarmed{Cause: events.CauseStrikes})
		}
	}
}

// Notice returns what to tell the model of a session while a window covers it,
// or "". It names no time left, so its bytes hold for the whole window.
func (d *Decider) Notice(s *projection.State, by projection.Principal, r protocol.SessionRequest, now time.Time) (string, error) {
	t := &turn{Decider: d, state: s, now: s.Now(now)}
	ref, err := d.Session(s, by, r.Session)
	if err != nil {
		return "", err
	}
	p, err := t.locate(by, ref, r.Parent, events.SessionOpened{})
	windows := s.Covering(p.line, t.now)
	if err != nil || len(windows) == 0 {
		return "", err
	}
	end := "when the user turns it off"
	if expiry := windows[0].ExpiresAt; !expiry.IsZero() {
		end = "at " + expiry.Format("2006-01-02 15:04:05 UTC")
	}
	return "Yolo mode is on: the user is away, and tool calls that would ask for permission are approved automatically. " +
		"A call that cannot be undone is held back for the user: carry on without it. " +
		"Do not stop to ask. Choose sensible defaults, and gather your questions for your final message. " +
		"The window ends " + end + "; after that, calls wait for a person again. " +
		"A denial by the policy or by the guard, a tripwire against accidents, is final: do not work around it. " +
		"Every call is logged, and the log will be read.", nil
}
