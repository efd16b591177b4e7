package service

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/base/version"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
)

func (s *service) statusOf(r *request, _ admin.None) (admin.Status, error) {
	_ = s.refreshPolicy(r.arrived) // a fault shows in the status
	if err := s.confirm(r.by.Name); err != nil {
		return admin.Status{}, err
	}
	return s.status(r.by), nil
}

// status tells agents and links only whether they are served.
func (s *service) status(by projection.Principal) admin.Status {
	status := admin.Status{Version: version.String(), Built: s.built, Realm: s.first.Realm, You: admin.PrincipalOf(by)}
	informed := audienceOf(by)&(operators|auditors) != 0
	var projectFaults []string
	err := s.ledger.Do(ledger.Step{Read: func(state *projection.State, now time.Time) error {
		if informed {
			count(&status, state, by, now)
			projectFaults = s.decider.ProjectFaults(state, by, now)
		}
		return nil
	}})
	if status.Serving = err == nil; err != nil {
		status.Fault = err.Error()
	}
	var nodes []admin.Node
	if s.node != nil { // a follower stores nothing, and yet its clients are served
		nodes, status.Fault = s.node.health()
		status.Node, status.Serving = s.node.member.Node, status.Fault == ""
	}
	if !informed {
		return status
	}
	status.Nodes = nodes

	status.DroppedThrough, status.SealedThrough = s.journal.Bounds()
	status.PID, status.Home, status.StartedAt = os.Getpid(), string(s.Home), s.startedAt
	status.Head, status.Key, status.StoreBytes = s.ledger.View().Head, events.PublicKeyOf(s.keys.Signing), s.journal.Size()
	if s.listens() {
		status.Listen = strings.Join(s.bus.Addresses(), " ")
	}
	if by.For == "" {
		status.Terminals = s.desk.Terminals()
	}
	status.Policy, status.Warnings = s.policyStatus()
	var linkFaults []string
	status.Links, linkFaults = s.linkStatus()
	status.DiskFreeBytes, status.Metrics = s.journal.DiskFree(), s.metricsURL
	status.Warnings = slices.Concat(s.logWarnings(&status), s.warnings, diskWarnings(status.DiskFreeBytes, status.StoreBytes), status.Warnings, projectFaults, linkFaults, s.absentApprovers(), s.notifier.Failures())
	chats, faults := s.chat.Status()
	status.Chat, status.Warnings = chats, append(status.Warnings, faults...)
	return status
}

func count(status *admin.Status, state *projection.State, by projection.Principal, now time.Time) {
	seen := func(ref events.SessionRef) bool { return by.For == "" || state.Lineage(ref).SeenBy(by) }
	for ref := range state.Sessions {
		if seen(ref) {
			status.Sessions++
		}
	}
	for ref, w := range state.Windows {
		if seen(ref) && w.Live(now) {
			status.Windows++
		}
	}
	status.OpenAsks = len(state.Asks(func(c *projection.OpenIntent) bool { return seen(c.Session) || state.MayAllow(by, c) }))
	status.Grants = len(decide.GrantsSeenBy(state, by, now))
}

func (s *service) reload(r *request, _ admin.None) (admin.PolicyStatus, error) {
	if s.node != nil {
		return admin.PolicyStatus{}, fail.Invalid("a cluster reads no policy files; use this release's `authority policy reload`")
	}
	if err := s.reloadPolicy(r.by.Name); err != nil {
		return admin.PolicyStatus{}, err
	}
	status, _ := s.policyStatus()
	s.policy.mu.Lock()
	defer s.policy.mu.Unlock()
	if fault := s.policy.settingsFault; fault != nil {
		status.Problems = append(slices.Clone(status.Problems), fault.Error()+" (the last valid settings stay in force)")
	}
	return status, nil
}

func (s *service) absentApprovers() (warnings []string) {
	view := s.ledger.View()
	for _, name := range s.decider.Strangers(view.Policy, view.Principals, s.Now()) {
		warnings = append(warnings, fmt.Sprintf("managed.json names the approver %q, who has no live operator's key; see `authority creds list`", name))
	}
	return warnings
}
