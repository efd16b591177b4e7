package decide

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// CheckIntent says what is wrong with the body of an intent, if anything is.
func CheckIntent(r *protocol.Request) error {
	switch {
	case !projection.ValidID(r.ID):
		return fail.Invalid(`"id" must be a ULID, 26 characters such as 01ARZ3NDEKTSV4RRFFQ69G5FAV, not %.40q; leave it out to get a fresh one`, r.ID)
	case r.Surface != "" || r.Value != "":
		return fail.Invalid(`"surface" and "value" belong to a query; an intent has "tool" and "input"`)
	case strings.TrimSpace(r.Tool) == "":
		return fail.Invalid(`the intent names no "tool", such as "bash" or "read"`)
	case r.Facts != nil && r.Facts.Checkpoint != nil && !r.Observe && r.Facts.Checkpoint.ID == "" && r.Facts.Checkpoint.Problem == "":
		return fail.Invalid(`"facts.checkpoint" needs the "id" of what was saved, or the "problem" that kept it from being saved`)
	}
	return checkCaller(&r.Intent, r.Facts)
}

// CheckQuery is CheckIntent for a query.
func CheckQuery(r *protocol.Request) error {
	switch {
	case r.Surface == "" && strings.TrimSpace(r.Tool) == "":
		return fail.Invalid(`the query names neither a "tool" nor a "surface"`)
	case r.Surface != "" && r.Tool != "":
		return fail.Invalid(`a query has "tool" and "input", or "surface" and "value", not both`)
	}
	if err := checkName("surface", string(r.Surface)); err != nil {
		return err
	}
	return checkCaller(&r.Intent, r.Facts)
}

// checkCaller checks the names and paths that say who makes a call, and where.
func checkCaller(in *protocol.Intent, facts *protocol.Facts) error {
	if facts == nil {
		return fail.Invalid(`the request has no "facts"`)
	}
	for _, name := range [][2]string{
		{"session", string(in.Session)}, {"parent", string(in.Parent)}, {"agent", in.Agent},
		{"host", in.Host}, {"tool", in.Tool}, {"call", in.Call}, {"facts.machine", facts.Machine},
	} {
		if err := checkName(name[0], name[1]); err != nil {
			return err
		}
	}
	for _, place := range [][2]string{{"cwd", in.CWD}, {"root", in.Root}, {"facts.home", facts.Home}, {"facts.project", facts.Project}} {
		if !path.IsAbs(place[1]) || len(place[1]) > maxPathBytes {
			return fail.Invalid("%q must be an absolute path within the limit of %d bytes, not %.200q", place[0], maxPathBytes, place[1])
		}
	}
	if facts.Checkpoint != nil {
		if err := checkName("facts.checkpoint.id", facts.Checkpoint.ID); err != nil {
			return err
		}
	}
	return checkPolicyFacts(facts.Policies)
}

func checkPolicyFacts(files []protocol.PolicyFact) error {
	for i, file := range files {
		repeated := slices.ContainsFunc(files[:i], func(other protocol.PolicyFact) bool { return other.Scope == file.Scope || other.Path == file.Path })
		if !slices.Contains(clientScopes, file.Scope) || repeated || len(file.Path) > maxPathBytes || len(file.Problem) > maxPathBytes {
			return fail.Invalid(`"facts.policies" may name one file of each of the scopes "project", "project-agent" and "personal"`)
		}
	}
	return nil
}

func checkName(key, name string) error {
	if len(name) > protocol.MaxNameBytes {
		return fail.Invalid("%q is %d bytes; the limit on a name is %d", key, len(name), protocol.MaxNameBytes)
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		return fail.Invalid("%q holds a control character", key)
	}
	return nil
}

// Abbreviates reports whether short, as a person typed it, is a prefix or a
// suffix of id.
func Abbreviates[ID ~string](short, id ID) bool {
	typed := strings.ToUpper(string(short))
	return typed != "" && (strings.HasPrefix(string(id), typed) || strings.HasSuffix(string(id), typed))
}
