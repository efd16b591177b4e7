package ruleset

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-authority/authority/config"
	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/base/nearest"
	"github.com/agent-authority/authority/internal/ruleset/programs"
	"github.com/agent-authority/authority/protocol"
)

// ConfigKeys returns the top-level keys of a config file.
func ConfigKeys() []string {
	return append([]string{
		"extends", "effects", "permission", "programs", "shellTools", "piInfrastructureReadPaths", "authorizerChain", "$schema", "yoloMode", "limits",
		"debugLog", "permissionReviewLog", "doublePressToConfirm",
		"toolInputPreviewMaxLength", "toolTextSummaryMaxLength",
	}, idleKeys...)
}

// idleKeys configure the prompts of pi-permission-system, and change no answer.
var idleKeys = []string{
	"forwardingTimeoutMs", "promptMaxRows", "promptFieldMaxWidth", "promptNotifications",
	"reviewLogFieldMaxWidth", "permissionDialogKeys", "toolDiffPrompt", "toolDiffDefaultView", "keybindings",
}

func (p *parser) config(text string) {
	root, err := jsonc.Parse(text)
	if err != nil {
		p.fail(&fault{offset: err.Offset, message: err.Message})
		return
	}
	if root.Kind != jsonc.Object {
		p.fail(wrongKind("a policy", root, `an object such as {"permission": {}}`))
		return
	}
	p.warnOfRepeats(root)
	p.fail(givenOnce(root, "limits"))
	root = respell(root, ConfigKeys())
	p.warnOfRepeats(root)
	for _, m := range root.Members {
		p.fail(p.configKey(m))
	}
}

// respell returns an object with its keys in the letter case of the known ones.
func respell(object *jsonc.Node, known []string) *jsonc.Node {
	// In the order of the text, so that the last spelling of a key wins.
	members := slices.SortedFunc(slices.Values(object.Members), func(a, b jsonc.Member) int { return a.Offset - b.Offset })
	out := &jsonc.Node{Kind: jsonc.Object}
	for _, m := range members {
		if at := slices.IndexFunc(known, func(key string) bool { return strings.EqualFold(key, m.Key) }); at >= 0 {
			m.Key = known[at]
		}
		out.Set(m)
	}
	return out
}

func (p *parser) configKey(m jsonc.Member) (f *fault) {
	settings := &p.file.Settings
	switch m.Key {
	case "permission":
		p.permission(m.Value)
		return nil
	case "effects":
		p.effects(m.Value)
		return nil
	case "limits":
		return p.limits(m)
	case "extends":
		settings.Extends, f = presetName(m)
	case "programs":
		settings.Programs, f = p.programs(m.Value)
	case "$schema":
		return wantKind(m, jsonc.String)
	case "debugLog", "permissionReviewLog", "doublePressToConfirm":
		return wantKind(m, jsonc.Bool)
	case "toolInputPreviewMaxLength", "toolTextSummaryMaxLength":
		return wantCount(m)
	case "yoloMode":
		settings.YoloMode, f = new(m.Value.Text == "true"), wantKind(m, jsonc.Bool)
	case "authorizerChain":
		settings.AuthorizerChain, f = names(m)
	case "piInfrastructureReadPaths":
		settings.InfrastructureReadPaths, f = names(m)
	case "shellTools":
		settings.ShellTools, f = shellTools(m)
	default:
		if !slices.Contains(idleKeys, m.Key) {
			return unknownTopKey(m)
		}
		p.warn(faultf(m.Offset, "%q has no effect in Authority", m.Key))
		return nil
	}
	if p.file.Source.Scope == protocol.OriginManaged {
		p.warn(faultf(m.Offset, `%q has no effect here: only "effects", "permission" and "limits" are read from the managed file`, m.Key))
	}
	return f
}

func presetName(m jsonc.Member) (string, *fault) {
	name := strings.ToLower(m.Value.Text)
	if f := wantKind(m, jsonc.String); f != nil || slices.Contains(config.Presets(), name) {
		return name, f
	}
	f := faultf(m.Value.Offset, "unknown preset %s", quote(m.Value.Text))
	f.nearest, _ = nearest.Word(name, config.Presets())
	return "", f
}

func (p *parser) programs(entries *jsonc.Node) (*programs.Catalogue, *fault) {
	own, err := programs.Parse(entries)
	if err != nil {
		return nil, &fault{offset: err.Offset, message: err.Message}
	}
	for _, m := range entries.Members {
		for name := range strings.FieldsSeq(m.Key) {
			if programs.Builtin().Find(name) != nil {
				p.warn(faultf(m.Offset, "%s has no effect: the catalogue has an entry of its own for it", quote(name)))
			}
		}
	}
	return own, nil
}

func unknownTopKey(m jsonc.Member) *fault {
	f := unknownKey(m, ConfigKeys()...)
	switch {
	case slices.Contains(Surfaces(), protocol.Surface(m.Key)) || m.Key == catchAll:
		f.message += `: a surface belongs inside "permission"`
		f.nearest = ""
	case slices.Contains(protocol.EffectKinds(), protocol.EffectKind(m.Key)):
		f.message += `: a kind of effect belongs inside "effects"`
		f.nearest = ""
	case slices.Contains(limitKeys, m.Key):
		f.message += `: a limit belongs inside "limits", in managed.json`
		f.nearest = ""
	case slices.Contains(askKeys[1:], m.Key):
		f.message += `: it belongs beside a rule's "action": "ask", in managed.json`
		f.nearest = ""
	case m.Value.Get("allow") != nil || m.Value.Get("deny") != nil:
		f.message += " (`authority policy import claude` converts Claude Code's rules)"
	}
	return f
}

func unknownKey(m jsonc.Member, known ...string) *fault {
	f := faultf(m.Offset, "unknown key %.80q", m.Key)
	f.nearest, _ = nearest.Word(m.Key, known)
	return f
}

func wrongKind(what string, got *jsonc.Node, want string) *fault {
	return faultf(got.Offset, "%s must be %s, not %s", what, want, got.Kind)
}

func wantKind(m jsonc.Member, kind jsonc.Kind) *fault {
	if m.Value.Kind != kind {
		return wrongKind(quote(m.Key), m.Value, kind.String())
	}
	return nil
}

func wantCount(m jsonc.Member) *fault {
	n, err := strconv.ParseFloat(m.Value.Text, 64)
	if m.Value.Kind != jsonc.Number || err != nil || n < 1 || n != math.Trunc(n) {
		return faultf(m.Value.Offset, "%q must be a whole number, 1 or more", m.Key)
	}
	return nil
}

func wantName(what string, n *jsonc.Node) *fault {
	if n.Kind != jsonc.String || n.Text == "" {
		return faultf(n.Offset, "%s must be a string that is not empty", what)
	}
	return nil
}

func names(m jsonc.Member) ([]string, *fault) {
	if f := wantKind(m, jsonc.Array); f != nil {
		return nil, f
	}
	list := []string{}
	for _, item := range m.Value.Items {
		if f := wantName("each entry of "+quote(m.Key), item); f != nil {
			return nil, f
		}
		list = append(list, item.Text)
	}
	return list, nil
}

func shellTools(m jsonc.Member) (map[string]ShellTool, *fault) {
	if f := wantKind(m, jsonc.Object); f != nil {
		return nil, f
	}
	tools := map[string]ShellTool{}
	for _, entry := range m.Value.Members {
		tool, f := shellTool(entry)
		if f != nil {
			return nil, f
		}
		tools[entry.Key] = tool
	}
	return tools, nil
}

func shellTool(entry jsonc.Member) (tool ShellTool, f *fault) {
	if entry.Key == "" {
		return tool, faultf(entry.Offset, "a tool's name must not be empty")
	}
	if f := wantKind(entry, jsonc.Object); f != nil {
		return tool, f
	}
	for _, m := range entry.Value.Members {
		switch m.Key {
		case "commandArgument":
			tool.CommandArgument = m.Value.Text
		case "workdirArgument":
			tool.WorkdirArgument = m.Value.Text
		default:
			return tool, unknownKey(m, "commandArgument", "workdirArgument")
		}
		if f := wantName(quote(m.Key), m.Value); f != nil {
			return tool, f
		}
	}
	if tool.CommandArgument == "" {
		return tool, faultf(entry.Offset, `%s needs a "commandArgument"`, quote(entry.Key))
	}
	return tool, nil
}
