package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/audit/logview"
	"github.com/agent-authority/authority/internal/audit/source"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/protocol"
)

// maxDifferences bounds those that are listed of each cause; all are counted.
const maxDifferences = 100

// Checked is the result of Check. Each call is one of agreed, uncertain, changed
// with the judge, and changed: recorded as no judge of its version answers.
type Checked struct {
	Changed int `json:"changed"`
	Calls   int `json:"calls"`
	Agreed  int `json:"agreed"`
	Judges
	Doubts
	Differences []Difference `json:"differences"`
}

// Difference is a call that the judge now answers otherwise than the log says.
type Difference struct {
	Example
	Recorded Answer `json:"recorded"`
	Replayed Answer `json:"replayed"`
	// What says in what the two differ.
	What  string `json:"what"`
	Cause Cause  `json:"cause"`
	// Judge is the version that gave the recorded answer.
	Judge string `json:"judge"`
}

type comparison struct {
	doubt      doubted
	difference *Difference
}

// Check makes each chosen decision again as it was made then, and compares.
// After a *source.Damage the result covers the log before it.
func Check(ctx context.Context, log *source.Log, filter logview.Filter) (Checked, error) {
	result := Checked{Judges: Judges{Judge: judge.Version()}, Differences: []Difference{}}
	_, err := Walk(ctx, log, Visitor[comparison]{Filter: filter, Judged: (*comparison).compare, Ended: result.add})
	return result, err
}

func (r *Checked) add(c *comparison, end Ending) {
	if !end.Chosen {
		return
	}
	switch r.Calls++; {
	case c.difference != nil:
		count := &r.Changed
		if c.difference.Cause == ByJudge {
			count = &r.JudgeChanged
		}
		if *count++; *count <= maxDifferences {
			r.Differences = append(r.Differences, *c.difference)
		}
	case c.doubt.why != "":
		r.Doubts.add(c.doubt)
	default:
		r.Agreed++
	}
}

func (c *comparison) compare(m *Moment) {
	if c.difference != nil && c.difference.Cause == ByLog || !m.Chosen && m.Event.Type == events.TypeDecisionMade {
		return
	}
	j := m.Judge(nil)
	if m.Event.Redacted && strings.Contains(m.Recorded().Pattern, marker) {
		j.Doubt = cmp.Or(j.Doubt, MaskedPolicy)
	}
	if c.doubt.note(m, j); j.Doubt != "" {
		return
	}
	what, cause := m.misfit(), ByLog
	switch {
	case what != "" || errors.Is(j.Err, errNoCall) || !m.otherJudge():
		what = cmp.Or(m.differs(j), what)
	case c.difference == nil && (j.Err != nil || !m.agrees(j.Action)): // another judge may name another rule for the same answer
		what, cause = m.differs(j), ByJudge
	}
	if what != "" {
		c.difference = &Difference{
			Example: m.Example(), Recorded: m.Recorded(), Replayed: answerOf(&j.Verdict), What: what, Cause: cause, Judge: m.recordedJudge(),
		}
	}
}

// differs says in what j is not the answer that the log records, or returns "".
func (m *Moment) differs(j Judgement) string {
	if j.Err != nil {
		return "it cannot be judged: " + j.Err.Error()
	}
	recorded, replayed := m.Recorded(), answerOf(&j.Verdict)
	if m.Settling() && j.Action == protocol.Allow {
		recorded.Action, recorded.Resolution = replayed.Action, replayed.Resolution
	}
	if _, opened := m.Event.Data.(events.AskOpened); opened {
		var first protocol.Access
		if len(j.Asking) > 0 {
			first = j.Asking[0]
		}
		replayed.Surface, replayed.Pattern, replayed.Origin = first.Surface, first.Pattern, first.Origin
	}
	switch {
	case recorded.Action != replayed.Action:
		return "the answer"
	case recorded.Resolution != replayed.Resolution && recorded.Resolution != protocol.Observed:
		return "the resolution"
	case recorded.Surface != replayed.Surface || recorded.Origin != replayed.Origin || !storedAs(replayed.Pattern, recorded.Pattern):
		return "the deciding rule"
	}
	switch data := m.Event.Data.(type) {
	case events.AskOpened:
		if data.PersonOnly != j.PersonOnly {
			return "whether only a person may allow it"
		}
		if !slices.EqualFunc(data.Approvers, j.Approvers, protocol.Approvers.Equal) {
			return "who may allow it"
		}
	case events.DecisionMade:
		people := m.state.Principals
		if j.Approvers != nil && data.Result != protocol.Deny && data.Resolution != protocol.Observed &&
			!people.Among(j.Approvers, people[m.Event.Principal], m.Call.Session.Principal) {
			return "who may allow it"
		}
		return settlementDiffers(data, &j.Verdict)
	}
	return ""
}

// results gives the result of each way in which an ask can end.
var results = map[protocol.Resolution]protocol.Action{
	protocol.UserApproved: protocol.Allow, protocol.UserApprovedForSession: protocol.Allow, protocol.LinkApproved: protocol.Allow,
	protocol.LinkDenied: protocol.Deny, protocol.HostPrompt: protocol.Ask, protocol.ConfirmationUnavailable: protocol.Deny,
}

// misfit says in what a decision is not as the authority writes one under any judge, or returns "".
func (m *Moment) misfit() string {
	d, decided := m.Event.Data.(events.DecisionMade)
	result, known := results[d.Resolution]
	switch own := m.state.Policy.Own; {
	case !decided:
	case !slices.Contains(byPolicy, d.Resolution) && (!known || d.Result != result):
		return "the result does not fit the resolution " + string(d.Resolution)
	case slices.Contains(bySomeone, d.Resolution) && !m.Settling():
		return "it was answered without an ask"
	case (d.Resolution == protocol.Observed) != m.Call.Received.Observe:
		return "whether it was only observed"
	case own == nil || d.Policy != own.Digest:
		return "the policy version"
	}
	return ""
}

func settlementDiffers(d events.DecisionMade, v *judge.Verdict) string {
	used := d.Grants[:min(len(d.Grants), len(v.Grants))]
	if d.Resolution != protocol.UserApprovedForSession {
		used = d.Grants
	}
	switch {
	case d.Resolution == protocol.LinkApproved && (v.PersonOnly || v.PathAsks):
		return "no link may allow it"
	case d.Result == protocol.Allow && d.Confined != (v.Sandbox != nil):
		return "whether it was confined"
	case !slices.EqualFunc(used, v.Grants, func(a events.GrantID, b string) bool { return string(a) == b }):
		return "the grants behind it"
	}
	return ""
}

// storedAs reports whether the log would keep text as stored, which may be clipped.
func storedAs(text, stored string) bool {
	start, clipped := strings.CutSuffix(stored, "…")
	return text == stored || clipped && strings.HasPrefix(text, start)
}
