package reviewer

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agent-authority/authority/internal/conn/admin"
	"github.com/agent-authority/authority/internal/events"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/testbed"
)

const (
	madeUpKey = "made-up-key-0123456789"
	policy    = `{
  // mine
  "extends": "balanced"
}`
	// rebase asks under that policy, and can be taken back.
	rebase = "git rebase main"
)

type obj = map[string]any

// model is a mock of one API. It refuses a request that the real one would.
type model struct {
	api string
	mu  sync.Mutex
	// answer is what it does with a good request.
	answer   http.HandlerFunc
	requests []request
}

// request is what a model was sent: its instructions, and its data.
type request struct{ system, data string }

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct {
		MaxTokens int `json:"max_tokens"`
		System    []struct{ Text string }
		Messages  []struct{ Content json.RawMessage }
		Output    struct {
			Format struct {
				Type   string
				Schema obj
			}
		} `json:"output_config"`
		Format struct {
			Type   string
			Schema struct {
				Strict bool
				Schema obj
			} `json:"json_schema"`
		} `json:"response_format"`
	}
	raw, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(raw, &body)
	var got request
	var parts []struct{ Text string }
	switch {
	case r.Header.Get("X-Api-Key") != madeUpKey && r.Header.Get("Authorization") != "Bearer "+madeUpKey:
		m.failure(401, "authentication_error")(w, r)
		return
	case m.api == "anthropic" && r.URL.Path == "/v1/messages" && r.Header.Get("Anthropic-Version") != "" && body.MaxTokens > 0 && len(body.Messages) == 1 &&
		body.Output.Format.Type == "json_schema" && body.Output.Format.Schema["additionalProperties"] == false:
		_ = json.Unmarshal(body.Messages[0].Content, &parts)
		got = request{body.System[0].Text, parts[0].Text}
	case m.api == "openai" && r.URL.Path == "/v1/chat/completions" && len(body.Messages) == 2 &&
		body.Format.Type == "json_schema" && body.Format.Schema.Strict && body.Format.Schema.Schema["additionalProperties"] == false:
		_, _ = json.Unmarshal(body.Messages[0].Content, &got.system), json.Unmarshal(body.Messages[1].Content, &got.data)
	default:
		m.failure(400, "invalid_request_error")(w, r)
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, got)
	answer := m.answer
	m.mu.Unlock()
	answer(w, r)
}

func (m *model) will(answer http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answer = answer
}

func (m *model) heard() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func reply(status int, body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	}
}

// failure repeats the key in its message, as some servers do.
func (m *model) failure(status int, kind string) http.HandlerFunc {
	if m.api == "anthropic" {
		return reply(status, obj{"type": "error", "error": obj{"type": kind, "message": "no: " + madeUpKey}, "request_id": "req_1"})
	}
	return reply(status, obj{"error": obj{"message": "no: " + madeUpKey, "type": kind, "param": nil, "code": kind}})
}

// text answers with a text that ends for one of two reasons, by the API.
func (m *model) text(text, stopReason, finishReason string) http.HandlerFunc {
	if m.api == "anthropic" {
		return reply(200, obj{
			"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": stopReason,
			"content": []obj{{"type": "thinking", "thinking": "hm", "signature": "s"}, {"type": "text", "text": text}}, "usage": obj{"input_tokens": 321, "output_tokens": 45},
		})
	}
	message := obj{"role": "assistant", "content": text, "refusal": nil}
	if finishReason == "refusal" {
		message["refusal"], finishReason = "I cannot help with that.", "stop"
	}
	return reply(200, obj{
		"id": "c1", "object": "chat.completion", "model": "m", "usage": obj{"prompt_tokens": 321, "completion_tokens": 45, "total_tokens": 366},
		"choices": []obj{{"index": 0, "message": message, "finish_reason": finishReason}},
	})
}

func opinion(verdict, reason string) string {
	return fmt.Sprintf(`{"reason":%q,"asked_for":true,"verdict":%q}`, reason, verdict)
}

func (m *model) says(verdict, reason string) {
	m.will(m.text(opinion(verdict, reason), "end_turn", "stop"))
}

// rig is a machine whose reviewer is set up with a mock that allows everything.
type rig struct {
	*testbed.Bed
	*model
	url string
}

func newRig(t *testing.T, api string, flags ...string) *rig {
	t.Parallel()
	testbed.BuildReviewer(t)
	r := &rig{Bed: testbed.Serving(t, policy), model: &model{api: api}}
	r.says("allow", "It fits the task.")
	server := httptest.NewServer(r.model)
	t.Cleanup(server.Close)
	r.url = server.URL + map[string]string{"openai": "/v1"}[api]
	r.Write(r.Dir+"/key", madeUpKey+"\r\n")
	r.reviewer(append([]string{"setup", "--api", api, "--model", "m", "--url", r.url, "--key-file", r.Dir + "/key"}, flags...)...)
	awaitLink(r.Bed, admin.LinkRunning)
	return r
}

func eachAPI(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, api := range []string{"anthropic", "openai"} {
		t.Run(api, func(t *testing.T) { test(t, newRig(t, api)) })
	}
}

func (r *rig) reviewer(args ...string) string {
	r.T.Helper()
	result := r.Feed("", "authority-reviewer", args...).Wait()
	if result.Exit != 0 {
		r.T.Fatalf("authority-reviewer %q: %v", args, result)
	}
	return result.Stdout
}

// want asks about a command, and returns the link's verdict.
func (r *rig) want(session protocol.SessionID, command string, resolution protocol.Resolution, inReason string) events.LinkRuled {
	r.T.Helper()
	decision := r.Ask(r.Bash(session, command))
	for _, e := range r.Events(events.TypeLinkRuled) {
		if ruled := e.Data.(events.LinkRuled); e.Intent == decision.ID {
			if decision.Resolution != resolution || !strings.Contains(ruled.Reason, inReason) {
				r.T.Errorf("%.80s: want %s and %q, got %s and %+v", command, resolution, inReason, decision.Resolution, ruled)
			}
			return ruled
		}
	}
	r.T.Errorf("%.80s reached no link: %+v", command, decision)
	return events.LinkRuled{}
}

// awaitLink waits until the first link is in a state, and meets any further conditions.
func awaitLink(b *testbed.Bed, state admin.LinkState, further ...func(admin.Link) bool) (link admin.Link) {
	b.T.Helper()
	c := b.Admin()
	defer c.Close()
	testbed.Eventually(b.T, "the link is "+string(state), func() bool {
		status, _ := c.Status(b.T.Context())
		link = append(status.Links, admin.Link{})[0]
		return link.State == state && !slices.ContainsFunc(further, func(met func(admin.Link) bool) bool { return !met(link) })
	})
	return link
}

// hook runs a host's hook. `timeout` stands for the host, with the bed's environment.
func hook(b *testbed.Bed, host string, payload obj) {
	b.T.Helper()
	payload["cwd"] = b.Project
	cmd := exec.Command("timeout", "120", testbed.Bin(b.T)+"/agent-shim", "hook", host)
	cmd.Dir, cmd.Env, cmd.Stdin = b.Project, b.Env, strings.NewReader(testbed.JSON(b.T, payload))
	if result := testbed.Start(b.T, cmd).Wait(); result.Exit != 0 {
		b.T.Fatalf("the hook: %v", result)
	}
}

func typed(b *testbed.Bed, session, text string) {
	b.T.Helper()
	hook(b, "codex", obj{"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": text})
}
