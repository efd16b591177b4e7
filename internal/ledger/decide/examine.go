package decide

import (
	"cmp"
	"slices"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/judge"
	"github.com/agent-authority/authority/internal/judge/access"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// ExaminedQuery is a query or an intent with its accesses found and looked up under
// one version of the policy. It is never changed.
type ExaminedQuery struct {
	by      projection.Principal
	session events.SessionRef
	query   protocol.Query
	facts   *protocol.Facts
	// keyed is facts as the log keeps them: names masked, and digests under the key.
	keyed *protocol.Facts

	chosen projection.Selection
	policy composed
	found  *judge.Case
}

// ExaminedIntent is an examined intent, with the form in which the log will hold it.
type ExaminedIntent struct {
	ExaminedQuery
	masker   *redact.Masker
	received events.IntentReceived
	redacted bool
	// summary is the call in one line, masked.
	summary string
	// fromLog says that the call was rebuilt from that form, not sent.
	fromLog bool
}

// ID returns the call's id.
func (c *ExaminedIntent) ID() protocol.IntentID { return c.query.ID }

// ExamineQuery examines a request that CheckQuery has passed, in session, which
// may be none. Its errors are those of Decide.
func (d *Decider) ExamineQuery(policy *projection.Policy, by projection.Principal, session events.SessionRef, r *protocol.Request) (*ExaminedQuery, error) {
	e := &ExaminedQuery{by: by, session: d.own(session.Principal, session.ID), query: r.Query, facts: r.Facts}
	keyed := *r.Facts
	keyed.Machine, keyed.Project = d.masker.Text(keyed.Machine), d.masker.Text(keyed.Project)
	keyed.Policies = slices.Clone(keyed.Policies)
	for i, fact := range keyed.Policies {
		keyed.Policies[i] = protocol.PolicyFact{Scope: fact.Scope, Path: d.masker.Text(fact.Path), Digest: d.factDigest(fact)}
	}
	e.keyed = &keyed
	return e, d.examine(policy, e)
}

// Examine is ExamineQuery for a request that CheckIntent has passed.
func (d *Decider) Examine(policy *projection.Policy, by projection.Principal, r *protocol.Request) (*ExaminedIntent, error) {
	session := events.SessionRef{Principal: by.Name, ID: cmp.Or(r.Session, protocol.SessionID(r.ID))}
	e, err := d.ExamineQuery(policy, by, session, r)
	if err != nil {
		return nil, err
	}
	c := &ExaminedIntent{ExaminedQuery: *e}

	// The digest tells a repeat of the call from another use of its id. It leaves
	// the root out, since a client that is told its session's root sends the same
	// call again with that one.
	same := r.Intent
	same.Root = ""
	c.received.Digest = d.key.Digest(append(encode(same), by.Name...))

	var input protocol.Input
	var secretInInput, secretElsewhere bool
	c.masker, input, secretInInput = d.key.CallUnder(e.policy.Catalogue(), r.Tool, r.Input)
	c.received.Intent, c.received.Facts = r.Intent, access.Sparse(e.keyed)
	c.received.ID, c.received.Session, c.received.Input = "", "", nil
	c.received, secretElsewhere = redact.Value(c.masker, c.received)
	c.received.Input, c.redacted = input, secretInInput || secretElsewhere
	c.summary = Summary(&c.received.Intent)
	c.maskAhead()
	return c, nil
}

// maskAhead masks the long texts that a decision or an ask will quote. The
// masker remembers them, and Decide, for which everyone waits, has little to do.
func (c *ExaminedIntent) maskAhead() {
	size := 0
	for _, raw := range c.query.Input {
		size += len(raw)
	}
	if size >= redact.LongText {
		v := c.found.Verdict(ruleset.Lifts{})
		accesses, _ := accessesOf(v)
		redact.Value(c.masker, accesses)
		redact.Value(c.masker, askingOf(v))
		redact.Value(c.masker, v.Effects)
	}
}

// ExamineStored examines a call as the log holds it.
func (d *Decider) ExamineStored(policy *projection.Policy, by projection.Principal, stored *projection.OpenIntent) (*ExaminedIntent, error) {
	c := &ExaminedIntent{masker: d.masker, received: stored.Received, redacted: stored.Redacted, fromLog: true}
	c.ExaminedQuery = ExaminedQuery{
		by: by, session: stored.Session, query: protocol.Query{Intent: stored.Received.Intent},
		facts: stored.Received.Facts, keyed: stored.Received.Facts,
	}
	c.query.ID, c.query.Session = stored.ID, stored.Session.ID
	c.summary = Summary(&c.received.Intent)
	return c, d.examine(policy, &c.ExaminedQuery)
}

// Reexamine returns c examined under another version of the policy.
func (d *Decider) Reexamine(policy *projection.Policy, c *ExaminedIntent) (*ExaminedIntent, error) {
	again := *c
	return &again, d.examine(policy, &again.ExaminedQuery)
}

func (d *Decider) examine(policy *projection.Policy, e *ExaminedQuery) (err error) {
	defer survive(&err)
	var held bool
	if e.chosen, held = e.choose(policy); !held {
		return ErrStale
	}
	e.policy = d.compose(e.chosen)
	found, need, err := e.policy.Examine(e.query, e.facts)
	switch {
	case err != nil:
		return fail.Invalid("%v", err)
	case need != nil:
		return &NeedError{Need: *need}
	}
	e.found = found
	return nil
}

func (e *ExaminedQuery) choose(policy *projection.Policy) (projection.Selection, bool) {
	return policy.Select(e.by.Name, e.session.Principal, e.query.Agent, e.keyed)
}

// Summary returns a call in one short line: its command, or else its tool and
// the arguments that say what it acts on.
func Summary(in *protocol.Intent) string {
	if command := in.Input.Text("command"); in.Tool == "bash" && command != "" {
		return visible.Clip(command, summaryLength)
	}
	summary := in.Tool
	for _, key := range []string{"command", "server", "tool", "name", "agent", "url", "query", "pattern", "path"} {
		if text := in.Input.Text(key); text != "" {
			summary += " " + visible.Clip(text, summaryLength)
		}
	}
	if paths := in.Input["paths"]; paths != nil {
		summary += " " + visible.Clip(string(paths), summaryLength)
	}
	return visible.Clip(summary, summaryLength)
}
