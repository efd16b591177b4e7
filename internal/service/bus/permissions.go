package bus

import (
	"github.com/nats-io/nats-server/v2/server"

	"github.com/agent-authority/authority/protocol"
)

// clientPermissions confines a principal to subjects that hold its own name.
// Every verb is open to every role here: the service refuses with an answer,
// where the server would leave the client to time out.
//
// Nobody gets allow_responses, by which a client that sends itself a message
// may publish to any subject.
func clientPermissions(realm protocol.Realm, who Identity) (*server.Permissions, bool) {
	if !protocol.ValidName(string(who.Name)) {
		return nil, false // a "*" would stand for everyone
	}
	publish := []string{realm.Request(who.Name, "*")}
	subscribe := []string{realm.Inbox(who.Name) + ".>"}
	switch who.Role {
	case protocol.RoleAgent, protocol.RoleAuditor, protocol.RoleInvitation:
	case protocol.RoleLink:
		publish = append(publish, realm.Response(who.Name)+".>")
		subscribe = append(subscribe, realm.Link(who.Name))
	case protocol.RoleOperator:
		publish = append(publish, realm.Response(who.Name)+".>")
		subscribe = append(subscribe, realm.Terminal(who.Name, "*"))
	default:
		return nil, false
	}
	return allow(publish, subscribe), true
}

// servicePermissions keep the service from being tricked into sending a request
// in another's name.
func servicePermissions(realm protocol.Realm) *server.Permissions {
	return allow(
		[]string{realm.Inbox("*") + ".>", realm.Link("*"), realm.Terminal("*", "*")},
		[]string{realm.Request("*", "*"), realm.Response("*") + ".*"},
	)
}

func allow(publish, subscribe []string) *server.Permissions {
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: subscribe},
	}
}
