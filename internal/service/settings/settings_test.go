package settings

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/spf13/pflag"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/service/chat"
	"github.com/agent-authority/authority/internal/service/notify"
)

func TestMain(m *testing.M) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, variablePrefix) {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

// load reads a file with this text, and leaves the home's name out of the result.
func load(t *testing.T, text string, args ...string) (Settings, string) {
	t.Helper()
	dir := home.Dir(t.TempDir())
	if text != "" {
		if err := os.WriteFile(dir.Settings(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	s, err := Load(dir, flags)
	if err != nil {
		return s, strings.ReplaceAll(err.Error(), string(dir)+"/", "")
	}
	s.Notify.StateFile, s.Notify.Inbox.Home, s.text, s.setsAny = "", "", "", false
	for i, warning := range s.Warnings {
		s.Warnings[i] = strings.ReplaceAll(warning, string(dir)+"/", "")
	}
	return s, ""
}

func mustLoad(t *testing.T, text string, args ...string) Settings {
	t.Helper()
	s, fault := load(t, text, args...)
	if fault != "" {
		t.Fatalf("%q: %s", text, fault)
	}
	return s
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "\n", "# nothing\n", "---\n", "guard:\n  # mode: off\nask:\n  timeout:\n"} {
		same(t, mustLoad(t, text), Settings{
			Realm: "default", Autostart: true, Ask: Ask{Deny, 10 * time.Minute}, Link: Link{30 * time.Second},
			Guard: ruleset.GuardSettings{Mode: ruleset.GuardAlways}, MaxStrikes: 3, LogLevel: slog.LevelInfo,
			Chat: chat.Config{Slack: chat.Slack{Server: "https://slack.com"}, Ntfy: chat.Ntfy{Operator: "operator"}},
			Notify: notify.Config{
				Desktop: notify.Desktop{Enabled: true, Events: []notify.Kind{notify.AskWaiting}},
				Webhook: notify.Webhook{Format: notify.JSON, Events: notify.Kinds()},
				Email:   notify.Email{Events: notify.Kinds()},
			},
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const clean = "ask:\n  unattended: wait\n  timeout: 90m\nguard:\n  mode: off\n  max_strikes: 0\n  packs: [secrets, work-loss]\n  builtin_paths: no\n"
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+clean)))
	for _, text := range []string{
		clean, "\uFEFF" + clean, string(wide), strings.ToUpper(clean), "---\n" + clean + "...\n",
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "  ", "\t"), strings.ReplaceAll(clean, "  ", "\u00a0\u00a0"),
		strings.Replace(clean, "  ", "\t", 1), strings.Replace(strings.ReplaceAll(clean, "  ", "    "), "    ", "\t", 1), strings.ReplaceAll(clean, ": ", ":\u00a0"),
		"ask.unattended: wait\nask.timeout: 90\nguard.mode: false\nguard.maxStrikes: '0'\nguard:\n  packs: secrets, work_loss\n  builtin-paths: Off",
		`{"ask": {"unattended": "wait", "timeout": "1h30m",}, "guard": {"mode": "off", "max_strikes": 0, "packs": ["secrets", "work-loss"], "builtin_paths": false}}`,
	} {
		same(t, mustLoad(t, text).Decision(), events.Settings{
			Guard:          ruleset.GuardSettings{Mode: ruleset.GuardOff, Packs: []ruleset.GuardPack{ruleset.SecretsPack, ruleset.WorkLossPack}, NoBuiltinPaths: true},
			WaitUnattended: true, AskTimeoutMS: 90 * 60_000, LinkTimeoutMS: 30_000,
		})
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"ask:\n  timout: 5m":                          `authority.yaml:2: unknown setting "ask.timout"; the nearest is "ask.timeout"`,
		"gaurd:\n  mode: off":                         `authority.yaml:1: unknown setting "gaurd.mode"; the nearest is "guard.mode"`,
		"guard:\nmax_strikes: 2":                      `authority.yaml:2: unknown setting "max_strikes"; the nearest is "guard.max_strikes"`,
		"\nguard.mode: of":                            `authority.yaml:2: guard.mode: "of" is not always, yolo-only or off; did you mean "off"?`,
		"guard: off":                                  `authority.yaml:1: want lines of "name: value", with a blank after the colon, for settings such as guard.mode`,
		"autostart=false":                             `authority.yaml:1: want lines of "name: value"`,
		"autostart: maybe":                            `authority.yaml:1: autostart: "maybe" is not true or false`,
		"ask.timeout: 0":                              `authority.yaml:1: ask.timeout: "0" is not more than zero`,
		"ask.timeout: [1m]":                           `authority.yaml:1: ask.timeout: takes one value`,
		"retention: 6m":                               `authority.yaml:1: retention: "6m" is not off, or a day or more`,
		"retention: 1.000d":                           `authority.yaml:1: retention: "1.000d" is not off, or a day or more`,
		"guard.max_strikes: -1":                       `"-1" is not a whole number from 0`,
		"guard.packs: [secret]":                       `did you mean "secrets"?`,
		"guard.patterns:\n- a: b":                     `authority.yaml:2: guard.patterns takes a list of plain values`,
		"guard.mode: off\nguard:\n  mode: always":     `authority.yaml:3: guard.mode is set twice, here and at authority.yaml:1`,
		"guard:\n  mode: off\n packs: []":             `authority.yaml: yaml: line 2`,
		"guard: &a\n  mode: *a":                       `guard.mode takes a plain value`,
		"realm: caf\xe9":                              `authority.yaml: line 1, column 11`,
		"guard.patterns:\n  - a\n  - (b":              "authority.yaml:3: guard.patterns: error parsing regexp: missing closing ): `(b`",
		"listen: 4222":                                `listen: "4222" is not a host and port`,
		"realm: a.b\nlog_level: loud":                 "\nauthority.yaml:2: log_level",
		"notify.desktop.command: say 'a b'":           `no shell reads this command`,
		"notify.webhook.url: example.com/hunter2":     `notify.webhook.url: want a full address`,
		"notify.email.password: !hunter2":             `notify.email.password takes a plain value; put quotes`,
		"notify.email.password: *hunter2":             `authority.yaml: a value starts with "*"`,
		"notify.email.host: mail.example.com":         `authority.yaml:1: notify.email.host: also set notify.email.to`,
		"#" + strings.Repeat(" ", maxFileBytes) + "x": `over the limit of 1 MiB`,

		"notify.email: {host: h, to: a@b.c, tls: none, username: u, password: hunter2}": `a password is never sent in the clear`,
	} {
		if _, fault := load(t, text); !strings.Contains(fault, want) || strings.Contains(fault, "hunter2") {
			t.Errorf("%.80q\n got %s\nwant %s", text, fault, want)
		}
	}
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	t.Setenv("AUTHORITY_REALM", "variable")
	t.Setenv("AUTHORITY_ASK_TIMEOUT", "2s")
	t.Setenv("AUTHORITY_GUARD_PACKS", "secrets,work-loss")
	t.Setenv("AUTHORITY_GUARD_PROTECTED_PATHS", "none")
	t.Setenv("AUTHORITY_GUARD_PATTERNS", "a{1,3} b")
	t.Setenv("AUTHORITY_AUTOSTART", "")
	s := mustLoad(t, "realm: file\nask.timeout: 1h\nautostart: no\nlog_level: debug\nguard.protected_paths: [/a]",
		"--realm", "flag", "--advertise", "a.example,b.example:1", "--advertise", "::1", "--listen", ":0")
	same(t, fmt.Sprintln(s.Realm, s.Ask.Timeout, s.Autostart, s.LogLevel, s.Advertise, s.Listen), "flag 2s false DEBUG [a.example b.example:1 ::1] :0\n")
	same(t, s.Guard, ruleset.GuardSettings{Mode: ruleset.GuardAlways, Packs: []ruleset.GuardPack{ruleset.SecretsPack, ruleset.WorkLossPack}, Patterns: []string{"a{1,3} b"}})

	t.Setenv("AUTHORITY_ASK_UNATTENDED", "allow")
	_, fault := load(t, "", "--realm", "a b")
	same(t, fault, `--realm: realm: "a b" is not a name of 1 to 64 letters, digits, "-" and "_"`+"\n"+
		`AUTHORITY_ASK_UNATTENDED: ask.unattended: "allow" is not deny or wait`)
}

func TestWarnings(t *testing.T) {
	for _, name := range []string{"ASK_TIMOUT", "HOME", "CREDS", "OPERATOR_CREDS", "PARENT_SESSION", "TEST_X"} {
		t.Setenv(variablePrefix+name, "x")
	}
	s := mustLoad(t, "guard:\n  patterns:\n    - ^a\\s\n  protected_paths: [~, ~/a]")
	same(t, s.Guard, ruleset.GuardSettings{Mode: ruleset.GuardAlways, Patterns: []string{`^a\s`}, ProtectedPaths: []string{"~", "~/a"}})
	same(t, s.Warnings, []string{
		"AUTHORITY_ASK_TIMOUT is not a setting and has no effect; the nearest is AUTHORITY_ASK_TIMEOUT",
	})
}

func TestEmail(t *testing.T) {
	t.Parallel()
	s := mustLoad(t, "notify:\n  email: {host: h, port: 465, to: a@b.c, username: u, password: 0123, events: [idle, disarmed]}")
	same(t, s.Notify.Email, notify.Email{
		Host: "h", Port: 465, TLS: notify.ImplicitTLS, Username: "u", Password: "0123", From: "a@b.c", To: []string{"a@b.c"},
		Events: []notify.Kind{notify.DisarmedManual, notify.DisarmedExpired, notify.DisarmedStrikes, notify.Idle},
	})
	if printed := fmt.Sprintf("%v %+v", s, s); strings.Contains(printed, "0123") {
		t.Errorf("the password shows in %s", printed)
	}
}

func TestTheAnnotatedFileAndTheManualAreComplete(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	var keys []string
	for _, entry := range table(new(Settings)) {
		keys = append(keys, entry.key)
		if row := fmt.Sprintf("| `%s` | `%s` |", entry.key, entry.preset); entry.preset != "" && !strings.Contains(string(manual), row) {
			t.Errorf("docs/settings.md has no row %s", row)
		}
	}
	slices.Sort(keys)
	for text, pattern := range map[string]string{config.Settings: `(?m)^#([a-z_.]+):`, string(manual): "(?m)^\\| `([a-z_.]+)` \\|"} {
		var listed []string
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			listed = append(listed, match[1])
		}
		slices.Sort(listed)
		same(t, listed, keys)
	}
	uncommented := regexp.MustCompile(`(?m)^#([a-z])`).ReplaceAllString(config.Settings, "$1")
	same(t, mustLoad(t, uncommented), mustLoad(t, ""))
	same(t, mustLoad(t, config.Settings), mustLoad(t, ""))
}
