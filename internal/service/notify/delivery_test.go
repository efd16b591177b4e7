package notify

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/agent-authority/authority/internal/events"
)

func TestARefusedAddressSilencesNoOther(t *testing.T) {
	t.Parallel()
	box := newMailbox(t, StartTLS)
	box.config.To = []string{"gone@example.com", "Ann <a@example.com>", "b@example.com"}
	box.config.From = box.config.To[0] // the default
	box.answer = func(_, address string) error {
		if address == "gone@example.com" {
			return &smtp.SMTPError{Code: 550, Message: "no such user"}
		}
		return nil
	}
	trial := Try(t.Context(), Config{Email: box.config}, time.Now())[0]
	if trial.OK || !strings.HasPrefix(trial.Error, "not sent to <gone@example.com>: 550") || !strings.HasSuffix(trial.Error, "the others have it") {
		t.Errorf("got %+v", trial)
	}
	if got := box.reached.all(); !slices.Equal(got, []string{"a@example.com b@example.com"}) {
		t.Errorf("reached %q", got)
	}
}

func TestAnAddressThatIsPutOffIsRetriedAloneAndHoldsUpNobody(t *testing.T) {
	box := newMailbox(t, StartTLS)
	box.config.To = []string{"a@example.com", "full@example.com"}
	var refusals atomic.Int32
	var mended atomic.Bool
	box.answer = func(_, address string) error {
		if address == "full@example.com" && !mended.Load() {
			refusals.Add(1)
			return &smtp.SMTPError{Code: 452, Message: "later"}
		}
		return nil
	}
	r := newRig(t, Config{Email: box.config})
	r.start()
	r.append("a", "", events.YoloArmed{})
	r.tickUntil("the pauses grow long", func() bool { return refusals.Load() >= 3 })
	last := r.append("b", "", events.YoloArmed{})
	box.reached.await(t, 2)
	mended.Store(true)
	r.tickUntil("both are done", func() bool { return r.lastMark() == last })
	if got := box.reached.all(); !slices.Equal(got, []string{"a@example.com", "a@example.com", "full@example.com"}) {
		t.Errorf("reached %q", got)
	}
}

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "90": 90 * time.Second, "86400": longestRetryAfter, "99999999999999999999999": longestRetryAfter,
		"Sun, 01 Mar 2026 02:01:00 GMT": time.Minute, "Sun, 01 Mar 2026 01:00:00 GMT": 0, "Fri, 01 Jan 2100 00:00:00 GMT": longestRetryAfter,
	} {
		if got := RetryAfter(http.Header{"Retry-After": {text}, "Date": {"Sun, 01 Mar 2026 02:00:00 GMT"}}); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestARepeatWaitsAsAskedAndHasTheSameID(t *testing.T) {
	hook := newEndpoint(t)
	hook.status.Store(http.StatusTooManyRequests)
	hook.RetryAfter.Store(new("300"))
	r := newRig(t, Config{Webhook: hook.webhook(Armed)})
	r.start()
	began := r.clock.Now()
	r.append("a", "", events.YoloArmed{})
	r.tickUntil("it is tried again", func() bool { return len(hook.attempts.all()) >= 2 })
	if waited := r.clock.Since(began); waited < 300*time.Second {
		t.Errorf("it was tried again after %s", waited)
	}
	r.stop()
	hook.status.Store(http.StatusOK)
	r.start()
	r.awaitMark(r.append("b", "", events.YoloArmed{}))
	var ids []string
	for _, attempt := range hook.attempts.all() {
		id := attempt.header.Get("Idempotency-Key")
		if ids = append(ids, id); !strings.Contains(attempt.body, `"id":"`+id+`"`) {
			t.Errorf("%s is not in %s", id, attempt.body)
		}
	}
	if !slices.Equal(ids, []string{"E1", "E1", "E1", "E2"}) {
		t.Errorf("got the ids %q", ids)
	}
}

func TestAShortSecretGarblesNoError(t *testing.T) {
	t.Parallel()
	hook := newEndpoint(t)
	hook.status.Store(http.StatusNotFound)
	for _, short := range []string{"e", "o", "server", "the"} {
		got := Try(t.Context(), Config{Webhook: Webhook{URL: Secret(hook.URL + "/" + short), Token: Secret(short)}}, time.Now())[0].Error
		if got != "the server answered 404 Not Found; check notify.webhook.url, format and token" {
			t.Errorf("%s: %s", short, got)
		}
		secrets := Webhook{URL: Secret("https://ntfy.example.com/" + short), Token: "t"}.secrets()
		const said = "the server: i/o timeout"
		if got := hide(said+` "POST /`+short+`" t`, secrets); got != said+` "POST (hidden)" (hidden)` {
			t.Errorf("%s: %s", short, got)
		}
	}
}
