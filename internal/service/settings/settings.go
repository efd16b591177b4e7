// Package settings reads an authority's settings from flags, AUTHORITY_*
// variables and authority.yaml, in that order of precedence.
package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/service/chat"
	"github.com/agent-authority/authority/internal/service/notify"
	"github.com/agent-authority/authority/protocol"
)

// Settings is every setting, checked. docs/settings.md describes each.
type Settings struct {
	Realm         protocol.Realm
	Listen        string
	Advertise     []string
	MetricsListen string
	Autostart     bool
	Retention     Retention
	Ask           Ask
	Link          Link
	// Links has the command of each link that the service runs.
	Links      map[protocol.Principal][]string
	Guard      ruleset.GuardSettings
	MaxStrikes int
	Notify     notify.Config
	Chat       chat.Config
	LogLevel   slog.Level
	// Warnings are faults that were passed over, each naming its place.
	Warnings []string

	// text is the file's, and setsAny says that it holds more than comments.
	text    string
	setsAny bool
}

// Retention says how long events stay in the log.
type Retention struct {
	// Age is 0 for ever.
	Age time.Duration
	// Archive is the folder to which they are copied first, if any.
	Archive string
}

// Unattended says what becomes of an ask that nobody is there to answer.
type Unattended string

// The choices for an unattended ask.
const (
	Deny Unattended = "deny"
	Wait Unattended = "wait"
)

// Ask is the settings of open asks.
type Ask struct {
	Unattended Unattended
	Timeout    time.Duration
}

// Link is the settings of the chain's links.
type Link struct {
	Timeout time.Duration
}

// Decision returns the settings that affect decisions, as the log keeps them.
func (s Settings) Decision() events.Settings {
	return events.Settings{
		Guard:          s.Guard,
		MaxStrikes:     s.MaxStrikes,
		WaitUnattended: s.Ask.Unattended == Wait,
		AskTimeoutMS:   s.Ask.Timeout.Milliseconds(),
		LinkTimeoutMS:  s.Link.Timeout.Milliseconds(),
	}
}

// Defaults returns the settings of an authority that sets none.
func Defaults() (s Settings) {
	for _, entry := range table(&s) {
		_ = entry.store(value{text: entry.preset}) // every default is valid
	}
	return s
}

// AddFlags adds the flags of `authority serve`.
func AddFlags(flags *pflag.FlagSet) {
	for _, entry := range table(new(Settings)) {
		switch {
		case entry.flag == "":
		case entry.list:
			flags.StringSlice(entry.flagName(), nil, entry.flag)
		default:
			flags.String(entry.flagName(), entry.preset, entry.flag)
		}
	}
}

// Read reads the settings as the file has them. It need not exist, and flags may
// be nil. The error lists every fault found, one on each line.
func Read(dir home.Dir, flags *pflag.FlagSet) (Settings, error) {
	text, err := readText(dir.Settings())
	if err != nil {
		return Settings{}, err
	}
	return parse(dir, flags, text)
}

func parse(dir home.Dir, flags *pflag.FlagSet, text string) (Settings, error) {
	s := Settings{text: text}
	entries := table(&s)
	inFile, links, err := parseFile(dir.Settings(), text, entries)
	s.Links, s.setsAny = links, len(inFile)+len(links) > 0
	faults := []error{err}
	layers := viper.New()
	faults = append(faults, layers.MergeConfigMap(inFile))
	places := map[string]string{}
	for _, entry := range entries {
		given, err := entry.lookUp(layers, flags)
		if err == nil {
			err = entry.store(given)
		}
		if item, ok := errors.AsType[itemError](err); ok {
			given.place = item.place
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %s: %w", given.place, entry.key, err))
		}
		places[entry.key] = given.place
	}
	if err := errors.Join(faults...); err != nil {
		return Settings{}, err
	}
	if err := errors.Join(completeEmail(&s.Notify.Email, places), checkSlack(s.Chat.Slack, places)); err != nil {
		return Settings{}, err
	}
	s.Notify.StateFile, s.Notify.Inbox.Home = dir.Path("notify-state.json"), dir
	s.Warnings = append(s.Warnings, unreadFiles(dir)...)
	s.Warnings = append(s.Warnings, unreadVariables(os.Environ(), entries)...)
	return s, nil
}

// lookUp returns the value of the layer that wins.
func (e setting) lookUp(layers *viper.Viper, flags *pflag.FlagSet) (value, error) {
	layers.SetDefault(e.key, value{place: "the default", text: e.preset})
	given := value{place: e.variable()}
	err := layers.BindEnv(e.key, e.variable())
	if e.flag != "" && flags != nil && flags.Changed(e.flagName()) {
		given.place = "--" + e.flagName()
		err = errors.Join(err, layers.BindPFlag(e.key, flags.Lookup(e.flagName())))
	}
	switch found := layers.Get(e.key).(type) {
	case value:
		given = found
	case []string:
		given.isList = true
		for _, item := range found {
			given.items = append(given.items, value{place: given.place, text: item})
		}
	default:
		given.text = layers.GetString(e.key)
	}
	return given, err
}
