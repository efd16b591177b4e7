package chat

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/askview"
	"github.com/agent-authority/authority/internal/service/notify"
	"github.com/agent-authority/authority/protocol"
)

const (
	// returnGrace is how long a lost connection still counts. Slack ends each one
	// after some hours, and that must not deny the asks that people are reading.
	returnGrace = 5 * time.Second
	// longestPause is the most that passes between two tries of anything.
	longestPause = 30 * time.Second
)

// service is the settings of one chat service, which know how to reach it.
type service interface {
	operators() []protocol.Principal
	// space is how much of a call its message shows without folding it.
	space() space
	open(*room) connection
}

// connection speaks one service's protocol. Its errors hold no secret.
type connection interface {
	// listen takes answers until it fails or ctx ends, and tells the room how it is connected.
	listen(ctx context.Context) error
	// post shows an ask, and returns what names the message.
	post(ctx context.Context, c card) (message string, err error)
	// close ends the buttons of a card that was posted.
	close(ctx context.Context, c card, outcome string) error
}

// room is one chat service, as a set of consoles.
type room struct {
	name   string
	desk   Desk
	realm  protocol.Realm
	logger *slog.Logger
	// terminal is the id of all its consoles. No client can guess it, and so share a subject.
	terminal string
	// file keeps the posted cards over a restart. It is empty if their buttons do not outlast a connection.
	file                string
	saving              sync.Mutex
	toAttach, toDeliver chan struct{}

	// mu is taken under the desk's own lock, so it is never held while calling the desk.
	mu      sync.Mutex
	service service
	inbox   notify.Inbox
	// reopen ends the connection that was made from earlier settings.
	reopen    context.CancelFunc
	connected bool
	lostAt    time.Time
	// shut says that a long rate limit keeps any message from being posted.
	shut bool
	// attached has the subjects of the consoles, and unfit says why an operator has none.
	attached             map[string]bool
	unfit                []string
	lineFault, sendFault string
	cards                map[protocol.IntentID]card
	// erasedAt is the time of the latest erasure. The file has no text of an older card.
	erasedAt time.Time
}

func newRoom(name string, desk Desk, realm protocol.Realm, file string, logger *slog.Logger) *room {
	return &room{
		name: name, desk: desk, realm: realm, logger: logger, terminal: name + "-" + rand.Text(), file: file,
		toAttach: make(chan struct{}, 1), toDeliver: make(chan struct{}, 1),
		reopen: func() {}, attached: map[string]bool{}, cards: loadCards(file),
	}
}

func (r *room) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *room) configure(s service, inbox notify.Inbox) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inbox = inbox; !reflect.DeepEqual(s, r.service) {
		r.service, r.lineFault, r.sendFault, r.unfit = s, "", "", nil
		r.reopen()
	}
}

func (r *room) run(ctx context.Context) {
	for ctx.Err() == nil {
		var s service
		current, reopen := context.WithCancel(ctx)
		r.locked(func() { s, r.reopen = r.service, reopen })
		if s == nil {
			r.locked(func() { clear(r.attached) })
			<-current.Done()
			continue
		}
		line := s.open(r)
		var all sync.WaitGroup
		all.Go(func() { r.attend(current, s.operators()) })
		all.Go(func() { r.deliver(current, line) })
		for pause := time.Second; current.Err() == nil; pause = min(2*pause, longestPause) {
			began, err := time.Now(), line.listen(current)
			if current.Err() != nil {
				err = nil
			} else if time.Since(began) > longestPause {
				pause = time.Second
			}
			r.lost(err)
			wait.For(current, max(pause, retryAfter(err)))
		}
		all.Wait()
	}
}

// found notes that answers can arrive.
func (r *room) found() {
	r.locked(func() { r.connected, r.lineFault = true, "" })
	wait.Wake(r.toAttach)
	r.wakeSender()
}

// lost notes that they cannot, and why, if cause says.
func (r *room) lost(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.connected {
		r.connected, r.lostAt = false, time.Now()
	}
	if cause != nil {
		r.note(&r.lineFault, "is not connected, so asks pass it by", cause)
	}
}

// note keeps a fault for the status, and logs it if it is news. The caller holds the lock.
func (r *room) note(fault *string, what string, cause error) {
	if text := fmt.Sprintf("%s %s: %s", r.name, what, visible.Clip(visible.Line(cause.Error()), 300)); text != *fault {
		*fault = text
		r.logger.Warn(text)
	}
}

func (r *room) status() (status admin.ChatStatus, faults []string, on bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	faults = slices.DeleteFunc(append([]string{r.lineFault, r.sendFault}, r.unfit...), func(fault string) bool { return fault == "" })
	status = admin.ChatStatus{Service: r.name, Connected: r.connected}
	if r.connected {
		status.Operators = len(r.attached)
	}
	return status, faults, r.service != nil
}

func (r *room) owns(subject string) bool { return strings.HasSuffix(subject, r.terminal) }

func (r *room) reachable() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.connected || time.Since(r.lostAt) < returnGrace
}

func (r *room) listening(subject string) (attached bool) {
	r.locked(func() { attached = r.attached[subject] })
	return attached && r.reachable()
}

// attend keeps a console attached for each of operators, while the service can be reached.
func (r *room) attend(ctx context.Context, operators []protocol.Principal) {
	for ; ctx.Err() == nil; pause(ctx, r.toAttach, protocol.RepeatEvery) {
		if !r.reachable() {
			continue
		}
		attached, unfit := map[string]bool{}, []string(nil)
		for _, operator := range operators {
			subject := r.realm.Terminal(operator, r.terminal)
			r.locked(func() { r.attached[subject] = true }) // offers come before Attach returns
			if err := r.desk.Attach(operator, r.terminal); err != nil {
				r.locked(func() { delete(r.attached, subject) })
				unfit = append(unfit, fmt.Sprintf("nobody can answer from %s as %s: %v", r.name, operator, err))
			} else {
				attached[subject] = true
			}
		}
		r.locked(func() { r.attached, r.unfit = attached, unfit })
	}
}

func pause(ctx context.Context, wake <-chan struct{}, span time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, span)
	defer cancel()
	wait.On(ctx, wake)
}

var errNotShown = errors.New("the ask cannot be shown in chat")

// offer takes an ask, once however many consoles are offered it. Of the offer,
// which holds the real call, only the id is read.
func (r *room) offer(subject string, data []byte) error {
	var message struct {
		Offer struct{ ID protocol.IntentID }
	}
	if json.Unmarshal(data, &message) != nil || !r.listening(subject) {
		return errNotShown
	}
	c, err := r.cardFor(message.Offer.ID)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch known, ok := r.cards[c.ID]; {
	case known.declined() || r.shut && known.Message == "":
		return errNotShown
	case !ok:
		r.cards[c.ID] = c
		r.wakeSender()
	}
	return nil
}

func (r *room) cardFor(id protocol.IntentID) (card, error) {
	var s service
	var inbox notify.Inbox
	if r.locked(func() { s, inbox = r.service, r.inbox }); s == nil {
		return card{}, errNotShown
	}
	began := time.Now()
	ask, err := r.desk.Masked(id)
	if err != nil {
		return card{}, err
	}
	c := cardOf(ask, s.space(), inbox.Link(id, false))
	c.made = began
	return c, nil
}

// answer gives a person's answer, and returns what they must be told: nothing, if it decided.
func (r *room) answer(ctx context.Context, operator protocol.Principal, id protocol.IntentID, choice protocol.Choice) string {
	if choice == protocol.ChoiceAllow {
		// The message may be an earlier run's, so its having the button proves nothing.
		switch c, err := r.cardFor(id); {
		case err != nil:
			return "Nothing was done. " + visible.Line(cmp.Or(r.desk.Ended([]protocol.IntentID{id})[id], err.Error()))
		case !c.Whole:
			return "Nothing was done. " + c.advice()
		}
	}
	decision, err := r.desk.Answer(ctx, operator, protocol.Answer{ID: id, Choice: choice})
	switch {
	case err != nil:
		return "Nothing was done: " + visible.Line(err.Error())
	case decision.Resolution != protocol.UserApproved && decision.Resolution != protocol.UserDenied:
		return "Your answer did not decide. The outcome: " + askview.Outcome(decision) + "."
	}
	return ""
}

func (r *room) subjects() (subjects []string) {
	r.locked(func() { subjects = slices.Collect(maps.Keys(r.attached)) })
	return subjects
}
