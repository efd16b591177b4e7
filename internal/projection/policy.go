package projection

import (
	"maps"
	"slices"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

// maxProjectFiles bounds the project files kept for one principal. One that is
// dropped is simply asked for again.
const maxProjectFiles = 256

// Policy is one version of all policy text and trust. It is never changed.
type Policy struct {
	Own      *OwnPolicy                          `json:"own,omitzero"` // nil before the first policy.loaded
	Projects map[FileKey]*ProjectFile            `json:"projects,omitempty"`
	Trust    map[ProjectKey][]events.TrustedFile `json:"trust,omitempty"`
}

// OwnPolicy is the authority's own files and its decision settings.
type OwnPolicy struct {
	events.PolicyLoaded
	LoadedAt time.Time `json:"loaded_at,omitzero"`
}

// FileKey names a project's policy file on an agent's machine.
type FileKey struct {
	Owner         protocol.Principal
	Machine, Path string
}

// ProjectKey names a project, with all its worktrees.
type ProjectKey struct {
	Owner   protocol.Principal
	Project string
}

// ProjectFile is what is known of a project's policy file.
type ProjectFile struct {
	// Latest is the file as it was last seen, at the event Seq and the time At.
	Latest *events.PolicyFile `json:"latest,omitzero"`
	Seq    events.Seq         `json:"seq,omitzero"`
	At     time.Time          `json:"at,omitzero"`
	// InForce is Latest or, while that is invalid or gone, the last valid text.
	InForce *events.PolicyFile `json:"in_force,omitzero"`
}

// Settings returns the decision settings in force.
func (p *Policy) Settings() events.Settings {
	if p.Own == nil {
		return events.Settings{}
	}
	return *p.Own.Settings
}

func (p *Policy) loaded(e *events.Envelope, data events.PolicyLoaded) *Policy {
	next := *p
	if data.Settings != nil {
		next.Own = &OwnPolicy{PolicyLoaded: data, LoadedAt: e.At}
		return &next
	}
	next.Projects = map[FileKey]*ProjectFile{}
	maps.Copy(next.Projects, p.Projects)
	for _, file := range data.Files {
		key := FileKey{e.Owner, data.Machine, file.Path}
		latest := &ProjectFile{Latest: &file, InForce: &file, Seq: e.Seq, At: e.At}
		if old := p.Projects[key]; old != nil && old.InForce.Outlasts(&file) {
			latest.InForce = old.InForce
		}
		next.Projects[key] = latest
	}
	next.dropOldest(e.Owner)
	return &next
}

func (p *Policy) dropOldest(owner protocol.Principal) {
	var seqs []events.Seq
	for key, file := range p.Projects {
		if key.Owner == owner {
			seqs = append(seqs, file.Seq)
		}
	}
	if over := len(seqs) - maxProjectFiles; over > 0 {
		slices.Sort(seqs)
		maps.DeleteFunc(p.Projects, func(key FileKey, file *ProjectFile) bool {
			return key.Owner == owner && file.Seq <= seqs[over-1]
		})
	}
}

func (p *Policy) trusted(owner protocol.Principal, data events.PolicyTrusted) *Policy {
	next := *p
	next.Trust = map[ProjectKey][]events.TrustedFile{}
	maps.Copy(next.Trust, p.Trust)
	key := ProjectKey{owner, data.Project}
	if next.Trust[key] = data.Files; len(data.Files) == 0 {
		delete(next.Trust, key)
	}
	return &next
}

// Selection is everything of a Policy that bears on one call. Two that are
// equal judge alike.
type Selection struct {
	Own                   *OwnPolicy
	Project, ProjectAgent *events.PolicyFile
	Personal              *events.PolicyFile
	Trusted               bool
	// HeldTrusted says that Project is the last valid text of a file that is now
	// invalid or gone, and that an operator has trusted that text.
	HeldTrusted bool
	Agent, Home string
}

// Select returns what applies to a call in a session of owner's. Its facts come
// from sender, who is another only when a link queries, and name the project's
// files by their stored digests. It fails if it lacks the text of one.
func (p *Policy) Select(sender, owner protocol.Principal, agent string, facts *protocol.Facts) (Selection, bool) {
	chosen := Selection{Own: p.Own, Agent: agent, Home: facts.Home}
	trust := p.Trust[ProjectKey{owner, facts.Project}]
	var present []events.TrustedFile
	for _, fact := range facts.Policies {
		file := p.Projects[FileKey{sender, facts.Machine, fact.Path}]
		if file == nil || file.Latest.Digest != fact.Digest {
			return Selection{}, false
		}
		switch fact.Scope {
		case protocol.OriginPersonal: // no trust bears on it
			chosen.Personal = file.InForce
		case protocol.OriginProject:
			chosen.Project = file.InForce
			chosen.HeldTrusted = file.InForce.Digest != fact.Digest && slices.Contains(trust, events.TrustedFile{Scope: fact.Scope, Digest: file.InForce.Digest})
			present = append(present, events.TrustedFile{Scope: fact.Scope, Digest: fact.Digest})
		default:
			chosen.ProjectAgent = file.InForce
			present = append(present, events.TrustedFile{Scope: fact.Scope, Agent: agent, Digest: fact.Digest})
		}
	}
	if len(present) > 0 {
		// A trusted file that has gone ends the trust too: it may have held back
		// what the other one allows.
		applying := slices.DeleteFunc(slices.Clone(trust), func(f events.TrustedFile) bool {
			return f.Scope != protocol.OriginProject && f.Agent != agent
		})
		chosen.Trusted = SameFiles(applying, present)
	}
	return chosen, p.Own != nil
}

// SameFiles reports whether a and b, which have no repeats, list the same files.
func SameFiles(a, b []events.TrustedFile) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(f events.TrustedFile) bool { return !slices.Contains(b, f) })
}
