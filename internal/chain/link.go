package chain

import (
	"context"
	"encoding/json"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// maxLinkReply is far more than a verdict with a reason.
const maxLinkReply = 64 << 10

// consult gives one link its turn, and returns once its verdict is stored or
// the ask has ended.
func (d *Desk) consult(a *ask, link protocol.Principal) {
	shown, _, ok := d.show(a, link)
	for ; a.ctx.Err() == nil && (!ok || d.mayReturn(a, link)); shown, _, ok = d.show(a, link) {
		d.pause(a, true)
	}
	if a.ctx.Err() != nil {
		return
	}
	ruled := d.hear(a.ctx, link, shown)
	if ruled.Note != "" && d.bus.Unsettled() { // the delay may have been the service's own
		ruled = d.hear(a.ctx, link, shown)
	}
	ruled.Reason = withoutQuotes(ruled.Reason, shown.Prompts)
	if ruled.Verdict == protocol.VerdictAllow {
		d.refresh(a)
	}
	ruling := func(call *decide.ExaminedIntent) decide.Command {
		return decide.LinkRuling{Call: call, LinkRuled: ruled, Shown: shown.Accesses, Told: shown.Undo}
	}
	for a.ctx.Err() == nil {
		if d.submit(a, ruling) == nil {
			return
		}
		d.pause(a, true)
	}
}

// hear asks a link. One that is absent, late or unintelligible defers.
func (d *Desk) hear(ctx context.Context, link protocol.Principal, shown protocol.OpenAsk) events.LinkRuled {
	timeoutMS := d.ledger.View().Policy.Settings().LinkTimeoutMS
	began, timeout := time.Now(), time.Duration(timeoutMS)*time.Millisecond
	ctx, cancel := context.WithDeadline(ctx, began.Add(timeout))
	defer cancel()
	go d.whenGone(ctx, d.realm.Link(link), cancel)
	data, err := d.bus.Ask(ctx, link, d.realm.Link(link), encode(protocol.LinkRequest{OpenAsk: shown, TimeoutMS: timeoutMS}))
	return verdictOf(link, data, err, time.Since(began), timeout)
}

// verdictOf reads what came of asking a link. The clock says whether it was
// late: a reply can overtake the timer that should have ended the wait.
func verdictOf(link protocol.Principal, data []byte, err error, took, timeout time.Duration) events.LinkRuled {
	ruled := events.LinkRuled{Link: link, Verdict: protocol.VerdictDefer, DurationMS: float64(took.Microseconds()) / 1000}
	var reply protocol.LinkReply
	switch {
	case took >= timeout:
		ruled.Note = "it did not answer in time"
	case err != nil:
		ruled.Note = "it is not connected"
	case len(data) > maxLinkReply || json.Unmarshal(data, &reply) != nil:
		ruled.Note = "its reply is not a verdict"
	case reply.Verdict == protocol.VerdictAllow || reply.Verdict == protocol.VerdictDeny || reply.Verdict == protocol.VerdictDefer:
		ruled.Verdict, ruled.Reason, ruled.Tokens = reply.Verdict, reply.Reason, reply.Tokens
	default:
		ruled.Note = "its verdict is not allow, deny or defer"
	}
	return ruled
}

// whenGone calls then if nobody is left on subject before ctx ends. A link that
// dies with an ask in hand would otherwise hold it for the whole time-out.
func (d *Desk) whenGone(ctx context.Context, subject string, then func()) {
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	var link peer
	for {
		select {
		case <-ctx.Done():
			return
		case link.heardAt = <-check.C:
			if link.gone(d.bus.Listening(subject) || d.bus.Unsettled(), link.heardAt) {
				then()
				return
			}
		}
	}
}

// Reaches reports whether a link is connected.
func (d *Desk) Reaches(link protocol.Principal) bool { return d.bus.Listening(d.realm.Link(link)) }

// mayReturn reports whether a link is absent, but has time left to reconnect.
func (d *Desk) mayReturn(a *ask, link protocol.Principal) bool {
	return (d.inGrace(a) || d.returning.awaits(link) || d.Starting(link)) && !d.Reaches(link)
}

func (d *Desk) inGrace(a *ask) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return time.Now().Before(a.graceEnds) || d.bus.Unsettled()
}

// returning is the links that may have been connected before this start. An ask
// that outran one would pass it by, and a later link could allow what it denies.
type returning struct {
	known projection.Principals
	// over is closed once they have had the time to reconnect.
	over chan struct{}
}

func expectLinks(known projection.Principals) returning {
	return returning{known: known, over: make(chan struct{})}
}

// awaits reports whether link's absence does not count yet.
func (r returning) awaits(link protocol.Principal) bool {
	select {
	case <-r.over:
		return false
	default:
		return r.known[link].Role == protocol.RoleLink && !r.known[link].Revoked
	}
}
