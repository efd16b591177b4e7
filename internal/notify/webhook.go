package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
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
	header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Authority"}}
	if w.Token != "" {
		header.Set("Authorization", "Bearer "+strings.TrimSpace(string(w.Token)))
	}
	switch w.Format {
	case Slack:
		body, err = json.Marshal(slackMessage{Text: m.title() + "\n" + slackText.Replace(m.Detail)})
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
		body, err = json.Marshal(m)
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
		return &failure{text: text}
	}
	return &failure{text: text + "; check notify.webhook.url, format and token", final: true}
}

func (w Webhook) secrets() []string {
	secrets := []string{string(w.URL), string(w.Token)}
	if address, err := url.Parse(string(w.URL)); err == nil {
		password, _ := address.User.Password()
		secrets = append(secrets, password, address.RawQuery, strings.Trim(address.EscapedPath(), "/"), address.Host, address.Hostname())
	}
	return secrets
}
