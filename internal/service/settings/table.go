package settings

import (
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/service/notify"
)

// setting is one row of the table.
type setting struct {
	key string
	// preset is the default, as a user would write it.
	preset string
	// flag is the help of the setting's flag, if it has one.
	flag string
	// list makes the flag repeatable.
	list bool
	// pairs lets the file give a list as lines of "name: value".
	pairs bool
	store func(value) error
}

// table lists every setting, each stored into its field of s. A new one also
// needs its lines in config/authority.yaml and docs/settings.md.
func table(s *Settings) []setting {
	desktop, webhook, email := &s.Notify.Desktop, &s.Notify.Webhook, &s.Notify.Email
	return []setting{
		{key: "realm", preset: "default", store: one(&s.Realm, realm),
			flag: "the `name` of this authority and its log"},
		{key: "listen", store: one(&s.Listen, optional(listenAddress)),
			flag: "also serve other machines, over TLS, on `host:port`"},
		{key: "advertise", store: many(&s.Advertise, commas, advertisedAddress), list: true,
			flag: "an `address` by which other machines reach this one (repeatable)"},
		{key: "metrics.listen", store: one(&s.MetricsListen, optional(listenAddress)),
			flag: "serve Prometheus metrics and /healthz, over plain HTTP, on `host:port`"},
		{key: "autostart", preset: "true", store: one(&s.Autostart, boolean)},
		{key: "log_level", preset: "info", store: one(&s.LogLevel, logLevel),
			flag: "the `level` of the service's diagnostics: debug, info, warn or error"},

		{key: "retention", preset: "off", store: one(&s.Retention.Age, optional(retention))},
		{key: "archive", store: one(&s.Retention.Archive, optional(filePath))},

		{key: "ask.unattended", preset: "deny", store: one(&s.Ask.Unattended, oneOf(Deny, Wait))},
		{key: "ask.timeout", preset: "10m", store: one(&s.Ask.Timeout, duration.Parse)},
		{key: "link.timeout", preset: "30s", store: one(&s.Link.Timeout, duration.Parse)},

		{key: "guard.mode", preset: "always", store: one(&s.Guard.Mode, guardMode)},
		{key: "guard.packs", store: many(&s.Guard.Packs, words, oneOf(ruleset.SecretsPack, ruleset.WorkLossPack))},
		{key: "guard.max_strikes", preset: "3", store: one(&s.MaxStrikes, wholeNumber(0, 1_000_000))},
		{key: "guard.protected_paths", store: many(&s.Guard.ProtectedPaths, commas, plain[string])},
		{key: "guard.patterns", store: many(&s.Guard.Patterns, lines, expression)},
		{key: "guard.builtin_commands", preset: "true", store: one(&s.Guard.NoBuiltinCommands, negated)},
		{key: "guard.builtin_paths", preset: "true", store: one(&s.Guard.NoBuiltinPaths, negated)},

		{key: "notify.desktop.enabled", preset: "true", store: one(&desktop.Enabled, boolean)},
		{key: "notify.desktop.events", preset: "ask-waiting", store: kinds(&desktop.Events)},
		{key: "notify.desktop.command", store: many(&desktop.Command, arguments, plain[string])},

		{key: "notify.webhook.url", store: one(&webhook.URL, optional(webhookURL))},
		{key: "notify.webhook.format", preset: "json", store: one(&webhook.Format, oneOf(notify.JSON, notify.Slack, notify.Ntfy))},
		{key: "notify.webhook.token", store: one(&webhook.Token, plain[notify.Secret])},
		{key: "notify.webhook.events", preset: "all", store: kinds(&webhook.Events)},

		{key: "notify.email.host", store: one(&email.Host, optional(hostName))},
		{key: "notify.email.port", store: one(&email.Port, optional(wholeNumber(1, 65535)))},
		{key: "notify.email.tls", store: one(&email.TLS, optional(oneOf(notify.StartTLS, notify.ImplicitTLS, notify.NoTLS)))},
		{key: "notify.email.username", store: one(&email.Username, plain[string])},
		{key: "notify.email.password", store: one(&email.Password, plain[notify.Secret])},
		{key: "notify.email.from", store: one(&email.From, optional(mailbox))},
		{key: "notify.email.to", store: many(&email.To, commas, mailbox)},
		{key: "notify.email.ca_file", store: one(&email.CAFile, optional(filePath))},
		{key: "notify.email.events", preset: "all", store: kinds(&email.Events)},

		{key: "chat.slack.channel", store: one(&s.Chat.Slack.Channel, optional(plain[string]))},
		{key: "chat.slack.users", store: slackUsers(&s.Chat.Slack.Users), pairs: true},
		{key: "chat.slack.app_token", store: one(&s.Chat.Slack.AppToken, optional(slackToken("xapp-")))},
		{key: "chat.slack.bot_token", store: one(&s.Chat.Slack.BotToken, optional(slackToken("xoxb-")))},
		{key: "chat.slack.server", preset: "https://slack.com", store: one(&s.Chat.Slack.Server, chatServer)},
		{key: "chat.ntfy.server", store: one(&s.Chat.Ntfy.Server, optional(chatServer))},
		{key: "chat.ntfy.operator", preset: "operator", store: one(&s.Chat.Ntfy.Operator, principalName)},

		{key: "web.public_url", store: one(&s.Notify.Inbox.PublicURL, PublicURL)},
	}
}

func (e setting) variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(e.key, ".", "_"))
}

func (e setting) flagName() string { return strings.NewReplacer(".", "-", "_", "-").Replace(e.key) }

func logLevel(text string) (level slog.Level, err error) {
	if fold(text) == "warning" {
		return slog.LevelWarn, nil
	}
	name, err := oneOf("debug", "info", "warn", "error")(text)
	if err != nil {
		return level, err
	}
	return level, level.UnmarshalText([]byte(name))
}

// guardMode also takes the words for yes and no, since YAML tools rewrite an
// unquoted off as false.
func guardMode(text string) (ruleset.GuardMode, error) {
	switch on, err := boolean(text); {
	case err != nil:
		return oneOf(ruleset.GuardAlways, ruleset.GuardYoloOnly, ruleset.GuardOff)(text)
	case on:
		return ruleset.GuardAlways, nil
	}
	return ruleset.GuardOff, nil
}

// retention wants days, in so many words: "90" and "6m" would be minutes, and "1.000d" one day.
func retention(text string) (time.Duration, error) {
	if on, err := boolean(text); err == nil && !on {
		return 0, nil
	}
	age, err := duration.Parse(text)
	if err != nil || age < 24*time.Hour || !strings.ContainsAny(text, "dhDH") || strings.Contains(text, ".") {
		return 0, fmt.Errorf("%q is not off, or a day or more written like 90d", text)
	}
	return age, nil
}
