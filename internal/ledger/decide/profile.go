package decide

import "github.com/agent-authority/authority/protocol"

// ForAsker returns a decision of the call as its asker gets it: if it is confined,
// with the profile of its sandbox. A nil call has none, and its asker runs nothing.
func (c *ExaminedIntent) ForAsker(d protocol.Decision) *protocol.Decision {
	if d.Sandbox != nil && c != nil {
		box := *d.Sandbox // the state's own must not change
		box.Profile = c.policy.Profile(c.query.Root, c.query.CWD, c.facts)
		d.Sandbox = &box
	}
	return &d
}
