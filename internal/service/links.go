package service

import (
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/conn/creds"
	"github.com/agent-authority/authority/internal/ledger"
	"github.com/agent-authority/authority/internal/ledger/decide"
	"github.com/agent-authority/authority/protocol"
)

// enrolLink is a supervisor.Enrol. The key comes from the home's secret, so it is the
// same at every start, and on every node of a cluster.
func (s *service) enrolLink(name protocol.Principal) (string, error) {
	raw, err := hkdf.Key(sha256.New, s.keys.Secret[:], nil, "link "+string(name), sha256.Size)
	if err != nil {
		return "", err
	}
	seed, key, err := creds.KeyOf(raw)
	if err != nil {
		return "", err
	}
	old := s.known()[name].Key
	if err := s.ledger.Do(ledger.Step{Command: decide.LinkKey{Name: name, Key: key}}); err != nil {
		return "", err
	}
	if old != key {
		s.bus.Disconnect(name)
	}
	path := creds.LocalPath(s.Home, "link-"+name)
	_ = os.Remove(path) // if one is left and stays, Write says so
	file := creds.File{Name: name, Role: protocol.RoleLink, Realm: s.first.Realm, Addresses: []string{creds.SchemeUnix + s.Home.Socket()}, Seed: seed}
	return path, file.Write(path)
}

// linkStatus describes the links that the policy or the settings name, and warns of
// each that asks pass by.
func (s *service) linkStatus() (list []admin.Link, warnings []string) {
	view, all := s.ledger.View(), s.links.Links()
	for _, name := range s.decider.Links(view.Policy) {
		link, supervised := all[name]
		if !supervised {
			link = admin.Link{Name: name, State: admin.LinkAbsent}
		}
		link.InChain = true
		all[name] = link
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		link, holder := all[name], view.Principals[name]
		if link.Verdicts = s.desk.Verdicts(name); holder.Live(s.Now()) && s.desk.Reaches(name) {
			link.State = admin.LinkRunning
		}
		list = append(list, link)
		var state string
		switch {
		case !link.InChain:
			warnings = append(warnings, fmt.Sprintf("the settings run the link %q, which is asked nothing until the policy's authorizerChain names it", name))
			continue
		case link.State == admin.LinkRunning, s.links.Starting(name):
			continue
		case link.Fault != "":
			state = "is down (" + link.Fault + ")"
		case link.Supervised:
			state = "has started but not connected"
		case holder.Role != protocol.RoleLink:
			state = fmt.Sprintf("has no credentials (`authority creds add %s --role link -o FILE` makes them)", name)
		case !holder.Live(s.Now()):
			state = "has credentials that have ended"
		default:
			state = fmt.Sprintf("is not running (`authority link exec %s -- COMMAND` starts it)", name)
		}
		warnings = append(warnings, fmt.Sprintf("the policy names the link %q, which %s, so asks pass it by", name, state))
	}
	return list, warnings
}
