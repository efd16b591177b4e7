package chat

import (
	"github.com/agent-authority/authority/internal/service/notify"
	"github.com/agent-authority/authority/protocol"
)

// Config says where asks are shown. The zero value shows them nowhere.
type Config struct {
	Slack Slack
	Ntfy  Ntfy
}

// Slack is on if Channel is set.
type Slack struct {
	Server             string
	AppToken, BotToken notify.Secret
	Channel            string
	// Users gives the operator as whom each member, by id, answers.
	Users map[string]protocol.Principal
}

// Ntfy is on if Server is set. Its topic and access token are no settings: whoever
// knows them can answer, and agents can read the settings and inherit variables.
type Ntfy struct {
	Server   string
	Operator protocol.Principal
}
