package team

import (
	"testing"

	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testchat"
)

func TestSlackKeepsToApprovers(t *testing.T) {
	t.Parallel()
	r, slack := newRig(t, teamPolicy), testchat.NewSlack(t)
	dev1 := member(r.Bed, "dev1")
	member(r.Bed, "dev2")
	r.Write(r.Home.Settings(), slack.Settings("UDEV1: dev1-operator", "UDEV2: dev2-operator"))
	r.manage(managed)
	statusSays(r.Bed, "connected, for 2 operators")

	asking := dev1.Asking(dev1.Bash("s", "npm publish"))
	id := slack.Ask("npm publish")
	says(t, slack.Await("", "npm publish").Text, "waits for dev2")
	slack.Click("UDEV1", "allow", id, 0)
	says(t, slack.Await("UDEV1", "Nothing was done").Text, "dev2")
	slack.Click("UDEV2", "allow", id, 0)
	ends(dev1, asking, protocol.UserApproved)
	t.Log(slack.Await("", "allowed once, by dev2-operator").Text)
}
