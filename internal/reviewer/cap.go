package reviewer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// capped turns an allow into a defer, unless the call can be taken back, or all that
// lasts of it is a push or an install which a user's prompt calls for.
func capped(said opinion, b protocol.Briefing, asking []protocol.Access) protocol.LinkReply {
	why := barred(b.Undo, asking)
	switch {
	case said.Verdict != protocol.VerdictAllow:
		return said.LinkReply
	case why != "":
	case len(b.Lasting) == 0 && !b.Reversible:
		why = "it is not known whether the call can be taken back"
	case len(b.Lasting) > 0 && (len(b.Prompts) == 0 || !said.askedFor):
		why = "no prompt of the user's calls for " + named(b.Lasting)
	default:
		return said.LinkReply
	}
	return protocol.LinkReply{Verdict: protocol.VerdictDefer, Reason: fmt.Sprintf("the model said allow, but %s: %s", why, said.Reason), Tokens: said.Tokens}
}

// barred says why a call is beyond the cap whatever the user has typed, or "". The
// authority would refuse an allow of those accesses anyway, but shadow and try must say so.
func barred(undo protocol.Undo, asking []protocol.Access) string {
	final := slices.DeleteFunc(slices.Clone(undo.Lasting), func(kind protocol.EffectKind) bool { return kind == protocol.Pushes || kind == protocol.Installs })
	if len(final) > 0 {
		return "it may not allow " + named(final)
	}
	for _, access := range asking {
		switch {
		case access.Origin == protocol.OriginManaged:
			return "only a person may allow this call"
		case access.Surface == ruleset.Path, access.Surface == ruleset.ExternalDirectory:
			return "a link may not allow a path that asks"
		}
	}
	return ""
}

func named(kinds []protocol.EffectKind) string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = fmt.Sprintf("%q", kind)
	}
	return "the effect " + strings.Join(names, " or ")
}
