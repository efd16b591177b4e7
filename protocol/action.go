package protocol

import "fmt"

// Action is what a policy says of a call. The zero value denies, and a lower
// value is stricter, so min(a, b) is the stricter of two.
type Action uint8

// The actions, strictest first.
const (
	Deny Action = iota
	Ask
	Allow
)

func (a Action) String() string {
	switch a {
	case Allow:
		return "allow"
	case Ask:
		return "ask"
	default:
		return "deny"
	}
}

// MarshalText writes "allow", "ask" or "deny".
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads "allow", "ask" or "deny". Any other word is an error and
// leaves Deny.
func (a *Action) UnmarshalText(text []byte) error {
	for _, known := range []Action{Allow, Ask, Deny} {
		if *a = known; known.String() == string(text) {
			return nil
		}
	}
	return fmt.Errorf("unknown action %q: want allow, ask or deny", text)
}

// Surface is the key under which a policy holds rules for one kind of access:
// a tool's name, or one of "bash", "path", "external_directory" and the like.
type Surface string

// Origin says where a rule came from.
type Origin string

// The origins. Those from OriginGlobal to OriginManaged are policy files.
const (
	OriginBuiltin      Origin = "builtin"
	OriginBaseline     Origin = "baseline"
	OriginPreset       Origin = "preset" // the one that the policy extends
	OriginGlobal       Origin = "global"
	OriginProject      Origin = "project"
	OriginAgent        Origin = "agent"
	OriginProjectAgent Origin = "project-agent"
	OriginPersonal     Origin = "personal" // a person's own file on a machine that has joined a team
	OriginManaged      Origin = "managed"
	OriginSession      Origin = "session" // a grant of any scope
	OriginYolo         Origin = "yolo"
	OriginGuard        Origin = "guard"
)

// Resolution says how a call came to its result.
type Resolution string

// The resolutions. Invalid and Unreachable are failures: they deny, and the
// log may hold no event for them.
const (
	PolicyAllow               Resolution = "policy_allow"
	PolicyDeny                Resolution = "policy_deny"
	InfrastructureAutoAllowed Resolution = "infrastructure_auto_allowed"
	SessionApproved           Resolution = "session_approved"
	AutoApproved              Resolution = "auto_approved"
	GuardDenied               Resolution = "guard_denied"
	LinkApproved              Resolution = "link_approved"
	LinkDenied                Resolution = "link_denied"
	UserApproved              Resolution = "user_approved"
	UserApprovedForSession    Resolution = "user_approved_for_session"
	UserDenied                Resolution = "user_denied"
	HostPrompt                Resolution = "host_prompt"
	Observed                  Resolution = "observed"
	ConfirmationUnavailable   Resolution = "confirmation_unavailable"
	TimedOut                  Resolution = "timed_out"
	Cancelled                 Resolution = "cancelled"
	Invalid                   Resolution = "invalid"
	Unreachable               Resolution = "unreachable"
)
