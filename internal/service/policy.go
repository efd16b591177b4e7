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
	"github.com/agent-authority/authority/internal/admin"
	"github.com/agent-authority/authority/internal/decide"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/policyfiles"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/internal/settings"
	"github.com/agent-authority/authority/internal/wholefile"
	"github.com/agent-authority/authority/protocol"
)

const (
	// coarseTime is how far a file's time may lag: an edit that closely follows
	// another can leave its stamp as it was.
	coarseTime = 20 * time.Millisecond
	// saveTime is how long an editor may leave a file missing or empty while it
	// saves. Taken at its word, that would drop the file's denies.
	saveTime = 100 * time.Millisecond
)

// policyWatch is what was last read of the policy files and the settings.
type policyWatch struct {
	// clock is the one that dates files.
	clock func() time.Time

	mu sync.Mutex
	// stamp is the zero value when the files must be read whatever they look like.
	stamp    stamp
	lookedAt time.Time
	sources  []ruleset.Source
	settings settings.Settings
	problems []string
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
	st := stamp{policy: policyfiles.Locate(s.Home).Stamp(), taken: true}
	if info, err := os.Stat(s.Home.Settings()); err == nil {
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

// reloadPolicy reads the files whatever they look like.
func (s *service) reloadPolicy(by protocol.Principal) error {
	s.policy.mu.Lock()
	defer s.policy.mu.Unlock()
	return s.readPolicy(by)
}

// readPolicy puts the files in force. The caller holds the lock.
func (s *service) readPolicy(by protocol.Principal) error {
	w, seen := &s.policy, s.firmStamp()
	first := w.settings.Realm == ""
	sources := policyfiles.Read(s.Home)
	if lostText(w.sources, sources) || w.stamp.settingsSize > 0 && seen.settingsSize == 0 {
		time.Sleep(saveTime)
		seen, sources = s.firmStamp(), policyfiles.Read(s.Home)
	}
	loaded, settingsFault := s.Settings()
	if settingsFault != nil {
		if loaded = w.settings; first {
			loaded = s.first
		}
	}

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
	w.stamp, w.sources, w.settings, w.problems, w.settingsFault = seen, sources, loaded, command.Problems, settingsFault
	s.notifier.Configure(loaded.Notify)
	for _, fault := range w.faults(s.first) {
		if !first && !slices.Contains(known, fault) {
			s.Logger.Warn(fault)
		}
	}
	return nil
}

// lostText reports whether a file that had text has none now.
func lostText(before, after []ruleset.Source) bool {
	return slices.ContainsFunc(before, func(old ruleset.Source) bool {
		return old.Text != "" && !slices.ContainsFunc(after, func(now ruleset.Source) bool { return now.Path == old.Path && now.Text != "" })
	})
}

// warnings lists what is wrong with the settings. The caller holds the lock.
func (w *policyWatch) warnings(first settings.Settings) []string {
	warnings := slices.Clone(w.settings.Warnings)
	if w.settingsFault != nil {
		for line := range strings.Lines(w.settingsFault.Error()) {
			warnings = append(warnings, strings.TrimSpace(line)+" (the last valid settings stay in force)")
		}
	}
	if now := w.settings; now.Realm != "" && (now.Realm != first.Realm || now.Listen != first.Listen ||
		now.MetricsListen != first.MetricsListen || !slices.Equal(now.Advertise, first.Advertise)) {
		warnings = append(warnings, "the settings realm, listen, advertise and metrics.listen apply only from the next start")
	}
	return warnings
}

func (w *policyWatch) faults(first settings.Settings) []string {
	return slices.Concat(w.problems, w.warnings(first))
}

// policyStatus describes the policy in force, and what is wrong with it or the settings.
func (s *service) policyStatus() (admin.PolicyStatus, []string) {
	var status admin.PolicyStatus
	if own := s.ledger.View().Policy.Own; own != nil { // a node may not have read the log yet
		status = admin.PolicyStatus{Digest: own.Digest, LoadedAt: own.LoadedAt, Files: paths(own.Files)}
	}
	s.policy.mu.Lock()
	defer s.policy.mu.Unlock()
	status.Problems = s.policy.problems
	warnings := s.policy.warnings(s.first)
	if s.node == nil && !slices.ContainsFunc(s.policy.sources, func(f ruleset.Source) bool { return f.Scope == protocol.OriginGlobal }) {
		warnings = append(warnings, "there is no "+s.Home.Policy()+", so no rule of it applies, not even a deny")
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
