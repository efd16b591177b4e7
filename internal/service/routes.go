package service

import (
	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/projection"
	"github.com/agent-authority/authority/protocol"
)

// audience is a set of the kinds of principal.
type audience uint8

const (
	agents audience = 1 << iota
	links
	auditors
	fullOperators
	// scopedOperators were made for one principal; each handler keeps them to it.
	scopedOperators
	// invitations are nobody yet, and so no part of everyone.
	invitations

	operators = fullOperators | scopedOperators
	everyone  = agents | links | auditors | operators
)

func audienceOf(p projection.Principal) audience {
	switch {
	case p.Role == protocol.RoleAgent:
		return agents
	case p.Role == protocol.RoleLink:
		return links
	case p.Role == protocol.RoleAuditor:
		return auditors
	case p.Role == protocol.RoleOperator && p.For == "":
		return fullOperators
	case p.Role == protocol.RoleOperator:
		return scopedOperators
	case p.Role == protocol.RoleInvitation:
		return invitations
	}
	return 0
}

type route struct {
	who    audience
	handle handler
}

// routes says who may send each verb. The bus vouches for who is asking, and
// this table is all that says what they may ask for.
var routes = map[protocol.Verb]route{
	protocol.VerbIntent: {agents, (*service).intent},
	protocol.VerbQuery:  {agents | links, (*service).query},
	protocol.VerbCancel: {agents, typed((*service).cancel)},
	protocol.VerbReport: {agents, typed((*service).report)},
	protocol.VerbNotice: {agents, typed((*service).notice)},
	protocol.VerbPrompt: {agents, typed((*service).prompt)},
	protocol.VerbDisarm: {agents | operators, typed((*service).disarm)},
	protocol.VerbAttach: {operators, typed((*service).attach)},
	protocol.VerbAnswer: {operators, typed((*service).answer)},

	admin.VerbStatus:     {everyone, typed((*service).statusOf)},
	admin.VerbClock:      {everyone, typed((*service).clock)},
	admin.VerbLog:        {operators | auditors, (*service).log},
	admin.VerbCheckpoint: {fullOperators | auditors, typed((*service).sign)},

	admin.VerbSessions: {operators, typed((*service).sessions)},
	admin.VerbAsks:     {operators, typed((*service).asks)},
	admin.VerbGrant:    {operators, typed((*service).grant)},
	admin.VerbGrants:   {operators, typed((*service).grants)},
	admin.VerbRevoke:   {operators, typed((*service).revoke)},
	admin.VerbArm:      {operators, typed((*service).arm)},
	admin.VerbYolo:     {operators, typed((*service).yolo)},
	admin.VerbTrusted:  {operators, typed((*service).trusted)},

	admin.VerbTrust:              {fullOperators, typed((*service).trust)},
	admin.VerbErase:              {fullOperators, typed((*service).erase)},
	admin.VerbReload:             {fullOperators, typed((*service).reload)},
	admin.VerbReplacePolicy:      {fullOperators, typed((*service).replacePolicy)},
	admin.VerbRestart:            {fullOperators, typed((*service).restart)},
	admin.VerbRestart + thisNode: {fullOperators, typed((*service).restart)},
	admin.VerbStop + thisNode:    {fullOperators, typed((*service).shutDown)},
	admin.VerbStop:               {fullOperators, typed((*service).shutDown)},
	admin.VerbAddPrincipal:       {fullOperators, typed((*service).addPrincipal)},
	admin.VerbPrincipals:         {fullOperators, typed((*service).principals)},
	admin.VerbRevokePrincipal:    {fullOperators, typed((*service).revokePrincipal)},
	admin.VerbChangePrincipal:    {fullOperators, typed((*service).changePrincipal)},

	admin.VerbInvite: {fullOperators, typed((*service).invite)},
	admin.VerbJoin:   {invitations, typed((*service).join)},
	admin.VerbLeave:  {operators, typed((*service).leave)},
	admin.VerbPolicy: {agents | operators, typed((*service).ownPolicy)},
}
