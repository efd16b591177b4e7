package hosts_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// The prompts by which the model tells an agent from its subagent.
const (
	mainPrompt = "Play the main script."
	subPrompt  = "Play the subagent script."
)

// obj is a JSON object on its way out.
type obj = map[string]any

// step is one tool call. An input that is a string is a free-form tool's.
type step struct {
	tool, namespace string
	input           any
	// twice has the call made two times in one reply. Only the chat format heeds it.
	twice bool
}

// model is a scripted model. It speaks just enough of four wire formats to
// stream one tool call, or the word "done", for each request.
type model struct {
	mu        sync.Mutex
	main, sub []step
	requests  []string
	// subDone holds back the agent's last word: a host that ends takes its
	// background subagents with it.
	subDone chan struct{}
	finish  func()
	// ponder, if set, is given each request that is answered with a call, first.
	ponder func(request string)
}

func newModel(main, sub []step) *model {
	m := &model{main: main, sub: sub, subDone: make(chan struct{})}
	if m.finish = sync.OnceFunc(func() { close(m.subDone) }); len(sub) == 0 {
		m.finish()
	}
	return m
}

// heard reports whether any request held text, which must need no escaping.
func (m *model) heard(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Contains(strings.Join(m.requests, "\n"), text)
}

// next returns the step that answers a request, if one is left, and an id for it.
func (m *model) next(body string) (s *step, id string, isMain bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, body)
	id = fmt.Sprintf("call_%d", len(m.requests))
	var request struct{ Tools []json.RawMessage }
	if json.Unmarshal([]byte(body), &request) != nil || len(request.Tools) == 0 {
		return nil, id, false // a request on the side, such as for a title
	}
	script := &m.sub
	if isMain = strings.Contains(body, mainPrompt); isMain {
		script = &m.main
	}
	if len(*script) > 0 {
		s, *script = &(*script)[0], (*script)[1:]
	} else if !isMain {
		m.finish()
	}
	return s, id, isMain
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var reply func(stream, *step, string)
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		reply = replyAnthropic
	case strings.HasSuffix(path, "/chat/completions"):
		reply = replyChat
	case strings.HasSuffix(path, "/responses"):
		reply = replyResponses
	case strings.HasSuffix(path, "enerateContent"):
		reply = replyGemini
	default:
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body) // a request cut short has no tools
	s, id, isMain := m.next(string(body))
	if s == nil && isMain {
		select {
		case <-m.subDone:
		case <-r.Context().Done():
		}
	}
	if s != nil && m.ponder != nil {
		m.ponder(string(body))
	}
	out := stream{w, strings.HasSuffix(r.URL.Path, ":generateContent")}
	if w.Header().Set("Content-Type", "text/event-stream"); out.plain {
		w.Header().Set("Content-Type", "application/json")
	}
	reply(out, s, id)
}

// stream writes server-sent events, or with plain one JSON value.
type stream struct {
	w     io.Writer
	plain bool
}

func (s stream) send(data obj) {
	if event, named := data["type"]; named {
		fmt.Fprintf(s.w, "event: %s\n", event)
	}
	if s.plain {
		fmt.Fprint(s.w, encode(data))
	} else {
		fmt.Fprintf(s.w, "data: %s\n\n", encode(data))
	}
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func replyAnthropic(out stream, s *step, id string) {
	block, delta, stop := obj{"type": "text", "text": ""}, obj{"type": "text_delta", "text": "done"}, "end_turn"
	if s != nil {
		block = obj{"type": "tool_use", "id": id, "name": s.tool, "input": obj{}}
		delta, stop = obj{"type": "input_json_delta", "partial_json": encode(s.input)}, "tool_use"
	}
	usage := obj{"input_tokens": 1, "output_tokens": 1}
	out.send(obj{"type": "message_start", "message": obj{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": "mock", "content": []obj{}, "usage": usage,
	}})
	out.send(obj{"type": "content_block_start", "index": 0, "content_block": block})
	out.send(obj{"type": "content_block_delta", "index": 0, "delta": delta})
	out.send(obj{"type": "content_block_stop", "index": 0})
	out.send(obj{"type": "message_delta", "delta": obj{"stop_reason": stop}, "usage": usage})
	out.send(obj{"type": "message_stop"})
}

func replyChat(out stream, s *step, id string) {
	delta, finish := obj{"role": "assistant", "content": "done"}, "stop"
	if s != nil {
		function := obj{"name": s.tool, "arguments": encode(s.input)}
		calls := []obj{{"index": 0, "id": id, "type": "function", "function": function}}
		if s.twice {
			calls = append(calls, obj{"index": 1, "id": id + "b", "type": "function", "function": function})
		}
		delta, finish = obj{"role": "assistant", "tool_calls": calls}, "tool_calls"
	}
	chunk := obj{"id": "chat_" + id, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
	chunk["choices"] = []obj{{"index": 0, "delta": delta}}
	out.send(chunk)
	chunk["choices"] = []obj{{"index": 0, "delta": obj{}, "finish_reason": finish}}
	chunk["usage"] = obj{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
	out.send(chunk)
	fmt.Fprint(out.w, "data: [DONE]\n\n")
}

func replyResponses(out stream, s *step, id string) {
	item := obj{"type": "message", "id": "msg_" + id, "role": "assistant", "content": []obj{{"type": "output_text", "text": "done"}}}
	if s != nil {
		item = obj{"type": "function_call", "call_id": id, "name": s.tool, "arguments": encode(s.input)}
		if text, freeForm := s.input.(string); freeForm {
			item = obj{"type": "custom_tool_call", "call_id": id, "name": s.tool, "input": text}
		}
		if s.namespace != "" {
			item["namespace"] = s.namespace
		}
	}
	out.send(obj{"type": "response.created", "response": obj{"id": "resp_" + id}})
	out.send(obj{"type": "response.output_item.done", "item": item})
	out.send(obj{"type": "response.completed", "response": obj{
		"id": "resp_" + id, "usage": obj{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
	}})
}

func replyGemini(out stream, s *step, _ string) {
	part := obj{"text": "done"}
	if s != nil {
		part = obj{"functionCall": obj{"name": s.tool, "args": s.input}}
	}
	out.send(obj{
		"candidates":    []obj{{"content": obj{"role": "model", "parts": []obj{part}}, "finishReason": "STOP"}},
		"usageMetadata": obj{"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
	})
}
