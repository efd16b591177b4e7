package notify

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/jsonout"
)

// slackText escapes the three characters from which Slack makes links and
// mentions even when its markup is off.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

type slackMessage struct {
	Text        string `json:"text"`
	Markup      bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

func (w Webhook) encode(m message) (body []byte, header http.Header, err error) {
	header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Authority"}, "Idempotency-Key": {string(m.ID)}}
	if w.Token != "" {
		header.Set("Authorization", "Bearer "+strings.TrimSpace(string(w.Token)))
	}
	switch w.Format {
	case Slack:
		body, err = jsonout.Marshal(slackMessage{Text: m.title() + "\n" + slackText.Replace(m.Detail)})
	case Ntfy:
		body = []byte(m.Detail)
		header.Set("Content-Type", "text/plain; charset=utf-8")
		header.Set("Title", m.title())
		if m.URL != "" {
			header.Set("Click", m.URL)
		}
		if m.Kind == AskWaiting || m.Kind == DisarmedStrikes {
			header.Set("Priority", "high")
		}
	default:
		body, err = jsonout.Marshal(m)
	}
	return body, header, err
}

func (w Webhook) deliver(ctx context.Context, m message) error {
	body, header, err := w.encode(m)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(w.URL), bytes.NewReader(body))
	if err != nil {
		return &failure{text: "notify.webhook.url is not an address", final: true}
	}
	request.Header, request.Close = header, true
	// Following a redirect would turn the POST into a GET, and call it a success.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	// Nothing that the server wrote is repeated: it may echo the address.
	text := fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
	if status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests {
		return &failure{text: text, wait: RetryAfter(response.Header)}
	}
	return &failure{text: text + "; check notify.webhook.url, format and token", final: true}
}

// longestRetryAfter keeps one answer from silencing the channel for days.
const longestRetryAfter = 10 * time.Minute

// RetryAfter reads Retry-After, which holds seconds or a date. A date is counted
// from the server's own, since its clock may differ from ours.
func RetryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if at, err := http.ParseTime(text); err == nil {
		now, err := http.ParseTime(header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		return max(0, min(at.Sub(now), longestRetryAfter))
	}
	seconds, _ := strconv.ParseUint(text, 10, 32) // 0 if it is no number, and the largest if it is too large
	return min(time.Duration(seconds)*time.Second, longestRetryAfter)
}

// secrets lists the address and its parts as a server might echo them. The path
// keeps its slash, which tells a topic such as /server from the word.
func (w Webhook) secrets() []string {
	secrets := []string{string(w.URL), string(w.Token)}
	if address, err := url.Parse(string(w.URL)); err == nil {
		password, _ := address.User.Password()
		path := strings.TrimRight(address.EscapedPath(), "/")
		secrets = append(secrets, password, address.RawQuery, address.Host+path, path, address.Host, address.Hostname())
	}
	return secrets
}
