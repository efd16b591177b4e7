package settings

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/agent-authority/authority/internal/service/chat"
	"github.com/agent-authority/authority/internal/service/notify"
	"github.com/agent-authority/authority/protocol"
)

var (
	memberID = regexp.MustCompile(`^[UW][A-Z0-9]{2,}$`)
	// pairSign joins the halves of a pair that is written as one text.
	pairSign = regexp.MustCompile(`\s*[=:]\s*`)
)

// chatServer never repeats the text in its error: it may hold a topic or a password.
func chatServer(text string) (string, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.User != nil || strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" || parsed.Fragment != "" {
		return "", errors.New("want https:// and a host alone, with no topic or other path")
	}
	ip, _ := netip.ParseAddr(parsed.Hostname())
	if local := ip.IsLoopback() || parsed.Hostname() == "localhost"; parsed.Scheme != "https" && (parsed.Scheme != "http" || !local) {
		return "", errors.New("want https://: over plain HTTP, anyone on the way could answer")
	}
	return parsed.Scheme + "://" + parsed.Host, nil
}

func slackToken(prefix string) parser[notify.Secret] {
	shape := regexp.MustCompile(`^` + prefix + `[!-~]+$`)
	return func(text string) (notify.Secret, error) {
		if !shape.MatchString(text) {
			return "", fmt.Errorf("want the token that starts with %s", prefix)
		}
		return notify.Secret(text), nil
	}
}

func principalName(text string) (protocol.Principal, error) {
	if text = strings.TrimSpace(text); !protocol.ValidName(text) {
		return "", errors.New("want an operator's name, as `authority creds list` shows it")
	}
	return protocol.Principal(text), nil
}

// slackUsers reads pairs of a member's id and an operator. A display name will not do: anyone can take one.
func slackUsers(field *map[string]protocol.Principal) func(value) error {
	split := func(text string) ([]string, error) {
		return words(pairSign.ReplaceAllString(strings.Trim(text, "{} \t\n"), "="))
	}
	return func(v value) error {
		return many(new([]string), split, func(text string) (string, error) {
			pair := append(pairSign.Split(text, 2), "")
			member := strings.TrimSpace(pair[0])
			operator, err := principalName(pair[1])
			switch {
			case !memberID.MatchString(member):
				return "", fmt.Errorf(`%.20q is not a Slack member id; want pairs like "U012AB3CD: dev1-operator"`, member)
			case err != nil:
				return "", fmt.Errorf("%s: %w", member, err)
			case (*field)[member] != "":
				return "", fmt.Errorf("%s is listed twice; remove one", member)
			}
			if *field == nil {
				*field = map[string]protocol.Principal{}
			}
			(*field)[member] = operator
			return member, nil
		})(v)
	}
}

// checkSlack wants all of Slack's settings, or none but the tokens, which may stay in the environment.
func checkSlack(s chat.Slack, places map[string]string) error {
	given := "chat.slack.channel"
	if s.Channel == "" {
		if given = "chat.slack.users"; len(s.Users) == 0 {
			return nil
		}
	}
	var missing []string
	for i, set := range []bool{s.AppToken != "", s.BotToken != "", s.Channel != "", len(s.Users) > 0} {
		if !set {
			missing = append(missing, "chat.slack."+[]string{"app_token", "bot_token", "channel", "users"}[i])
		}
	}
	if missing == nil {
		return nil
	}
	return fmt.Errorf("%s: %s: also set %s", places[given], given, strings.Join(missing, " and "))
}
