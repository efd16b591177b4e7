package decide

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agent-authority/authority/internal/base/fail"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// Invite registers the key of a code with which Person may join, once and within
// ForMS. It ends any earlier code of theirs.
type Invite struct {
	By, Person protocol.Principal
	Key        string
	ForMS      int64
	Terms      events.Terms
	// Again allows the name of a person whom someone else has revoked.
	Again bool
}

func (c Invite) decide(t *turn) (err error) {
	invitation := events.PrincipalAdded{Name: protocol.InvitationOf(c.Key), Role: protocol.RoleInvitation, Key: c.Key, Person: c.Person, Invites: c.Terms}
	if old, ok := t.state.Principals.ByKey(c.Key); ok {
		if old.Role == protocol.RoleInvitation && old.Person == c.Person {
			return nil // a repeat of the request that added it
		}
		return fail.Conflict("that key belongs to %q", old.Name)
	}
	if err := c.check(t); err != nil {
		return err
	}
	if invitation.ExpiresAt, err = t.after(c.ForMS); err != nil {
		return err
	}
	t.endInvitations(c.By, func(p projection.Principal) bool { return p.Person == c.Person })
	t.add(events.Subject{Principal: c.By}, invitation)
	return nil
}

func (t *turn) endInvitations(by protocol.Principal, chosen func(projection.Principal) bool) {
	for _, name := range slices.Sorted(maps.Keys(t.state.Principals)) {
		if p := t.state.Principals[name]; p.Role == protocol.RoleInvitation && p.Live(t.now) && chosen(p) {
			t.add(events.Subject{Principal: by}, events.PrincipalRevoked{Name: name})
		}
	}
}

func (c Invite) check(t *turn) error {
	operator := protocol.OperatorOf(c.Person)
	if !t.validName(c.Person) || !t.validName(operator) {
		return fail.Invalid("a person's name is 1 to %d letters, digits, - and _, and is no secret", 64-len(protocol.OperatorOf("")))
	}
	if c.ForMS == 0 || c.Terms.LifeMS == 0 {
		return fail.Invalid("an invitation and its keys must expire")
	}
	_, err := t.after(c.Terms.LifeMS)
	err = cmp.Or(err, checkUnattended(protocol.RoleAgent, c.Terms.Unattended),
		t.checkFree(c.Person, c.Person), t.checkFree(operator, c.Person), t.checkFree(protocol.InvitationOf(c.Key), ""))
	switch agent := t.state.Principals[c.Person]; {
	case err != nil:
		return err
	case agent.Live(t.now) || t.state.Principals[operator].Live(t.now):
		return fail.Conflict("%q has joined already. To move them to another machine, they run `authority leave` first; "+
			"or run `authority creds revoke %s`, and invite them --again", c.Person, c.Person)
	case agent.Revoked && !hasLeft(agent) && !c.Again:
		return fail.Conflict("%q was revoked. If this is the same person, add --again; give another person another name", c.Person)
	}
	return nil
}

// hasLeft reports whether p was last revoked by its own person.
func hasLeft(p projection.Principal) bool {
	return p.Role == protocol.RoleAgent && p.Person != "" && p.RevokedBy == protocol.OperatorOf(p.Person)
}

// Join spends an invitation on a person's two keys. All of it is one commit, so of
// two who hold the code one gets both keys, and the other neither.
type Join struct {
	Invitation      protocol.Principal
	Agent, Operator string
}

func (c Join) decide(t *turn) error {
	invitation := t.state.Principals[c.Invitation]
	person, terms := invitation.Person, invitation.Invites
	if t.state.Principals[person].Key == c.Agent && t.state.Principals[protocol.OperatorOf(person)].Key == c.Operator {
		return nil // a repeat of the request that added them
	}
	if invitation.Role != protocol.RoleInvitation || !invitation.Live(t.now) {
		return fail.Refused("the code has been used, or has expired or been revoked")
	}
	for _, key := range []string{c.Agent, c.Operator} {
		if _, used := t.state.Principals.ByKey(key); used || c.Agent == c.Operator {
			return fail.Conflict("joining takes two new keys")
		}
	}
	expiry, err := t.after(terms.LifeMS)
	if err != nil {
		return err
	}
	agent := events.PrincipalAdded{Name: person, Role: protocol.RoleAgent, Key: c.Agent, Person: person, LifeMS: terms.LifeMS, ExpiresAt: expiry}
	operator := agent
	operator.Name, operator.Role, operator.Key, agent.Unattended = protocol.OperatorOf(person), protocol.RoleOperator, c.Operator, terms.Unattended
	if !terms.Lead {
		operator.For = person
	}
	RevokePrincipal{By: c.Invitation, Name: person}.endRights(t) // what keys that lapsed have left
	for _, data := range []events.Data{events.PrincipalRevoked{Name: c.Invitation}, agent, operator} {
		t.add(events.Subject{Principal: c.Invitation}, data)
	}
	return nil
}

// Renew gives a key that is in use a whole life from now, if it is live and that is
// due. A person's operator renews their agent too; an agent renews only itself.
type Renew struct{ Name protocol.Principal }

func (c Renew) decide(t *turn) error {
	p := t.state.Principals[c.Name]
	if !p.Due(t.now) {
		return nil
	}
	for _, name := range slices.Compact([]protocol.Principal{p.Person, p.Name}) {
		if t.state.Principals[name].Live(t.now) {
			t.add(events.Subject{Principal: c.Name}, events.PrincipalRenewed{Name: name, ExpiresAt: t.now.Add(p.Life())})
		}
	}
	return nil
}

// ShownPolicy returns the authority's own files as the log shows them, and whether
// a secret in them is masked.
func ShownPolicy(own *projection.OwnPolicy) (files []ruleset.Source, masked bool) {
	var keyless Decider
	for _, file := range own.Files {
		masked, file.Sealed = masked || file.Sealed != "", ""
		source, _ := keyless.source(&file)
		files = append(files, source)
	}
	return files, masked || own.Settings.SealedGuard != ""
}
