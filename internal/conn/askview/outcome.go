package askview

import (
	"time"

	"github.com/agent-authority/authority/internal/base/duration"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/protocol"
)

// Outcome says in a few words how an ask ended.
func Outcome(d protocol.Decision) string {
	words := map[protocol.Resolution]string{
		protocol.UserApproved:              "allowed once",
		protocol.UserApprovedForSession:    "allowed and granted",
		protocol.UserDenied:                "denied",
		protocol.InfrastructureAutoAllowed: "allowed: host's files",
		protocol.Observed:                  "observed: would " + d.Result.String(),
		protocol.SessionApproved:           "allowed by a grant",
		protocol.AutoApproved:              "allowed by yolo",
		protocol.PolicyAllow:               "allowed by the policy",
		protocol.PolicyDeny:                "denied by the policy",
		protocol.GuardDenied:               "denied by the guard",
		protocol.LinkApproved:              "allowed by a link",
		protocol.LinkDenied:                "denied by a link",
		protocol.HostPrompt:                "left to its host",
		protocol.ConfirmationUnavailable:   "denied: nobody to ask",
		protocol.TimedOut:                  "timed out",
		protocol.Cancelled:                 "withdrawn",
		protocol.Unreachable:               "settled meanwhile",
	}
	if d.GrantLimitMS > 0 {
		return "allowed and granted for " + duration.Format(time.Duration(d.GrantLimitMS)*time.Millisecond) + ", the limit"
	}
	if text, ok := words[d.Resolution]; ok {
		return text
	}
	return visible.Line(d.Result.String() + " (" + string(d.Resolution) + ")")
}
