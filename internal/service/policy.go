package service

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/base/wholefile"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/ruleset/upgrade"
	"github.com/agent-authority/authority/internal/service/policyfiles"
	"github.com/agent-authority/authority/internal/service/settings"
	"github.com/agent-authority/authority/protocol"
)

const (
	// coarseTime is how far a file's time may lag: an edit that closely follows
	// another can leave its stamp as it was.
	coarseTime = 20 * time.Millisecond
	// saveTime is how long an editor may pause between the parts of a file that it
	// writes. The first part of the settings may be valid by itself.
	saveTime = 100 * time.Millisecond
)

// policyWatch is what was last read of the policy files and the settings.
type policyWatch struct {
	// clock is the one that dates files.
	clock func() time.Time
	// files is where the policy lies, and settingsFile the settings.
	located      sync.Once
	files        policyfiles.Locations
	settingsFile string

	mu sync.Mutex
	// stamp is the zero value when the files must be read whatever they look like.
	stamp    stamp
	lookedAt time.Time
	settings settings.Settings
	// problems and gone are those of decide.LoadPolicy.
	problems, gone []string
	// settingsFault is why the settings file is not the one in force.
	settingsFault error
}

type stamp struct {
	policy       policyfiles.Stamp
	settingsTime time.Time
	settingsSize int64
	taken        bool
}

func (s *service) stamp() stamp {
	w := &s.policy
	w.located.Do(func() { w.files, w.settingsFile = policyfiles.Locate(s.Home), s.Home.Settings() })
	st := stamp{policy: w.files.Stamp(), taken: true}
	if info, err := os.Stat(w.settingsFile); err == nil {
		st.settingsTime, st.settingsSize = info.ModTime(), info.Size()
	}
	return st
}

// firmStamp is stamp for a reading of the files that follows at once. It does not
// count as taken if a file changed about then: a further edit might not show in it.
func (s *service) firmStamp() stamp {
	from := s.policy.clock().Add(-coarseTime)
	st := s.stamp()
	to := s.policy.clock().Add(coarseTime)
	apart := func(changed time.Time) bool { return changed.Before(from) || changed.After(to) }
	st.taken = apart(st.policy.Newest()) && apart(st.settingsTime)
	return st
}

// writeStarter gives a home with no policy at all the default preset, and one
// with no settings a file that lists them and sets none.
func (s *service) writeStarter() ([]string, error) {
	if err := wholefile.Create(s.Home.Settings(), []byte(config.Settings)); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	written, err := policyfiles.Init(s.Home, config.DefaultPreset, false)
	if errors.Is(err, policyfiles.ErrExists) {
		return nil, nil
	}
	return written.Files, err
}

// refreshPolicy puts in force every edit saved before a moment. It is called
// with the arrival of each call, so that an edit applies from the next decision;
// calls that arrive together share one look at the files.
func (s *service) refreshPolicy(before time.Time) error {
	w := &s.policy
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lookedAt.After(before) {
		return nil
	}
	began := time.Now()
	if s.stamp() != w.stamp {
		if err := s.readPolicy(protocol.Service); err != nil {
			return err
		}
	}
	w.lookedAt = began
	return nil
}

// reloadPolicy reads the files whatever they look like. If an operator asks, it
// also accepts that some are gone.
func (s *service) reloadPolicy(by protocol.Principal) error {
	s.policy.mu.Lock()
	defer s.policy.mu.Unlock()
	if by != protocol.Service {
		if err := errors.Join(settings.Forget(s.Home), s.ledger.Do(ledger.Step{Command: decide.AcceptRemovals{By: by}})); err != nil {
			return err
		}
	}
	return s.readPolicy(by)
}

// readSettings reads the settings, and stamps the files before it does. Settings
// that loosen the guard count only once the files have been still for a moment.
func (s *service) readSettings() (seen stamp, loaded settings.Settings, fault error) {
	const tries = 10
	for range tries {
		seen = s.firmStamp()
		if loaded, fault = s.Settings(); fault != nil || !loaded.Loosens(s.policy.settings) {
			return seen, loaded, fault
		}
		time.Sleep(saveTime)
		if again := s.stamp(); again.settingsTime.Equal(seen.settingsTime) && again.settingsSize == seen.settingsSize {
			return seen, loaded, nil
		}
	}
	return stamp{}, loaded, errors.New(s.Home.Settings() + " keeps changing")
}

// readPolicy puts the files in force. The caller holds the lock.
func (s *service) readPolicy(by protocol.Principal) error {
	w := &s.policy
	first := w.settings.Realm == ""
	seen, loaded, settingsFault := s.readSettings()
	if settingsFault != nil {
		if loaded = w.settings; first {
			loaded = s.first
		}
	}
	if err := loaded.Keep(s.Home); err != nil {
		s.Logger.Warn("cannot keep a copy of the settings", "error", err)
	}
	sources := policyfiles.Read(s.Home)

	var command decide.LoadPolicy
	if s.node != nil {
		loaded.Warnings = append(slices.Clip(loaded.Warnings), s.node.ignored(sources, loaded)...)
	} else {
		command = s.decider.OwnPolicy(by, s.ledger.View().Policy.Own, sources, loaded.Decision())
		if err := s.ledger.Do(ledger.Step{Command: command}); err != nil {
			w.stamp.taken = false
			return err
		}
	}
	known := w.faults(s.first)
	w.stamp, w.settings, w.settingsFault, w.problems, w.gone = seen, loaded, settingsFault, command.Problems, command.Gone
	s.notifier.Configure(loaded.Notify)
	s.links.Configure(loaded.Links)
	s.chat.Configure(loaded.Chat, loaded.Notify.Inbox)
	for _, fault := range w.faults(s.first) {
		if !first && !slices.Contains(known, fault) {
			s.Logger.Warn(fault)
		}
	}
	return nil
}

// warnings lists the files that are gone, and what is wrong with the settings. The caller holds the lock.
func (w *policyWatch) warnings(first settings.Settings) []string {
	warnings := slices.Concat(w.gone, w.settings.Warnings)
	if w.settingsFault != nil {
		for line := range strings.Lines(w.settingsFault.Error()) {
			warnings = append(warnings, strings.TrimSpace(line)+" (the last valid settings stay in force)")
		}
	}
	if now := w.settings; now.Realm != "" && (now.Realm != first.Realm || now.Listen != first.Listen ||
		now.MetricsListen != first.MetricsListen || !slices.Equal(now.Advertise, first.Advertise)) {
		warnings = append(warnings, "the settings realm, listen, advertise and metrics.listen apply only from the next start")
	}
	if now := w.settings; now.Realm != "" && now.Retention != first.Retention {
		warnings = append(warnings, "the settings retention and archive apply only from the next start, and nothing is dropped until then")
	}
	return warnings
}

func (w *policyWatch) faults(first settings.Settings) []string {
	return slices.Concat(w.problems, w.warnings(first))
}

// policyStatus describes the policy in force, and what is wrong with it or the settings.
func (s *service) policyStatus() (admin.PolicyStatus, []string) {
	var status admin.PolicyStatus
	own := s.ledger.View().Policy.Own
	if own != nil { // a node may not have read the log yet
		status = admin.PolicyStatus{Digest: own.Digest, LoadedAt: own.LoadedAt, Files: paths(own.Files)}
	}
	s.policy.mu.Lock()
	defer s.policy.mu.Unlock()
	status.Problems = s.policy.problems
	warnings := s.policy.warnings(s.first)
	if own != nil && !slices.ContainsFunc(own.Files, func(f events.PolicyFile) bool { return f.Scope == protocol.OriginGlobal }) {
		warnings = append(warnings, "there is no "+s.Home.Policy()+", so no rule of it applies, not even a deny")
	}
	if s.node != nil && own != nil && slices.ContainsFunc(own.Files, func(f events.PolicyFile) bool {
		return f.Scope == protocol.OriginGlobal && upgrade.CopyOf(ruleset.Parse(ruleset.Source{Scope: f.Scope, Text: f.Text})) != ""
	}) {
		warnings = append(warnings, "the cluster's policy is a copy of an old preset. Once every node runs this release, run `authority policy upgrade` "+
			"where its files are (`authority policy init` if there are none), and then `authority policy reload`")
	}
	return status, warnings
}

func paths(files []events.PolicyFile) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Path
	}
	return names
}
