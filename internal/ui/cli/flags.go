package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/onceflag"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// singleValue is an onceflag.Value as pflag wants it.
type singleValue struct {
	onceflag.Value
	kind string
}

func (v *singleValue) Type() string { return v.kind }

// refuseSecondValues covers every flag of cmd and the commands below it, but
// those that hold a list.
func refuseSecondValues(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if _, list := f.Value.(pflag.SliceValue); !list {
			f.Value = &singleValue{onceflag.Value{Value: f.Value}, f.Value.Type()}
		}
	})
	for _, member := range cmd.Commands() {
		refuseSecondValues(member)
	}
}

// spanFlag is a flag that holds a length of time. It is zero only if unset.
type spanFlag time.Duration

func (f *spanFlag) Set(text string) error {
	span, err := duration.Parse(text)
	*f = spanFlag(span)
	return err
}

func (f *spanFlag) String() string {
	if *f == 0 {
		return ""
	}
	return duration.Format(time.Duration(*f))
}

func (*spanFlag) Type() string { return "duration" }

func (f *spanFlag) milliseconds() int64 { return admin.Milliseconds(time.Duration(*f)) }

// addAlsoFlag adds the flag by which a window lifts more than it would.
func addAlsoFlag(cmd *cobra.Command) {
	cmd.Flags().StringSlice("also", nil, "lift these `KINDS` of effect too, though they cannot be undone, such as changes-service,drops-data")
}

// alsoKinds returns the kinds of effect that the flag names.
func alsoKinds(cmd *cobra.Command) (kinds []protocol.EffectKind, err error) {
	words, err := cmd.Flags().GetStringSlice("also")
	if cmd.Flag("also").Changed && len(words) == 0 {
		words = []string{""}
	}
	for _, word := range words {
		kind, err := ruleset.EffectKind(strings.TrimSpace(word))
		if err != nil {
			return nil, fmt.Errorf("--also: %w", err)
		}
		kinds = append(kinds, kind)
	}
	return kinds, err
}

// expiresIn writes how long is left until a time, or "never" for none.
func expiresIn(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return "in " + duration.Format(time.Until(at).Round(time.Second))
}

// addFilterFlags adds the flags by which a command narrows the log.
func addFilterFlags(cmd *cobra.Command) *logview.Filter {
	filter := &logview.Filter{}
	flags := cmd.Flags()
	flags.Var((*timeFlag)(&filter.Since), "since", "only from this time on: 2h, 14:30, 2026-01-31, or RFC 3339")
	flags.Var((*timeFlag)(&filter.Until), "until", "only before this time")
	flags.StringVar((*string)(&filter.Session), "session", "", "only this session and its descendants")
	flags.StringVar((*string)(&filter.Principal), "principal", "", "only what this principal did, and its sessions")
	return filter
}

type timeFlag time.Time

func (f *timeFlag) Set(text string) error {
	at, err := logview.ParseTime(text, time.Now())
	*f = timeFlag(at)
	return err
}

func (f *timeFlag) String() string {
	if time.Time(*f).IsZero() {
		return ""
	}
	return stamp(time.Time(*f))
}

func (*timeFlag) Type() string { return "time" }
