package redact

import (
	"slices"
	"strings"
	"sync"

	"github.com/agent-authority/authority/internal/ruleset/programs"
)

// Masker replaces secrets by markers such as REDACTED-1a2b3c4d, the same for the
// same secret. It is safe for concurrent use.
//
// Mask a text before clipping it: half a secret may not be recognised.
type Masker struct {
	key        Key
	catalogue  *programs.Catalogue
	learnt     *learnt
	quotations quotations
	// seen, if set, is told each secret. Such a Masker never leaves this package.
	seen func(secret string)
	// recalled, if set, maps each long text that was masked to its result.
	recalled *sync.Map
}

// Masker returns a Masker that knows secrets by their names and shapes, and by
// the built-in catalogue.
func (k Key) Masker() *Masker { return &Masker{key: k, catalogue: programs.Builtin()} }

// Learn returns text masked, and the secrets that it held.
func (k Key) Learn(text string) (masked string, secrets []string) {
	learner := k.Masker()
	learner.seen = func(secret string) { secrets = append(secrets, strings.Clone(secret)) }
	learner.Text(text)
	return k.Knowing(secrets).Text(text), secrets
}

// Knowing returns a Masker that also knows these secrets, wherever they turn up.
func (k Key) Knowing(secrets []string) *Masker {
	m := k.Masker()
	if len(secrets) > 0 {
		m.learnt = newLearnt(slices.Clone(secrets))
	}
	return m
}

// maxPasses bounds the search for a text that masking no longer changes. A
// marker can make a text parse that did not, so one pass is not always enough.
const maxPasses = 4

// LongText is the length from which a call's Masker masks a text only once, so
// that whoever must not be held up can have it done beforehand.
const LongText = 1024

// Text returns s with its secrets masked. Masking the result changes nothing.
func (m *Masker) Text(s string) string {
	if m.recalled == nil || len(s) < LongText {
		return m.mask(s)
	}
	masked, ok := m.recalled.Load(s)
	if !ok {
		masked = m.mask(s)
		m.recalled.Store(s, masked)
	}
	return masked.(string)
}

func (m *Masker) mask(s string) string {
	s = m.quotations.hide(m.key, s)
	for range maxPasses {
		masked := m.apply(s, m.learnt.find(s))
		if masked = m.apply(masked, layer{catalogue: m.catalogue, text: masked}.find()); masked == s {
			break
		}
		s = masked
	}
	return s
}

// member masks the value of a JSON member or map entry whose name is suspicious.
func (m *Masker) member(level likelihood, s string) string {
	if level != innocent && !hasSubstitution(s) {
		v := value{text: s, end: len(s), quoted: true}
		if masked := m.apply(s, v.secrets(clue{form: member, level: level})); masked != s {
			return masked
		}
	}
	return m.Text(s)
}

func (m *Masker) apply(text string, edits []edit) string {
	if len(edits) == 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	done := 0
	for _, e := range edits {
		out.WriteString(text[done:e.start])
		if done = e.end; e.secret == "" {
			continue
		}
		out.WriteString(m.key.marker(e.secret))
		if m.seen != nil {
			m.seen(e.secret)
		}
	}
	out.WriteString(text[done:])
	return out.String()
}
