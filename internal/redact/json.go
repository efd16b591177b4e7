package redact

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// decodeJSON returns raw as maps, slices, strings, json.Numbers, booleans and
// nils. The decoder bounds nesting. What it refuses is returned as a string, so
// that it is masked and stored all the same.
func decodeJSON(raw []byte) any {
	if n := len(raw); n >= 2 && raw[0] == '"' && raw[n-1] == '"' && !bytes.ContainsAny(raw[1:n-1], `"\`) {
		return string(raw[1 : n-1])
	}
	if len(raw) == 0 {
		return nil
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil {
		return string(raw)
	}
	return tree
}

func encodeJSON(tree any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(tree) // what was decoded always encodes
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// tree masks decoded JSON in place, and reports whether it changed. level is the
// suspicion of the member that holds node.
func (m *Masker) tree(level suspicion, node any) (any, bool) {
	switch node := node.(type) {
	case string:
		masked := m.member(level, node)
		return masked, masked != node
	case json.Number:
		if masked := m.member(level, string(node)); masked != string(node) && len(node) >= shortestLearnt {
			return masked, true
		}
	case []any:
		return node, m.array(level, node)
	case map[string]any:
		return node, m.object(node)
	}
	return node, false
}

func (m *Masker) array(level suspicion, items []any) (changed bool) {
	itemLevel := level
	for i, item := range items {
		text, _ := item.(string)
		isFlag := strings.HasPrefix(text, "--")
		if isFlag {
			itemLevel = innocent
		}
		masked, did := m.tree(itemLevel, item)
		items[i], changed, itemLevel = masked, changed || did, level
		if isFlag && nameChars.all(text) { // an argument list
			itemLevel = suspect(text)
		}
	}
	return changed
}

func (m *Masker) object(members map[string]any) (changed bool) {
	// Headers and environments often come as {"name": ..., "value": ...}.
	label, _ := members["name"].(string)
	if label == "" {
		label, _ = members["key"].(string)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		level := suspect(name)
		if name == "value" {
			level = suspect(label)
		}
		masked, did := m.tree(level, members[name])
		maskedName := m.Text(name)
		delete(members, name)
		members[maskedName], changed = masked, changed || did || maskedName != name
	}
	return changed
}
