package chat

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/service/notify"
	"github.com/agent-authority/authority/protocol"
)

const (
	// repliesSuffix names the topic to which a button posts its token. The service
	// subscribes to it, and so needs no address of its own.
	repliesSuffix = "-answers"
	// silenceLimit is over twice the 45 seconds between a server's keepalives.
	silenceLimit = 2 * time.Minute
)

// topicName leaves room for repliesSuffix within ntfy's 64 characters.
var topicName = regexp.MustCompile(`^[-_A-Za-z0-9]{1,56}$`)

// ntfyAt is the settings, and the home whose keys folder has the topic and any access token.
type ntfyAt struct {
	Ntfy
	home home.Dir
}

func (n ntfyAt) operators() []protocol.Principal { return []protocol.Principal{n.Operator} }

// space is little, since a phone offers the buttons below a notification that it has cut off.
func (ntfyAt) space() space { return space{bytes: 500, lines: 10} }

func (n ntfyAt) open(r *room) connection {
	return &ntfyLine{ntfyAt: n, room: r, taps: map[[sha256.Size]byte]protocol.Answer{}}
}

type ntfyLine struct {
	ntfyAt
	room *room

	mu sync.Mutex
	// topic is the one whose replies were last subscribed to.
	topic string
	// taps has the one answer that each live token gives, by the token's digest.
	taps map[[sha256.Size]byte]protocol.Answer
}

// readTopic makes one that cannot be guessed, if there is none.
func (l *ntfyLine) readTopic() (string, error) {
	file := l.home.Path("keys", "ntfy-topic")
	if err := wholefile.Create(file, []byte("authority-"+rand.Text()+"\n")); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	text, err := os.ReadFile(file)
	topic := strings.TrimSpace(string(text))
	if err == nil && !topicName.MatchString(topic) {
		err = errors.New(file + ` must hold a topic's name: up to 56 letters, digits, "-" and "_"`)
	}
	return topic, err
}

// request returns the body of a successful reply. Nothing that the server wrote is in its error.
func (l *ntfyLine) request(ctx context.Context, method, path, topic string, body []byte) (io.ReadCloser, error) {
	file := l.home.Path("keys", "ntfy-token")
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	token := strings.TrimSpace(string(text))
	request, err := http.NewRequestWithContext(ctx, method, l.Server+path, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("chat.ntfy.server is not an address")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := newClient(0).Do(request)
	if err != nil {
		return nil, errors.New(notify.Hide(err, topic, token))
	}
	status := response.StatusCode
	if status == http.StatusOK {
		return response.Body, nil
	}
	response.Body.Close()
	err = fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		err = fmt.Errorf("%w; check the access token in %s", err, file)
	}
	return nil, limited{err, notify.RetryAfter(response.Header)}
}

// listen also reads the taps of the last minutes, which may have come while it was away.
func (l *ntfyLine) listen(ctx context.Context) error {
	topic, err := l.readTopic()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(silenceLimit, cancel)
	defer silence.Stop()
	stream, err := l.request(ctx, http.MethodGet, "/"+topic+repliesSuffix+"/json?since=10m", topic, nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	l.mu.Lock()
	l.topic = topic
	l.mu.Unlock()
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		silence.Reset(silenceLimit)
		var line struct{ Event, Message string }
		_ = json.Unmarshal(lines.Bytes(), &line) // any other line is no event
		switch line.Event {
		case "open":
			l.room.found()
		case "message":
			l.tapped(ctx, line.Message)
		}
	}
	return errors.New("the subscription ended")
}

// tapped spends a token. Anyone may write to the topic, so other text gets no reply.
func (l *ntfyLine) tapped(ctx context.Context, token string) {
	digest := sha256.Sum256([]byte(token))
	l.mu.Lock()
	tap, live := l.taps[digest]
	delete(l.taps, digest)
	l.mu.Unlock()
	if !live {
		return
	}
	if news := l.room.answer(ctx, l.Operator, tap.ID, tap.Choice); news != "" {
		_ = l.publish(ctx, ntfyMessage{Title: "Your answer did not count", Message: news}) // the ask stands as it did
	}
}

// ntfyMessage is published as JSON, so that no text of an agent's is near a header.
type ntfyMessage struct {
	Topic    string       `json:"topic"`
	Title    string       `json:"title"`
	Message  string       `json:"message"`
	Priority int          `json:"priority,omitempty"`
	Actions  []ntfyAction `json:"actions,omitempty"`
}

type ntfyAction struct {
	Action string `json:"action"`
	Label  string `json:"label"`
	URL    string `json:"url"`
	Method string `json:"method,omitempty"`
	Body   string `json:"body,omitempty"`
	Clear  bool   `json:"clear,omitempty"`
}

func (l *ntfyLine) currentTopic() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.topic
}

func (l *ntfyLine) publish(ctx context.Context, m ntfyMessage) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	m.Topic = cmp.Or(m.Topic, l.currentTopic())
	body, _ := json.Marshal(m) // strings always encode
	reply, err := l.request(ctx, http.MethodPost, "/", m.Topic, body)
	if err == nil {
		reply.Close()
	}
	return err
}

func (l *ntfyLine) post(ctx context.Context, c card) (string, error) {
	const high = 4
	m := ntfyMessage{Topic: l.currentTopic(), Title: headline, Message: c.Text, Priority: high}
	if m.Topic == "" {
		return "", errors.New("it is not connected yet")
	}
	// The token is the body of a POST, so no address answers when it is opened or previewed.
	button := func(label string, choice protocol.Choice) {
		token := rand.Text()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.taps[sha256.Sum256([]byte(token))] = protocol.Answer{ID: c.ID, Choice: choice}
		m.Actions = append(m.Actions, ntfyAction{"http", label, l.Server + "/" + m.Topic + repliesSuffix, http.MethodPost, token, true})
	}
	if c.Whole {
		button("Allow once", protocol.ChoiceAllow)
	} else {
		m.Message = c.advice() + "\n" + m.Message
	}
	button("Deny", protocol.ChoiceDeny)
	if c.Link != "" {
		m.Actions = append(m.Actions, ntfyAction{Action: "view", Label: "Open the inbox", URL: c.Link})
	}
	if err := l.publish(ctx, m); err != nil {
		return "", errors.Join(err, l.close(ctx, c, ""))
	}
	return "sent", nil
}

func (l *ntfyLine) close(_ context.Context, c card, _ string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.taps, func(_ [sha256.Size]byte, tap protocol.Answer) bool { return tap.ID == c.ID })
	return nil
}
