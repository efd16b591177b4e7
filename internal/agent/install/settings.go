package install

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agent-authority/authority/internal/base/jsonc"
	"github.com/agent-authority/authority/internal/ruleset/known"
)

// The depths of the parts of {"hooks": {EVENT: [GROUP]}}.
const (
	hooksDepth = 1 + iota
	eventDepth
	groupDepth
)

// setHooks returns a settings file in which our hooks are exactly entries.
func setHooks(text string, host known.Name, entries []entry) (string, error) {
	source := text
	if strings.TrimSpace(text) == "" {
		source = "{}\n"
	}
	// This bounds the nesting, and words a fault better than hujson.
	tree, fault := jsonc.Parse(source)
	if fault == nil {
		fault = checkShape(tree, entries)
	}
	if fault != nil {
		return "", fault
	}
	// hujson wants a line comment to end in a newline, even the last.
	doc, err := hujson.Parse([]byte(source + "\n"))
	if err != nil {
		return "", err
	}
	root := listOf(&doc)
	editor{host, layoutOf(source, root)}.set(root, entries)
	if changed := strings.TrimSuffix(string(doc.Pack()), "\n"); changed != source {
		return changed, nil
	}
	return text, nil
}

func checkShape(root *jsonc.Node, entries []entry) *jsonc.Error {
	if root.Kind != jsonc.Object {
		return jsonc.Errorf(root.Offset, "the settings must be an object, not %s", root.Kind)
	}
	hooks := root.Get("hooks")
	if hooks != nil && hooks.Kind != jsonc.Object && len(entries) > 0 {
		return jsonc.Errorf(hooks.Offset, `"hooks" must be an object, not %s`, hooks.Kind)
	}
	for _, e := range entries {
		if groups := hooks.Get(e.event); groups != nil && groups.Kind != jsonc.Array {
			return jsonc.Errorf(groups.Offset, "%q must be an array, not %s", e.event, groups.Kind)
		}
	}
	return nil
}

type editor struct {
	host  known.Name
	style layout
}

func (e editor) set(root *list, entries []entry) {
	if root.index("hooks") < 0 {
		if len(entries) == 0 {
			return
		}
		root.add(e.style, hooksDepth, "hooks", &hujson.Object{})
	}
	if recipes[e.host].Flat && len(entries) > 0 && root.index("version") < 0 {
		root.add(e.style, hooksDepth, "version", hujson.Int(1))
	}
	at := root.index("hooks")
	events := listOf(root.value(at))
	if events == nil || events.object == nil {
		return
	}
	for _, want := range entries {
		if events.index(want.event) < 0 {
			events.add(e.style, eventDepth, want.event, &hujson.Array{})
		}
	}
	emptied := false
	for i := events.len() - 1; i >= 0; i-- {
		groups := listOf(events.value(i))
		if groups == nil || groups.array == nil {
			continue
		}
		var want []hujson.ValueTrimmed
		for _, x := range entries {
			if events.index(x.event) == i && recipes[e.host].Flat {
				want = append(want, render(e.style, groupDepth, x.group.Hooks[0]))
			} else if events.index(x.event) == i {
				want = append(want, render(e.style, groupDepth, x.group))
			}
		}
		if had := groups.len(); e.setGroups(groups, want) && had > 0 {
			events.remove(e.style, i)
			emptied = true
		}
	}
	// Cursor requires "version" and "hooks" of any file that is there.
	if emptied && events.bare() && e.host != known.Cursor {
		root.remove(e.style, at)
		if recipes[e.host].Flat && root.len() == 1 && root.index("version") == 0 {
			root.remove(e.style, 0)
		}
	}
}

// setGroups leaves want as our only hooks among one event's groups, or its handlers
// in a flat file, and reports whether nothing is left. A group of ours is replaced
// where it stands, because Codex keeps its trust in each hook under that hook's position.
func (e editor) setGroups(groups *list, want []hujson.ValueTrimmed) (bare bool) {
	for i := 0; i < groups.len(); i++ {
		handlers := member(groups.value(i), "hooks")
		ours := e.ours(handlers)
		switch {
		case len(ours) == 0 && !e.isOurs(groups.value(i)):
		case len(ours) > 0 && len(ours) < handlers.len():
			for _, n := range slices.Backward(ours) {
				handlers.remove(e.style, n)
			}
		case len(want) == 0:
			groups.remove(e.style, i)
			i--
		default:
			if !sameJSON(groups.value(i).Value, want[0]) {
				groups.value(i).Value = want[0]
			}
			want = want[1:]
		}
	}
	for _, value := range want {
		groups.add(e.style, groupDepth, "", value)
	}
	return groups.bare()
}

// member returns the list under an object's key, or nil.
func member(v *hujson.Value, key string) *list {
	if object := listOf(v); object != nil && object.index(key) >= 0 {
		return listOf(object.value(object.index(key)))
	}
	return nil
}

// ours lists the positions of our handlers.
func (e editor) ours(handlers *list) (positions []int) {
	for i := 0; handlers != nil && i < handlers.len(); i++ {
		if e.isOurs(handlers.value(i)) {
			positions = append(positions, i)
		}
	}
	return positions
}

func (e editor) isOurs(handler *hujson.Value) bool {
	h := listOf(handler)
	if h == nil || h.index("command") < 0 {
		return false
	}
	command, ok := h.value(h.index("command")).Value.(hujson.Literal)
	return ok && isOurs(command.String(), e.host)
}

func sameJSON(a, b hujson.ValueTrimmed) bool {
	plain := func(value hujson.ValueTrimmed) []byte {
		v := hujson.Value{Value: value}.Clone()
		v.Minimize()
		return v.Pack()
	}
	return bytes.Equal(plain(a), plain(b))
}
