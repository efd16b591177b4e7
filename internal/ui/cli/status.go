package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-authority/authority/internal/audit/verify"
	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/version"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/protocol"
)

// notServing is what status prints in JSON when nothing answers.
type notServing struct {
	Serving bool   `json:"serving"`
	Fault   string `json:"fault"`
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Say whether the authority serves, and what it holds",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := request(cmd, (*admin.Client).Status)
			if err != nil {
				return errors.Join(show(a, notServing{Fault: err.Error()}, func() {}), err)
			}
			if older := a.olderService(status); older != "" {
				status.Warnings = append(status.Warnings, older)
			}
			if err := show(a, status, func() { a.printStatus(status) }); err != nil {
				return err
			}
			if !status.Serving {
				return errors.New(status.Fault)
			}
			return nil
		},
	}
}

// olderService says so if the service is not the release that is asking or, in
// this home, was started from an older build.
func (a *app) olderService(status admin.Status) string {
	const restart = "; after an upgrade, run `authority restart`"
	switch {
	case status.Home == string(a.home) && status.Built.Before(version.Built()):
		return fmt.Sprintf("an older service is still running: %s, built %s", status.Version, stamp(status.Built)) + restart
	case status.Version != version.String():
		return fmt.Sprintf("the running service is %s, and this command %s", status.Version, version.String()) + restart
	}
	return ""
}

func (a *app) printStatus(s admin.Status) {
	state := "serving"
	if !s.Serving {
		state = "NOT serving"
	}
	t := a.newTable()
	t.row("authority", fmt.Sprintf("%s (%s, realm %s)", state, s.Version, s.Realm))
	t.row("you", fmt.Sprintf("%s (%s)", s.You.Name, principalRole(s.You)))
	if s.Home != "" {
		t.row("process", fmt.Sprintf("%d, up %s", s.PID, duration.Format(time.Since(s.StartedAt).Round(time.Second))))
		t.row("home", s.Home)
		if s.Listen != "" {
			t.row("listening", s.Listen)
		}
		nodeRows(t.row, s.Nodes)
		if s.Metrics != "" {
			t.row("metrics", s.Metrics+"/metrics")
		}
		for _, chat := range s.Chat {
			t.row(chat.Service, map[bool]string{true: "connected, for " + count(chat.Operators, "operator"), false: "NOT connected"}[chat.Connected])
		}
		t.row("policy", fmt.Sprintf("%.12s, loaded %s: %s", s.Policy.Digest, stamp(s.Policy.LoadedAt), strings.Join(s.Policy.Files, ", ")))
		t.row("log", fmt.Sprintf("%s, %s; %s free on its disk", count(int(s.Head.Seq-s.DroppedThrough), "event"), size(s.StoreBytes), size(max(s.DiskFreeBytes, 0))))
		t.row("head", verify.FormatHead(s.Head))
		t.row("signing key", string(s.Key))
		t.row("live", strings.Join([]string{
			count(s.Sessions, "session"), count(s.OpenAsks, "open ask"), count(s.Terminals, "terminal"),
			count(s.Grants, "grant"), count(s.Windows, "yolo window"),
		}, ", "))
		for _, link := range s.Links {
			t.row("link "+string(link.Name), linkRow(link))
		}
	}
	t.flush()
	for _, problem := range s.Policy.Problems {
		a.printf("invalid policy: %s\n", visible.Line(problem))
	}
	for _, warning := range s.Warnings {
		a.printf("warning: %s\n", visible.Line(warning))
	}
}

func linkRow(link admin.Link) string {
	state := string(link.State)
	if link.Restarts > 0 {
		state += " after " + count(link.Restarts, "restart")
	}
	return fmt.Sprintf("%s; %d allowed, %d denied, %d deferred", state,
		link.Verdicts[protocol.VerdictAllow], link.Verdicts[protocol.VerdictDeny], link.Verdicts[protocol.VerdictDefer])
}

// printFaults writes a status's problems and warnings to standard error.
func (a *app) printFaults(s admin.Status) {
	for _, problem := range s.Policy.Problems {
		a.warnf("invalid policy: %s", problem)
	}
	for _, warning := range s.Warnings {
		a.warnf("warning: %s", warning)
	}
}
