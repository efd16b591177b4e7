package service

import (
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
)

func TestOnlyWhatNotifiesNobodyIsPassedOver(t *testing.T) {
	const disguise = `"type":"intent.received","data":{"result":"allow"`
	for _, c := range []struct {
		data events.Data
		want bool
	}{
		{events.IntentReceived{}, true},
		{events.DecisionMade{Result: protocol.Allow}, true},
		{events.DecisionMade{Result: protocol.Allow, WaitedMS: 5}, false},
		{events.DecisionMade{Resolution: protocol.GuardDenied, Summary: disguise}, false},
		{events.AskOffered{Summary: disguise}, false},
		{events.YoloArmed{}, false},
	} {
		e, err := events.Seal(events.Head{}, "id", time.Time{}, events.Draft{Subject: events.Subject{Session: disguise}, Data: c.data})
		if err != nil || noNews(e.Line) != c.want {
			t.Errorf("%s: want %v (%v)", e.Line, c.want, err)
		}
	}
}
