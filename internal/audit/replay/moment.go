package replay

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Doubt says why a judgement may not be that of the real call. It is empty if
// there is none.
type Doubt string

// The doubts.
const (
	MaskedCall   Doubt = "a secret in the call is masked"
	MaskedPolicy Doubt = "a secret in the policy is masked"
	MaskedGrant  Doubt = "a grant that holds a secret may cover the call"
	LeftOut      Doubt = "a rule names an argument whose value was not stored"
	LackingFacts Doubt = "the policy needs facts about the call that were not stored"
	OldFacts     Doubt = "the call was stored without a fact that this judge needs"
	Dropped      Doubt = "the call began before the log's start"
	ErasedRight  Doubt = "an erased call may have left a grant that covers the call"
	LaterRelease Doubt = "the log holds an event that this release does not know"
)

// marker starts what the log holds in place of a secret.
const marker = "REDACTED-"

// Judgement is the judge's answer for a stored call.
type Judgement struct {
	judge.Verdict
	Doubt Doubt
	// Lacks has the facts that the call was stored without, if they are known.
	Lacks *protocol.Need
	// Err says why there is no verdict.
	Err error
}

// Moment is a call and the state in which the service judged it. It holds only
// while the Visitor that is given it runs.
type Moment struct {
	// Event is the ask.opened or decision.made that came of it.
	Event  *events.Event
	Call   *projection.OpenIntent
	Chosen bool

	state  projection.State
	judges *judges
}

// Variant is another global policy to judge under. All else stays as it was:
// the other policy files, grants and windows.
type Variant struct {
	file *ruleset.File
	// Settings, if set, changes the settings in force.
	Settings func(*events.Settings)
}

// NewVariant returns the variant for a global policy, which must be valid.
func NewVariant(global ruleset.Source) (*Variant, error) {
	file := ruleset.Parse(global)
	if file.Err != nil {
		return nil, file.Err
	}
	return &Variant{file: file}, nil
}

// File returns the variant's global policy.
func (v *Variant) File() *ruleset.File { return v.file }

// judges holds what is costly to make for one version of the authority's own
// policy, and lets it go with that version.
type judges struct {
	own      *projection.OwnPolicy
	decider  *decide.Decider
	variants map[*Variant]*projection.OwnPolicy
	// shells are the shell tools of own's global file, once a variant needs them.
	shells map[string]ruleset.ShellTool
	// later says that an event was passed over that may have changed the state.
	later bool
	// start is the last event that retention dropped.
	start events.Seq
}

func (j *judges) use(own *projection.OwnPolicy) {
	if j.decider == nil || j.own != own {
		j.own, j.decider, j.variants = own, decide.New(redact.Key{}), map[*Variant]*projection.OwnPolicy{}
	}
}

func (j *judges) vary(v *Variant) *projection.OwnPolicy {
	if varied := j.variants[v]; varied != nil {
		return varied
	}
	varied, settings := *j.own, *j.own.Settings
	varied.Files = []events.PolicyFile{{Scope: protocol.OriginGlobal, Path: v.file.Source.Path, Text: v.file.Source.Text}}
	j.shells = nil
	for _, file := range j.own.Files {
		if file.Scope == protocol.OriginGlobal {
			j.shells = ruleset.Parse(ruleset.Source{Scope: file.Scope, Text: file.Text}).Settings.ShellTools
		} else {
			varied.Files = append(varied.Files, file)
		}
	}
	if varied.Settings = &settings; v.Settings != nil {
		v.Settings(&settings)
	}
	j.variants[v] = &varied
	return &varied
}

var errNoCall = errors.New("the log does not hold the call, or a policy before it")

// Judge judges the call under the policy of its time or, if v is not nil, under v.
func (m *Moment) Judge(v *Variant) Judgement {
	state := m.state
	if state.Policy.Own == nil || m.Call.Received.Facts == nil {
		return Judgement{Err: errNoCall, Doubt: m.doubt(nil, Judgement{}, true)}
	}
	m.judges.use(state.Policy.Own)
	if v != nil {
		state.Policy = &projection.Policy{Own: m.judges.vary(v), Projects: state.Policy.Projects, Trust: state.Policy.Trust}
	}
	j, whole := m.judgeBy(&state, m.Call.Received.Facts)
	if j.Err == nil && m.otherJudge() && !m.agrees(j.Action) {
		j.Lacks = m.unseen(&state)
	}
	j.Doubt = m.doubt(v, j, whole)
	return j
}

func (m *Moment) judgeBy(state *projection.State, facts *protocol.Facts) (j Judgement, wholePolicy bool) {
	stored := *m.Call
	stored.Received.Facts, wholePolicy = facts, true
	call, err := m.judges.decider.ExamineStored(state.Policy, state.Principals[stored.Session.Principal], &stored)
	if j.Err = err; err == nil {
		j.Verdict, wholePolicy, j.Err = m.judges.decider.Verdict(state, call, m.Event.At)
	}
	if need, lacking := errors.AsType[*decide.NeedError](j.Err); lacking {
		j.Lacks = &need.Need
	}
	return j, wholePolicy
}

// recordedJudge returns the version of the judge that answered at this moment.
func (m *Moment) recordedJudge() string {
	if own := m.state.Policy.Own; own != nil {
		return cmp.Or(own.Judge, firstJudge)
	}
	return judge.Version()
}

// firstJudge stands for the first release's judge, which the log does not name.
const firstJudge = "1"

func (m *Moment) otherJudge() bool { return m.recordedJudge() != judge.Version() }

// agrees reports whether the log has the judge answer with this action.
func (m *Moment) agrees(action protocol.Action) bool {
	return action == m.Recorded().Action || m.Settling() && action == protocol.Allow
}

// unseen returns the paths that the stored facts leave out, if files or folders
// there would give the recorded answer. Sparse facts leave out alike what was
// missing, and what another judge never looked at.
func (m *Moment) unseen(state *projection.State) *protocol.Need {
	stored := m.Call.Received.Facts
	facts := *stored
	facts.Sparse = false
	plain, _ := m.judgeBy(state, &facts)
	if plain.Lacks == nil {
		return nil
	}
	for _, kind := range []protocol.PathKind{protocol.PathFile, protocol.PathDir} {
		facts.Sparse, facts.Paths = true, map[string]protocol.PathFact{}
		maps.Copy(facts.Paths, stored.Paths)
		for _, name := range plain.Lacks.Paths {
			facts.Paths[name] = protocol.PathFact{Kind: kind}
		}
		if j, _ := m.judgeBy(state, &facts); j.Err == nil && m.agrees(j.Action) {
			return plain.Lacks
		}
	}
	return nil
}

func (m *Moment) doubt(v *Variant, j Judgement, wholePolicy bool) Doubt {
	switch {
	case m.judges.later:
		return LaterRelease
	case 0 < m.Call.Seq && m.Call.Seq <= m.judges.start:
		return Dropped
	case m.mayLackGrant(v):
		return ErasedRight
	case m.Call.Redacted:
		return MaskedCall
	case j.LacksArgument:
		return LeftOut
	case !wholePolicy:
		return MaskedPolicy
	case j.Lacks != nil && m.otherJudge():
		return OldFacts
	case v != nil && (j.Err != nil || m.readsAsNewShell(v)):
		return LackingFacts
	case slices.ContainsFunc(m.state.Grants, func(g *projection.Grant) bool { return g.Digest != "" && m.mayHaveUsed(g, v, j) }):
		return MaskedGrant
	}
	return ""
}

// mayLackGrant reports whether the call may have been judged with a grant that is erased.
func (m *Moment) mayLackGrant(v *Variant) bool {
	if len(m.state.ErasedGrants) == 0 {
		return false
	}
	decision, _ := m.Event.Data.(events.DecisionMade)
	known := func(id events.GrantID) bool {
		return slices.ContainsFunc(m.state.Grants, func(g *projection.Grant) bool { return g.ID == id })
	}
	if v == nil && m.Event.Type == events.TypeDecisionMade && !slices.ContainsFunc(decision.Grants, func(id events.GrantID) bool { return !known(id) }) {
		return false
	}
	for _, on := range m.state.ErasedGrants {
		if on.Owner == m.Call.Session.Principal || slices.Contains(m.state.Lineage(m.Call.Session), on.Ref()) {
			return true
		}
	}
	return false
}

// readsAsNewShell reports whether v takes for a command what was none, so that
// nobody looked at the paths in it.
func (m *Moment) readsAsNewShell(v *Variant) bool {
	shell, is := v.file.Settings.ShellTools[m.Call.Received.Tool]
	return is && shell != m.judges.shells[m.Call.Received.Tool]
}

// mayHaveUsed reports whether a grant that only the authority's key can match
// bears on the call. Under the policy of its time the decision says so.
func (m *Moment) mayHaveUsed(g *projection.Grant, v *Variant, j Judgement) bool {
	if decision, ok := m.Event.Data.(events.DecisionMade); ok && slices.Contains(decision.Grants, g.ID) {
		return true
	}
	if _, asked := m.Event.Data.(events.AskOpened); v == nil && !asked {
		return false
	}
	// The grant is for one exact value, which the log holds up to its first secret.
	// A path has other spellings, so any value may be that one.
	start, _, _ := strings.Cut(g.Pattern, marker)
	return g.Live(m.Event.At) && slices.ContainsFunc(j.Asking, func(a protocol.Access) bool {
		return strings.HasPrefix(string(g.Surface), string(a.Surface)) && (strings.HasPrefix(start, "/") || strings.HasPrefix(a.Value, start))
	})
}
