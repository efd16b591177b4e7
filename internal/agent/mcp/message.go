package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-authority/authority/internal/base/jsonkeys"
	"github.com/agent-authority/authority/protocol"
)

// The methods that are looked into.
const (
	callTool     = "tools/call"
	readResource = "resources/read"
	cancelled    = "notifications/cancelled"
)

// JSON-RPC's error codes, and one for a denial from outside the range that it reserves.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeInvalidParams  = -32602
	codeDenied         = 403
)

// message is a line from the client that every server would read alike.
type message struct {
	method string
	rawID  json.RawMessage
	// id is the request's, or that of the one it cancels: a string, a float64 or nil.
	id any
	// call is the input to judge, as the hosts' adapters make it but for the server's name; or nil.
	call protocol.Input
}

// read returns a line's message or, if the line must not reach the server, the reply to it.
func read(line []byte) (m message, refused []byte) {
	text := bytes.Trim(line, " \t\r\n")
	switch {
	case len(text) == 0:
		return m, nil
	case !utf8.Valid(text) || !json.Valid(text):
		return m, refusal(nil, codeParse, errors.New("it is not one JSON value in UTF-8"))
	case text[0] == '[':
		return m, refuseBatch(text)
	}
	envelope, err := members(text, "id", "method", "params")
	m.method, m.rawID, m.id = envelope.Text("method"), requestID(envelope), idOf(envelope["id"])
	switch judged := m.method == callTool || m.method == readResource; {
	case err != nil:
	case bytes.ContainsRune(text, '\r'):
		err = errors.New("it holds a carriage return, at which some servers end a line")
	case envelope["method"] != nil && m.method == "":
		err = errors.New(`its "method" is not a name`)
	case judged && m.rawID == nil:
		err = errors.New(`a call needs a string or a number as its "id"`)
	case judged:
		if m.call, err = callOf(m.method, envelope["params"]); err != nil {
			return m, refusal(m.rawID, codeInvalidParams, err)
		}
	case m.method == cancelled:
		params, _ := members(envelope["params"]) // what is malformed cancels nothing
		m.id = idOf(params["requestId"])
	default:
		err = lookalike(m.method, callTool, readResource)
	}
	if err != nil {
		return m, refusal(m.rawID, codeInvalidRequest, err)
	}
	return m, nil
}

func callOf(method string, raw json.RawMessage) (protocol.Input, error) {
	params, err := members(raw, "name", "arguments", "uri")
	if err != nil {
		return nil, fmt.Errorf(`in "params", %w`, err)
	}
	key := "name"
	if method == readResource {
		key = "uri"
	}
	name := params.Text(key)
	if name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return nil, fmt.Errorf("its %q is not a text, or has control characters or a blank at one end", key)
	}
	if method == readResource {
		call := protocol.TextInput("tool", "read_resource")
		call["arguments"] = encode(protocol.TextInput("uri", name))
		return call, nil
	}
	call := protocol.TextInput("tool", name)
	if arguments := params["arguments"]; arguments != nil && string(arguments) != "null" {
		call["arguments"] = arguments
		_, err = members(arguments)
		if twice, found := jsonkeys.Repeated(arguments); found {
			err = fmt.Errorf("it has the key %.80q twice", twice)
		}
		if err != nil {
			return nil, fmt.Errorf(`in "arguments", %w`, err)
		}
	}
	return call, nil
}

// members decodes an object. Beside them it returns an error if a server might take
// one key for another, or for one of known.
func members(raw []byte, known ...string) (object protocol.Input, err error) {
	if json.Unmarshal(raw, &object) != nil || object == nil {
		return nil, errors.New("it is not an object")
	}
	if twice, found := jsonkeys.Alike(raw); found {
		return object, fmt.Errorf("it has the key %.80q twice, whatever the letter case", twice)
	}
	for key := range object {
		err = cmp.Or(err, lookalike(key, known...))
	}
	return object, err
}

// lookalike returns an error if word is none of known, but a lax server might take
// it for one: by ignoring case or punctuation, or by stopping at a NUL.
func lookalike(word string, known ...string) error {
	letters := func(text string) string {
		text, _, _ = strings.Cut(jsonkeys.Fold(text), "\x00")
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
	}
	for _, one := range known {
		if word != one && letters(word) == letters(one) {
			return fmt.Errorf("a server might read %.80q as %q", word, one)
		}
	}
	return nil
}

func idOf(raw json.RawMessage) (id any) {
	if len(raw) > 0 && raw[0] != '{' && raw[0] != '[' && raw[0] != 't' && raw[0] != 'f' {
		_ = json.Unmarshal(raw, &id) // a number that is too large is no id
	}
	return id
}

// requestID returns the id to reply to, or nil. That of a response is one of the server's.
func requestID(envelope protocol.Input) json.RawMessage {
	if envelope["method"] == nil && (envelope["result"] != nil || envelope["error"] != nil) || idOf(envelope["id"]) == nil {
		return nil
	}
	return envelope["id"]
}

type response struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Result  *toolResult     `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type toolResult struct {
	// Type is required since protocol version 2026-07-28. Earlier ones allow any key.
	Type    string    `json:"resultType"`
	Content []content `json:"content"`
	IsError bool      `json:"isError"`
}

type content struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// denial is a tool's error, which a client shows to its model. A read has no such thing.
func (m message) denial(reason string) []byte {
	if m.method == readResource {
		return append(encode(response{Version: "2.0", ID: m.rawID, Error: &rpcError{codeDenied, reason}}), '\n')
	}
	return append(encode(response{Version: "2.0", ID: m.rawID, Result: &toolResult{"complete", []content{{"text", reason}}, true}}), '\n')
}

func refusal(id json.RawMessage, code int, why error) []byte {
	return append(encode(response{Version: "2.0", ID: id, Error: &rpcError{code, "Authority did not pass this message on: " + why.Error()}}), '\n')
}

// refuseBatch answers each request in a batch, so that none is waited for.
func refuseBatch(text []byte) []byte {
	why := errors.New("it is in a batch; send one message on each line")
	var batch, replies []json.RawMessage
	_ = json.Unmarshal(text, &batch) // it is a valid list
	for _, one := range batch {
		if envelope, _ := members(one); requestID(envelope) != nil {
			replies = append(replies, refusal(envelope["id"], codeInvalidRequest, why))
		}
	}
	if replies == nil {
		return refusal(nil, codeInvalidRequest, why)
	}
	return append(encode(replies), '\n')
}

func encode[T any](value T) []byte {
	text, _ := json.Marshal(value) // only texts and valid JSON are passed
	return text
}
