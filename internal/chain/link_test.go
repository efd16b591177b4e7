package chain

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/agent-authority/authority/protocol"
)

func TestOnlyAnIntelligibleVerdictInTimeCounts(t *testing.T) {
	const timeout, allow = time.Second, `{"verdict":"allow"}`
	for name, c := range map[string]struct {
		reply   string
		err     error
		took    time.Duration
		verdict protocol.LinkVerdict
		note    string
	}{
		"just in time":      {allow, nil, timeout - 1, protocol.VerdictAllow, ""},
		"at the deadline":   {allow, nil, timeout, protocol.VerdictDefer, "it did not answer in time"},
		"no reply":          {"", context.DeadlineExceeded, timeout + 1, protocol.VerdictDefer, "it did not answer in time"},
		"gone meanwhile":    {"", context.Canceled, 0, protocol.VerdictDefer, "it is not connected"},
		"not JSON":          {"allow", nil, 0, protocol.VerdictDefer, "its reply is not a verdict"},
		"far too long":      {allow + strings.Repeat(" ", maxLinkReply), nil, 0, protocol.VerdictDefer, "its reply is not a verdict"},
		"two verdicts":      {`{"verdict":"deny","reason":"","verdict":"allow"}`, nil, 0, protocol.VerdictDefer, "its reply is not a verdict"},
		"a look-alike key":  {`{"verdict":"deny","Verdict":"allow"}`, nil, 0, protocol.VerdictDeny, ""},
		"a word of its own": {`{"verdict":"yes"}`, nil, 0, protocol.VerdictDefer, "its verdict is not allow, deny or defer"},
	} {
		if got := verdictOf("one", []byte(c.reply), c.err, c.took, timeout); got.Verdict != c.verdict || got.Note != c.note {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
