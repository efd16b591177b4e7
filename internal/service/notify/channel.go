package notify

import (
	"context"
	"errors"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/agent-authority/authority/internal/events"
)

// The channels' names.
const (
	desktopName = "desktop"
	webhookName = "webhook"
	emailName   = "email"
)

// sendTimeout bounds one attempt.
const sendTimeout = 20 * time.Second

// channel is one way to a person.
type channel struct {
	name    string
	kinds   []Kind
	deliver func(context.Context, message) error
	// secrets are kept out of the errors that deliver does not word as a failure.
	secrets []string
}

// channels returns those that are on.
func (c Config) channels() (on []channel) {
	if argv := c.Desktop.argv(); c.Desktop.Enabled && argv != nil {
		on = append(on, channel{name: desktopName, kinds: c.Desktop.Events, deliver: c.Inbox.linking(true, c.Desktop.deliver)})
	}
	if c.Webhook.URL != "" {
		deliver := c.Inbox.linking(onLoopback(string(c.Webhook.URL)), c.Webhook.deliver)
		on = append(on, channel{webhookName, c.Webhook.Events, deliver, c.Webhook.secrets()})
	}
	if c.Email.Host != "" {
		on = append(on, channel{name: emailName, kinds: c.Email.Events, deliver: c.Inbox.linking(false, c.Email.deliver)})
	}
	return on
}

// failure is why an attempt failed, in words that hold no secret.
type failure struct {
	text string
	// final says that another attempt would fail the same way.
	final bool
	// partial says that some of the recipients have the message.
	partial bool
	// wait is how long the server asked to be left alone.
	wait time.Duration
}

func (f *failure) Error() string { return f.text }

// send makes one attempt, and returns nil if it worked.
func (c channel) send(ctx context.Context, m message) *failure {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := c.deliver(ctx, m)
	if err == nil {
		return nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &failure{text: "no answer in " + sendTimeout.String()}
	}
	failed, worded := errors.AsType[*failure](err)
	if !worded {
		failed = &failure{text: Hide(err, c.secrets...)}
	}
	failed.text = quote(failed.text)
	return failed
}

// Trial is how a test message fared on one channel.
type Trial struct {
	Channel string `json:"channel"`
	OK      bool   `json:"ok"`
	Error   string `json:"error,omitempty"`
}

// Try sends a test message once on every channel that is on.
func Try(ctx context.Context, config Config, now time.Time) []Trial {
	trials := []Trial{}
	m := message{Kind: Test, Detail: "Notifications reach you on this channel.", At: now.UTC(), ID: events.ID(ulid.Make().String()), receipts: receipts{}}
	for _, c := range config.channels() {
		trial := Trial{Channel: c.name, OK: true}
		if failed := c.send(ctx, m); failed != nil {
			trial.OK, trial.Error = false, failed.text
		}
		trials = append(trials, trial)
	}
	return trials
}
