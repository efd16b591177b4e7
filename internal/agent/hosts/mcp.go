package hosts

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agent-authority/authority/protocol"
)

// mcp adds a call of a server's tool; with no tool, a listing of what it offers.
func (u *use) mcp(server, tool string) {
	input := protocol.Input{}
	if server != "" {
		input.SetText("server", server)
	}
	if tool != "" {
		input.SetText("tool", tool)
	}
	if tool != "" && u.args != nil {
		input["arguments"] = encode(u.args)
	}
	// Where several servers may be meant, the call is judged as each one's.
	u.add("mcp", input).Aspect = len(u.event.Calls) > 1
}

// mcpOrByName takes a tool called mcp__SERVER__TOOL for what it says. A server
// whose name holds "__" is told apart only if the host names it.
func (u *use) mcpOrByName(server string) {
	rest, isMCP := strings.CutPrefix(u.tool, "mcp__")
	tool, split := strings.CutPrefix(rest, toolSafe(server)+"__")
	if server == "" || !split {
		server, tool, split = strings.Cut(rest, "__")
	}
	if !isMCP || !split || server == "" || tool == "" {
		u.byName()
		return
	}
	u.mcp(server, tool)
}

// toolSafe spells a server's name as hosts do inside a tool's.
func toolSafe(name string) string {
	return strings.Map(func(r rune) rune {
		if protocol.ValidName(string(r)) {
			return r
		}
		return '_'
	}, name)
}

// mcpResources reads the tools by which Codex and OpenCode reach a server's
// resources, and reports whether this is one.
func (u *use) mcpResources() bool {
	switch u.tool {
	case "list_mcp_resources", "list_mcp_resource_templates":
		u.mcp(u.optional("server"), "")
	case "read_mcp_resource":
		u.mcp(u.need("server"), "read_resource")
	default:
		return false
	}
	return true
}

// mcpOf takes name for a server's name, separator and a tool's, and reports
// whether any of servers fits.
func (u *use) mcpOf(servers []string, name, separator string) bool {
	for _, server := range servers {
		if tool, fits := strings.CutPrefix(name, toolSafe(server)+separator); fits && tool != "" {
			u.mcp(server, tool)
		}
	}
	return len(u.event.Calls) > 0
}

// startsBefore lists each start of name that a separator follows.
func startsBefore(name string, separator rune) (starts []string) {
	for at, r := range name {
		if r == separator && at > 0 {
			starts = append(starts, name[:at])
		}
	}
	return starts
}

// settings reads a host's JSON file, comments and all. One that is missing or
// broken is empty.
func (m Machine) settings(file string) object {
	raw, _ := fs.ReadFile(m.Disk, onDisk(file))
	raw, _ = hujson.Standardize(append(raw, '\n'))
	settings, _ := parseObject(raw)
	return settings
}

// mcpServers lists the servers that settings files have under key.
func (m Machine) mcpServers(key string, files ...string) []string {
	servers := object{}
	for _, file := range files {
		maps.Copy(servers, m.settings(file).object(key))
	}
	return slices.Sorted(maps.Keys(servers))
}
