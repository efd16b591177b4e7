// Package reviewer is authority-reviewer: a link that has a model rule on asks. The
// model's answer is only advice. What it may allow is settled here, in code.
package reviewer

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agent-authority/authority/internal/base/textfile"
	"github.com/agent-authority/authority/internal/base/visible"
	"github.com/agent-authority/authority/internal/conn/home"
	"github.com/agent-authority/authority/internal/judge/redact"
	"github.com/agent-authority/authority/protocol"
)

const (
	// maxDenials in a row mean that the agent or the model is stuck.
	maxDenials = 3
	// maxCallBytes bounds a call. A longer one is not cut: its end may be what matters.
	maxCallBytes = 32 << 10
	// maxRulesBytes bounds the house rules, which are sent with every call.
	maxRulesBytes = 32 << 10
	reasonLength  = 600
	// replyTime is kept back from the link's time-out, so that the log says why it was late.
	replyTime = 250 * time.Millisecond
)

//go:embed instructions.txt
var instructions string

// schema is that of an opinion. Both APIs want every member required, and no others.
var schema = map[string]any{
	"type": "object", "additionalProperties": false, "required": []string{"reason", "asked_for", "verdict"},
	"properties": map[string]any{
		"reason":    map[string]any{"type": "string"},
		"asked_for": map[string]any{"type": "boolean"},
		"verdict":   map[string]any{"type": "string", "enum": []string{"allow", "deny", "defer"}},
	},
}

// opinion is the model's answer.
type opinion struct {
	protocol.LinkReply
	askedFor bool
}

// rule gives an ask its verdict. It reads its files each time, so an edit applies to the
// next ask.
func rule(ctx context.Context, dir home.Dir, ask protocol.OpenAsk) protocol.LinkReply {
	// Under yolo no person is asked, and to defer would be to allow.
	if ask.Denials >= maxDenials && !ask.Lifted {
		return protocol.LinkReply{Verdict: protocol.VerdictDefer, Reason: fmt.Sprintf("it has denied %d calls in a row, so a person should look", ask.Denials)}
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-min(replyTime, time.Until(deadline)/4)))
		defer cancel()
	}
	var said opinion
	c, err := load(dir)
	if err == nil {
		said, err = c.consult(ctx, ask.Briefing, func() error { return spend(ctx, dir, c.DailyCalls, time.Now()) })
	}
	if err != nil {
		return protocol.LinkReply{Verdict: protocol.VerdictDefer, Reason: err.Error(), Tokens: said.Tokens}
	}
	reply := capped(said, ask.Briefing)
	if c.Shadow {
		reply.Verdict, reply.Reason = protocol.VerdictDefer, fmt.Sprintf("in shadow; it would %s: %s", reply.Verdict, reply.Reason)
	}
	return reply
}

// capped turns an allow into a defer, unless the call can be taken back, or all that
// lasts of it is a push or an install which a user's prompt calls for.
func capped(said opinion, b protocol.Briefing) protocol.LinkReply {
	final := slices.DeleteFunc(slices.Clone(b.Lasting), func(kind protocol.EffectKind) bool { return kind == protocol.Pushes || kind == protocol.Installs })
	var why string
	switch {
	case said.Verdict != protocol.VerdictAllow, b.Reversible && len(b.Lasting) == 0:
		return said.LinkReply
	case len(b.Lasting) == 0:
		why = "it is not known whether the call can be taken back"
	case len(final) > 0:
		why = fmt.Sprintf("%s cannot be taken back", final)
	case len(b.Prompts) == 0 || !said.askedFor:
		why = fmt.Sprintf("no prompt of the user's calls for %s", b.Lasting)
	default:
		return said.LinkReply
	}
	return protocol.LinkReply{Verdict: protocol.VerdictDefer, Reason: fmt.Sprintf("the model said allow, but %s: %s", why, said.Reason), Tokens: said.Tokens}
}

// consult puts a call to the model, if pay lets it. Only what the authority has masked is
// sent. The opinion has its tokens even beside an error.
func (c config) consult(ctx context.Context, b protocol.Briefing, pay func() error) (opinion, error) {
	call, err := json.Marshal(b.Masked)
	switch {
	case err != nil || b.Masked.Tool == "":
		return opinion{}, errors.New("the authority sent no masked call; after an upgrade, run `authority restart`")
	case len(call) > maxCallBytes:
		return opinion{}, fmt.Errorf("the call is longer than the %d KiB that it reviews", maxCallBytes>>10)
	}
	var data strings.Builder
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	system, err := c.system()
	if err = cmp.Or(err, encoder.Encode(struct {
		Prompts []string              `json:"user_prompts"`
		Recent  []protocol.RecentCall `json:"recent_calls"`
		Call    protocol.MaskedCall   `json:"call"`
	}{append([]string{}, b.Prompts...), append([]protocol.RecentCall{}, b.Recent...), b.Masked})); err == nil {
		err = pay()
	}
	if err != nil {
		return opinion{}, err
	}
	text, tokens, err := c.complete(ctx, system, data.String())
	var said opinion
	if err == nil {
		said, err = parseOpinion(text)
	}
	said.Tokens = tokens
	return said, err
}

// system returns the instructions, with the user's house rules.
func (c config) system() (string, error) {
	path := rulesFile(c.home)
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return instructions, nil
	} else if err != nil {
		return "", err
	}
	rules, err := textfile.Decode(raw)
	if err != nil || len(rules) > maxRulesBytes {
		return "", fmt.Errorf("%s: want plain text of at most %d KiB", path, maxRulesBytes>>10)
	}
	var key redact.Key
	rand.Read(key[:])
	return instructions + "\nThe user's house rules:\n\n" + key.Masker().Text(rules), nil
}

// parseOpinion quotes nothing of a text that is none: it may repeat the user's prompts.
func parseOpinion(text string) (opinion, error) {
	var said opinion
	var members protocol.Input
	if json.Unmarshal([]byte(text), &said.LinkReply) != nil || json.Unmarshal([]byte(text), &members) != nil || strings.TrimSpace(said.Reason) == "" ||
		!slices.Contains([]protocol.LinkVerdict{protocol.VerdictAllow, protocol.VerdictDeny, protocol.VerdictDefer}, said.Verdict) {
		return opinion{}, errors.New("the model's answer is not a verdict with a reason")
	}
	said.Reason, said.askedFor = visible.Clip(said.Reason, reasonLength), string(members["asked_for"]) == "true"
	return said, nil
}
