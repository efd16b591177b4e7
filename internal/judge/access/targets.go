package access

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
)

// targets returns the values that stand for a tool with neither path nor command.
func (b *builder) targets(in protocol.Intent) [][]string {
	field := func(name string) string {
		text, _ := b.text(name, in.Input[name])
		return strings.TrimSpace(text)
	}
	switch protocol.Surface(in.Tool) {
	case ruleset.MCP:
		b.optional(in.Input, "server")
		b.optional(in.Input, "tool")
		b.call.MCPArguments = b.mcpArguments(in.Input)
		// With no tool it would pass for a listing, which needs no rule of its own.
		var arguments protocol.Input
		if json.Unmarshal(in.Input["arguments"], &arguments) == nil && len(arguments) > 0 {
			b.required(in.Input, "tool")
		}
		return [][]string{append(mcpTargets(field, b.facts.MCPServers), "mcp")}
	case ruleset.Skill:
		return [][]string{{b.required(in.Input, "name")}}
	case ruleset.WebFetch:
		// Browsers end the host at a backslash and curl does not: judge both.
		address := b.required(in.Input, "url")
		first, second := host(address, `/?#\`), host(address, `/?#`)
		if second != first && !strings.Contains(second, `\`) {
			return [][]string{{first}, {second}}
		}
		return [][]string{{first}}
	}
	return [][]string{{Any}}
}

func mcpTargets(field func(string) string, servers []string) []string {
	server := field("server")
	var ofServer []string
	if server != "" {
		ofServer = []string{"mcp_server_" + server, server}
	}
	if tool := field("tool"); tool != "" {
		return append(mcpNames(tool, server, servers), "mcp_call")
	}
	if connect := field("connect"); connect != "" {
		return []string{"mcp_connect_" + connect, connect, "mcp_connect"}
	}
	if describe := field("describe"); describe != "" {
		return append(mcpNames(describe, server, servers), "mcp_describe")
	}
	if search := field("search"); search != "" {
		return append(ofServer, search, "mcp_search")
	}
	if server != "" {
		return append(ofServer, "mcp_list")
	}
	return []string{"mcp_status"}
}

// mcpNames returns the ways in which a rule may name one tool of one server.
func mcpNames(reference, server string, configured []string) []string {
	tool := reference
	left, right, _ := strings.Cut(reference, ":")
	if left, right = strings.TrimSpace(left), strings.TrimSpace(right); left != "" && right != "" {
		server, tool = cmp.Or(server, left), right
	}
	servers := []string{server}
	if server == "" {
		servers = slices.DeleteFunc(slices.Clone(configured), func(s string) bool {
			return !strings.HasSuffix(tool, "_"+s) || strings.HasPrefix(tool, s+"_")
		})
		slices.SortStableFunc(servers, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
	var names []string
	for _, s := range servers {
		names = append(names, s+"_"+tool, s+":"+tool, s)
	}
	if server != "" && server != left && tool != reference { // the colon may be part of the tool's own name
		names = append(names, server+"_"+reference, server+":"+reference)
	}
	return append(names, tool, reference)
}

// webSchemes are those after which any number of slashes may come, even none.
var webSchemes = []string{"http", "https", "ws", "wss", "ftp"}

// host returns the host name in an address, as a browser would find it, or Any.
// net/url would refuse many an address that a browser fetches.
func host(address, ends string) string {
	address = strings.Map(func(r rune) rune {
		if r < ' ' {
			return -1
		}
		return r
	}, address)
	switch scheme, rest, found := strings.Cut(address, ":"); {
	case found && slices.Contains(webSchemes, strings.ToLower(scheme)):
		address = strings.TrimLeft(rest, `/\`)
	case pathtext.IsScheme(scheme) && strings.HasPrefix(rest, "//"):
		address = rest[2:]
	default:
		address = strings.TrimPrefix(address, "//")
	}
	if end := strings.IndexAny(address, ends); end >= 0 {
		address = address[:end]
	}
	name := address[strings.LastIndexByte(address, '@')+1:]
	if numeric, found := strings.CutPrefix(name, "["); found {
		name, _, _ = strings.Cut(numeric, "]")
	} else {
		name, _, _ = strings.Cut(name, ":")
	}
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	return cmp.Or(strings.TrimRight(strings.ToLower(strings.Map(foldHostRune, name)), "."), Any)
}

// foldHostRune maps the characters that a browser reads as ASCII, or drops.
func foldHostRune(r rune) rune {
	switch {
	case r == '\u3002' || r == '\uff61':
		return '.'
	case r >= '\uff01' && r <= '\uff5e':
		return r - '\uff01' + '!'
	case r == '\u00ad' || r == '\u200b' || r == '\u2060' || r == '\ufeff':
		return -1
	}
	return r
}
