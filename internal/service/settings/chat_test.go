package settings

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/agent-authority/authority/protocol"
)

const slackApp = "chat.slack:\n  app_token: xapp-1-hush\n  bot_token: xoxb-hush\n  channel: C01\n"

func TestSlackUsersInEveryForm(t *testing.T) {
	want := map[string]protocol.Principal{"U01A": "lead-operator", "W02B": "dev1-operator"}
	for _, users := range []string{
		"\n    U01A: lead-operator\n    W02B: dev1-operator",
		"\n    - U01A: lead-operator\n    - W02B = dev1-operator",
		" {U01A: lead-operator, W02B: dev1-operator}",
		" U01A=lead-operator,W02B=dev1-operator",
		` "U01A: lead-operator; W02B: dev1-operator"`,
	} {
		s := mustLoad(t, slackApp+"  users:"+users+"\n")
		if !maps.Equal(s.Chat.Slack.Users, want) || strings.Contains(fmt.Sprintf("%+v", s.Chat), "hush") {
			t.Errorf("%q gave %+v", users, s.Chat)
		}
	}
}

func TestChatMistakes(t *testing.T) {
	for text, want := range map[string]string{
		slackApp: "authority.yaml:4: chat.slack.channel: also set chat.slack.users",
		slackApp + "  users:\n    U01A: a\n    U01A: b\n": "authority.yaml:7: chat.slack.users: U01A is listed twice",
		slackApp + "  users:\n    alice: a\n":             `"alice" is not a Slack member id`,
		slackApp + "  users:\n    U01A:\n":                "U01A: want an operator's name",
		"chat.slack.users: U01A=a\n":                      "also set chat.slack.app_token and chat.slack.bot_token and chat.slack.channel",
		"chat.slack.app_token: xoxb-hush\n":               "starts with xapp-",
		"chat.ntfy.server: https://ntfy.example/hush\n":   "no topic",
		"chat.ntfy.server: http://ntfy.example\n":         "want https://",
	} {
		if _, got := load(t, text); !strings.Contains(got, want) || strings.Contains(got, "hush") {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
