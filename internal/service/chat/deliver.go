package chat

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/protocol"
)

const (
	// quickTries is how often a message is tried, a second apart, before its ask
	// moves on. After that it is tried every longestPause.
	quickTries = 3
	// closeTries gives up on a message that cannot be changed, such as a deleted one.
	closeTries = 12
	// longestRetryAfter is the longest rate limit for which an ask waits.
	longestRetryAfter = time.Minute
)

// limited is a refusal that names the time to wait.
type limited struct {
	error
	after time.Duration
}

func retryAfter(err error) time.Duration {
	refusal, _ := errors.AsType[limited](err)
	return min(refusal.after, 10*longestRetryAfter)
}

// declined reports whether nobody can be counted on to see c.
func (c card) declined() bool { return c.Message == "" && c.failures >= quickTries }

func (r *room) wakeSender() { wait.Wake(r.toDeliver) }

// deliver posts the cards of open asks and closes those of settled ones, one at a time.
func (r *room) deliver(ctx context.Context, line connection) {
	r.locked(func() {
		for id, c := range r.cards {
			if c.failures, c.notBefore = 0, (time.Time{}); r.file == "" {
				c.Message = ""
			}
			r.cards[id] = c
		}
	})
	for ctx.Err() == nil {
		c, outcome, found := r.next()
		if !found {
			pause(ctx, r.toDeliver, time.Second)
			continue
		}
		var err error
		if outcome == "" {
			c.Message, err = line.post(ctx, c)
		} else {
			err = line.close(ctx, c, outcome)
		}
		if err == nil || ctx.Err() == nil {
			r.tried(c, outcome != "", err)
		}
		if after := retryAfter(err); after > longestRetryAfter {
			r.shutFor(ctx, after)
		} else {
			wait.For(ctx, after)
		}
	}
}

// next returns the oldest card that is due: to be closed with outcome or, if that is empty, to be posted.
func (r *room) next() (c card, outcome string, found bool) {
	var ids []protocol.IntentID
	if r.locked(func() { ids = slices.Sorted(maps.Keys(r.cards)) }); len(ids) == 0 {
		return card{}, "", false
	}
	ended, reachable := r.desk.Ended(ids), r.reachable()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		c, outcome = r.cards[id], ended[id]
		switch posted := c.Message != ""; {
		case !posted && outcome != "":
			delete(r.cards, id)
		case time.Now().Before(c.notBefore):
		case outcome != "" || !posted && reachable:
			return c, outcome, true
		}
	}
	return card{}, "", false
}

// tried notes how an attempt to post or close c went.
func (r *room) tried(c card, closing bool, err error) {
	switch {
	case err == nil:
		c.failures = 0
	case retryAfter(err) == 0:
		if c.failures, c.notBefore = c.failures+1, time.Now().Add(time.Second); c.failures >= quickTries {
			c.notBefore = time.Now().Add(longestPause)
		}
	}
	r.locked(func() {
		if r.cards[c.ID] = c; closing && (err == nil || c.failures >= closeTries) {
			delete(r.cards, c.ID)
		}
		if err == nil {
			r.sendFault = ""
		} else {
			r.note(&r.sendFault, "did not take a message", err)
		}
	})
	if c.declined() {
		r.desk.Decline(c.ID, r.subjects())
	}
	if r.file != "" && (err == nil || c.failures >= closeTries) {
		if err := r.save(); err != nil {
			r.logger.Warn("cannot note the messages in "+r.name, "error", err)
		}
	}
}

// shutFor takes no more asks for span, and hands back those that have no message.
// It does that more than once, since the desk may be noting an offer as taken just now.
func (r *room) shutFor(ctx context.Context, span time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, span)
	defer cancel()
	r.locked(func() { r.shut = true })
	defer r.locked(func() { r.shut = false })
	for ; ctx.Err() == nil; wait.For(ctx, protocol.RepeatEvery) {
		var cards map[protocol.IntentID]card
		r.locked(func() { cards = maps.Clone(r.cards) })
		for id, c := range cards {
			if c.Message == "" {
				r.desk.Decline(id, r.subjects())
			}
		}
	}
}

func (r *room) save() error {
	r.saving.Lock()
	defer r.saving.Unlock()
	posted := map[protocol.IntentID]card{}
	r.locked(func() {
		for id, c := range r.cards {
			if c.made.Before(r.erasedAt) {
				c.Text = ""
			}
			if c.Message != "" {
				posted[id] = c
			}
		}
	})
	data, _ := json.Marshal(posted) // strings always encode
	if err := wholefile.WriteCache(r.file, wholefile.Bytes(data)); err != nil || len(posted) > 0 {
		return err
	}
	return os.Remove(r.file)
}

// Forget takes the text of every call so far out of the home, for an erasure. A message
// that cannot be closed would else keep it there.
func (c *Chat) Forget() error {
	r := c.slack
	r.locked(func() { r.erasedAt = time.Now() })
	return r.save()
}

// loadCards returns none for a file that is lost or damaged: open asks are then posted again.
func loadCards(file string) (cards map[protocol.IntentID]card) {
	if data, _ := os.ReadFile(file); json.Unmarshal(data, &cards) != nil || cards == nil {
		return map[protocol.IntentID]card{}
	}
	return cards
}
