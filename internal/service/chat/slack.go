package chat

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/agent-authority/authority/internal/base/wait"
	"github.com/agent-authority/authority/internal/service/notify"
	"github.com/agent-authority/authority/protocol"
)

// repeatsWithin is longer than Slack goes on repeating an envelope.
const repeatsWithin = 10 * time.Minute

func (s Slack) operators() []protocol.Principal {
	return slices.Compact(slices.Sorted(maps.Values(s.Users)))
}

// space stays below the 3,000 characters that Slack gives a text in a block.
func (Slack) space() space { return space{bytes: 2800, lines: 40} }

func (s Slack) open(r *room) connection {
	api := slack.New(string(s.BotToken), slack.OptionAppLevelToken(string(s.AppToken)),
		slack.OptionAPIURL(s.Server+"/api/"), slack.OptionHTTPClient(newClient(requestTimeout)))
	return &slackLine{Slack: s, room: r, api: api, heard: map[string]time.Time{}}
}

type slackLine struct {
	Slack
	room *room
	api  *slack.Client
	// heard has the recent clicks. Only listen uses it.
	heard map[string]time.Time
}

// worded returns err without the tokens, and with any time to wait.
func (l *slackLine) worded(err error) error {
	if err == nil {
		return nil
	}
	hidden := errors.New(notify.Hide(err, string(l.AppToken), string(l.BotToken)))
	if refusal, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return limited{hidden, max(refusal.RetryAfter, time.Second)}
	}
	return hidden
}

// listen leaves reconnecting to the library, which gives up only on a bad token.
func (l *slackLine) listen(ctx context.Context) error {
	if _, err := l.api.AuthTestContext(ctx); err != nil {
		return blame("chat.slack.bot_token", l.worded(err))
	}
	socket, ended := socketmode.New(l.api), make(chan error, 1)
	go func() { ended <- socket.RunContext(ctx) }()
	var clicks sync.WaitGroup
	defer clicks.Wait()
	for {
		select {
		case err := <-ended:
			return blame("chat.slack.app_token", l.worded(err))
		case event := <-socket.Events:
			if event.Request != nil && event.Request.EnvelopeID != "" {
				_ = socket.AckCtx(ctx, event.Request.EnvelopeID, nil) // first, as Slack allows 3 seconds; it repeats what is lost
			}
			switch data := event.Data.(type) {
			case *slack.ConnectingEvent:
				l.room.lost(nil)
			case *slack.ConnectionErrorEvent:
				l.room.lost(l.worded(data.ErrorObj))
			case slack.InteractionCallback:
				for _, action := range data.ActionCallback.BlockActions {
					if l.isNew(data.User.ID + " " + action.ActionTs + " " + action.Value) {
						clicks.Go(func() { l.clicked(ctx, data.User.ID, data.Container.ChannelID, action) })
					}
				}
			}
			if event.Type == socketmode.EventTypeHello {
				l.room.found()
			}
		}
	}
}

// blame names the setting if Slack has refused its token.
func blame(setting string, err error) error {
	if slices.Contains([]string{"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}, err.Error()) {
		return errors.New(err.Error() + "; check " + setting)
	}
	return err
}

// isNew knows a click by its own marks, since a repeat may come in another envelope.
func (l *slackLine) isNew(click string) bool {
	maps.DeleteFunc(l.heard, func(_ string, at time.Time) bool { return time.Since(at) > repeatsWithin })
	_, known := l.heard[click]
	l.heard[click] = time.Now()
	return !known
}

func (l *slackLine) clicked(ctx context.Context, user, channel string, action *slack.BlockAction) {
	choice := protocol.Choice(action.ActionID)
	if choice != protocol.ChoiceAllow && choice != protocol.ChoiceDeny {
		return // the button that opens the inbox is reported too
	}
	news := "Nothing was done: your member id, " + user + ", is not in chat.slack.users in the authority's settings."
	if operator, ok := l.Users[user]; ok {
		news = l.room.answer(ctx, operator, protocol.IntentID(action.Value), choice)
	}
	for try := 0; news != "" && try < quickTries; try++ {
		_, err := l.api.PostEphemeralContext(ctx, channel, user, content("Your answer did not count", slack.NewRichTextBlock("", words(news))))
		if err == nil || !wait.For(ctx, max(retryAfter(l.worded(err)), time.Second)) {
			return
		}
	}
}

func (l *slackLine) post(ctx context.Context, c card) (string, error) {
	button := func(id, label string) *slack.ButtonBlockElement {
		return slack.NewButtonBlockElement(id, string(c.ID), slack.NewTextBlockObject(slack.PlainTextType, label, false, false))
	}
	text, buttons := []slack.RichTextElement{words(headline), verbatim(c.Text)}, []slack.BlockElement{}
	if c.Whole {
		buttons = append(buttons, button(string(protocol.ChoiceAllow), "Allow once").WithStyle(slack.StylePrimary))
	} else {
		text = append(text, words(c.advice()))
	}
	buttons = append(buttons, button(string(protocol.ChoiceDeny), "Deny").WithStyle(slack.StyleDanger))
	if c.Link != "" {
		buttons = append(buttons, button("inbox", "Open the inbox").WithURL(c.Link))
	}
	channel, stamp, err := l.api.PostMessageContext(ctx, l.Channel, slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
		content(headline, slack.NewRichTextBlock("", text...), slack.NewActionBlock("", buttons...)))
	if err != nil {
		return "", l.worded(err)
	}
	return channel + " " + stamp, nil
}

func (l *slackLine) close(ctx context.Context, c card, outcome string) error {
	channel, stamp, _ := strings.Cut(c.Message, " ")
	call := cmp.Or(c.Text, "authority explain "+string(c.ID))
	_, _, _, err := l.api.UpdateMessageContext(ctx, channel, stamp, content("An ask was settled", slack.NewRichTextBlock("", words(outcome), verbatim(call))))
	return l.worded(err)
}

// content is a message's blocks. Slack reads markup in its summary, which must be fixed text.
func content(summary string, blocks ...slack.Block) slack.MsgOption {
	return slack.MsgOptionCompose(slack.MsgOptionText(summary, false), slack.MsgOptionBlocks(blocks...))
}

// In rich text a mention, a link or a style is an element of its own, so a text element is only text.
func words(text string) slack.RichTextElement {
	return slack.NewRichTextSection(slack.NewRichTextSectionTextElement(text, nil))
}

func verbatim(text string) slack.RichTextElement {
	return &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(text, nil)}}
}
