package decide

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// LoadPolicy puts policy text in force. OwnPolicy and ProjectPolicy make one.
type LoadPolicy struct {
	about events.Subject
	data  events.PolicyLoaded
	// Problems names each invalid file, and what is in force in its place.
	Problems []string
	// Gone names each file that is missing or empty, and whose last text stays.
	Gone []string
	// Replaces, if set, is the start of the digest that must be in force.
	Replaces protocol.Digest
}

// Loaded returns the event's data.
func (c LoadPolicy) Loaded() events.PolicyLoaded { return c.data }

func (c LoadPolicy) decide(t *turn) error {
	policy := t.state.Policy
	known := policy.Own != nil && policy.Own.Digest == c.data.Digest && policy.Own.Judge == c.data.Judge
	if c.data.Settings == nil {
		known = !slices.ContainsFunc(c.data.Files, func(f events.PolicyFile) bool {
			return !holds(policy, projection.FileKey{Owner: c.about.Owner, Machine: c.data.Machine, Path: f.Path}, f.Digest)
		})
	}
	if known {
		return nil
	}
	if own := policy.Own; own != nil && !strings.HasPrefix(string(own.Digest), string(c.Replaces)) {
		return fail.Conflict("the policy in force is %.12s, not %.12s: someone has replaced it meanwhile. "+
			"See what changed with `authority log`, then reload again", own.Digest, c.Replaces)
	}
	t.add(c.about, c.data)
	return nil
}

// OwnPolicy returns the command that puts the authority's own files and its
// settings in force. A file that is invalid gives way to its text in last, which
// may be nil. So does one that is missing or empty, unless an operator asks:
// that accepts the removal.
func (d *Decider) OwnPolicy(by protocol.Principal, last *projection.OwnPolicy, sources []ruleset.Source, settings events.Settings) LoadPolicy {
	c := LoadPolicy{about: events.Subject{Principal: by}}
	c.data.Files = []events.PolicyFile{}
	before := d.usable(last)
	var gone []events.PolicyFile
	if by == protocol.Service {
		gone = d.goneFrom(before, sources)
	}
	for _, source := range sources {
		if slices.ContainsFunc(gone, func(f events.PolicyFile) bool { return standsFor(source, f) }) {
			continue
		}
		file := d.stored(source, d.key.Digest(encode(source)))
		files := []events.PolicyFile{file}
		if file.Problem != "" {
			kept := slices.DeleteFunc(slices.Clone(before), func(f events.PolicyFile) bool { return !standsFor(source, f) || !f.Outlasts(&file) })
			if len(kept) > 0 {
				files = kept
			}
			c.Problems = append(c.Problems, file.Problem+inItsPlace(&files[0]))
		}
		c.data.Files = append(c.data.Files, files...)
	}
	for _, file := range gone {
		c.Gone = append(c.Gone, file.Path+goneNote)
	}
	// In one order, so that a file that goes and comes back changes no digest.
	c.data.Files = append(c.data.Files, gone...)
	slices.SortStableFunc(c.data.Files, func(a, b events.PolicyFile) int {
		return cmp.Or(cmp.Compare(slices.Index(ownScopes, a.Scope), slices.Index(ownScopes, b.Scope)), cmp.Compare(a.Agent, b.Agent))
	})
	if guard, masked := redact.Value(d.masker, settings.Guard); masked {
		settings.Guard, settings.SealedGuard = guard, d.key.Seal(string(encode(settings.Guard)))
	}
	c.data.Settings, c.data.Limits = &settings, d.managed(c.data.Files).Limits
	c.data.Digest = d.key.Digest(encode(c.data))
	c.data.Judge, c.about.Redacted = judge.Version(), settings.SealedGuard != "" || anySealed(c.data.Files)
	return c
}

// RecordJudge stores the policy in force again, if the log names another judge with it.
type RecordJudge struct{}

func (RecordJudge) decide(t *turn) error {
	if own := t.state.Policy.Own; own != nil && own.Judge != judge.Version() {
		data := own.PolicyLoaded
		data.Judge = judge.Version()
		t.add(events.Subject{Principal: protocol.Service, Redacted: data.Settings.SealedGuard != "" || anySealed(data.Files)}, data)
	}
	return nil
}

var ownScopes = []protocol.Origin{protocol.OriginGlobal, protocol.OriginManaged, protocol.OriginAgent}

const goneNote = " is missing or empty (its last valid version stays in force; `authority policy reload` accepts the removal)"

// inItsPlace says what it means that f is in force for a file that is invalid.
func inItsPlace(f *events.PolicyFile) string {
	switch {
	case f.Problem == "":
		return " (its last valid version stays in force)"
	case f.Text != "":
		return " (no valid version is known, so its denies hold and every other call that it bears on at least asks)"
	}
	return " (no valid version is known, so every call that it bears on at least asks)"
}

// usable returns the files of last that have a text which this key can open.
func (d *Decider) usable(last *projection.OwnPolicy) []events.PolicyFile {
	if last == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(last.Files), func(f events.PolicyFile) bool {
		_, whole := d.source(&f)
		return f.Text == "" || !whole
	})
}

// goneFrom returns the files that held something, and are now missing or empty.
// One that has only uncovered pi's file is missing too.
func (d *Decider) goneFrom(before []events.PolicyFile, sources []ruleset.Source) []events.PolicyFile {
	return slices.DeleteFunc(slices.Clone(before), func(f events.PolicyFile) bool {
		there := slices.ContainsFunc(sources, func(source ruleset.Source) bool {
			return standsFor(source, f) && !emptied(source) && (!source.Fallback || d.masker.Text(source.Path) == f.Path)
		})
		return there || d.saysNothing(&f)
	})
}

// emptied reports whether source is an agent's file with nothing in it. Any
// other empty file is invalid.
func emptied(source ruleset.Source) bool {
	return source.Agent != "" && source.Text == "" && source.Problem == ""
}

// saysNothing reports whether f is an agent's file without a rule, as most are.
func (d *Decider) saysNothing(f *events.PolicyFile) bool {
	source, _ := d.source(f)
	return f.Agent != "" && ruleset.Parse(source).Readable().Empty()
}

// standsFor reports whether source takes the place of f. A folder of agents'
// files that cannot be listed names no agent, and stands for them all.
func standsFor(source ruleset.Source, f events.PolicyFile) bool {
	return f.Scope == source.Scope && (source.Agent == "" || f.Agent == source.Agent)
}

// stored returns source as the log keeps it.
func (d *Decider) stored(source ruleset.Source, digest protocol.Digest) events.PolicyFile {
	file := events.PolicyFile{Scope: source.Scope, Agent: source.Agent, Path: source.Path, Digest: digest, Text: source.Text}
	if parsed := ruleset.Parse(source); parsed.Err != nil {
		if file.Problem = parsed.Err.Error(); parsed.Readable() == parsed {
			file.Text = "" // what is not a policy could be anything, such as a link to a key file
		}
	}
	file, _ = redact.Value(d.masker, file)
	if file.Text != "" && file.Text != source.Text {
		file.Sealed = d.key.Seal(source.Text)
	}
	return file
}

// source is the inverse of stored. Without the key it gives the masked text,
// and says that this is not the whole.
func (d *Decider) source(file *events.PolicyFile) (source ruleset.Source, whole bool) {
	source = ruleset.Source{Scope: file.Scope, Agent: file.Agent, Path: file.Path, Text: file.Text}
	if file.Text == "" { // else parsing finds the problem again
		source.Problem = withoutPath(file.Problem, file.Path)
	}
	if file.Sealed == "" {
		return source, true
	}
	text, err := d.key.Open(file.Sealed)
	if err == nil {
		source.Text = text
	}
	return source, err == nil
}

// withoutPath drops the path from the start of a problem, which gets it back
// when it is parsed again.
func withoutPath(problem, path string) string {
	if len(problem) > len(path)+1 && problem[:len(path)+1] == path+":" {
		if problem = problem[len(path)+1:]; problem[0] == ' ' {
			return problem[1:]
		}
		return "at " + problem
	}
	return problem
}

func anySealed(files []events.PolicyFile) bool {
	return slices.ContainsFunc(files, func(f events.PolicyFile) bool { return f.Sealed != "" })
}

// encode is for values that are digested. They come from JSON, or hold only
// strings and numbers, so they always encode.
func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}
