// Package doctor finds what silently turns protection off, and says how to mend
// it. It reads hosts' settings as far as their tested versions are known to; it
// cannot prove that a host will run its hook.
package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// Level says how bad a finding is.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Fault   Level = "fault" // calls go unjudged, or are all blocked
)

// Finding is one thing found.
type Finding struct {
	Level Level `json:"level"`
	// Subject is a host's name, "service", "settings", "team" or "policy".
	Subject string `json:"subject"`
	Message string `json:"message"`
	Mend    string `json:"mend,omitempty"`
}

// Healthy reports whether none of the findings is a fault.
func Healthy(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == Fault })
}

// report collects the findings on one subject.
type report struct {
	subject  string
	findings []Finding
}

func (r *report) add(level Level, mend, format string, args ...any) {
	f := Finding{level, r.subject, fmt.Sprintf(format, args...), mend}
	if !slices.Contains(r.findings, f) {
		r.findings = append(r.findings, f)
	}
}

// HostStart is where a host would be started.
type HostStart struct {
	CWD    string
	Getenv func(string) string
	// System is the root under which administrators' settings lie: "/".
	System string
}

// Examine checks the settings, the policy, every host and the service. Trying a
// hook logs a denied call, and with autostart starts the service.
func Examine(ctx context.Context, dir home.Dir, at HostStart) []Finding {
	config, findings := checkSettings(dir)
	findings = append(findings, checkTeam(ctx, dir, &config)...)
	findings = append(findings, checkPolicy(dir, at.CWD)...)
	installed := false
	for _, host := range known.Hosts() {
		e := examine(host, at, nil)
		installed = installed || len(e.hooks) > 0
		e.checkWaitLimit(config.Ask.Timeout)
		if len(e.hooks) == 0 && Healthy(e.findings) && e.present() {
			e.add(Warning, e.reinstall(), "%s is on this machine, but not under the authority", host.Title)
		}
		for _, h := range e.hooks {
			e.probe(ctx, h)
		}
		findings = append(findings, e.findings...)
	}
	if !installed {
		findings = append(findings, Finding{Warning, "hosts", "no agent host has the hook", "agent-shim install --all"})
	}
	return append(findings, checkService(ctx, dir, config.Autostart)...)
}
