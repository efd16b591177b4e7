package ruleset

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-authority/authority/internal/base/jsonkeys"
	"github.com/agent-authority/authority/internal/base/pathtext"
	"github.com/agent-authority/authority/protocol"
)

// Arguments are those of an MCP call as DecodeArguments returns them, once for each
// place in the call that gives some.
type Arguments []any

// DecodeArguments decodes valid JSON. Numbers keep their text.
func DecodeArguments(text string) (value any) {
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	_ = dec.Decode(&value)
	return value
}

// Condition is one ARGUMENT=VALUE or ARGUMENT!=VALUE of a pattern under "mcp".
type Condition struct {
	// Keys lead to the argument: there are two for "options.force".
	Keys  []string
	Value string
	Not   bool
}

var conditionStart = regexp.MustCompile(`,\s*([\w$@-]+(?:\.[\w$@-]+)*)\s*(!?)==?`)

// CutConditions splits a pattern such as "github:merge(owner=acme, repo=docs)" into
// the tool's name and its conditions. Any other pattern is all name.
func CutConditions(surface protocol.Surface, pattern string) (name string, conditions []Condition) {
	name, list, _ := strings.Cut(pattern, "(")
	list, closed := strings.CutSuffix(list, ")")
	if surface != MCP || !closed || name == "" {
		return pattern, nil
	}
	list = "," + list
	starts := conditionStart.FindAllStringSubmatchIndex(list, -1)
	if len(starts) == 0 || starts[0][0] != 0 {
		return pattern, nil
	}
	for i, at := range starts {
		end := len(list)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		value := strings.TrimSpace(list[at[1]:end])
		if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
			value = value[1:last]
		}
		conditions = append(conditions, Condition{Keys: strings.Split(list[at[2]:at[3]], "."), Value: value, Not: at[5] > at[4]})
	}
	return strings.TrimSpace(name), conditions
}

// Name returns the rule's pattern without its conditions.
func (r *Rule) Name() string {
	name, _ := CutConditions(r.Surface, r.Pattern)
	return name
}

// fit says whether a rule meets a call. It is maybe where that depends on how the
// server reads the arguments. Such a rule counts only if it makes the answer stricter.
type fit uint8

const (
	no fit = iota
	maybe
	yes
)

// conditional is a compiled pattern with conditions.
type conditional struct {
	whole, name Pattern
	conditions  []Condition
	home        string
}

// compileConditional returns nil for a pattern without conditions.
func compileConditional(surface protocol.Surface, pattern, home string) *conditional {
	name, conditions := CutConditions(surface, pattern)
	if conditions == nil {
		return nil
	}
	return &conditional{Compile(pattern, home), Compile(name, home), conditions, home}
}

func (c *conditional) fits(names []Value, args Arguments) fit {
	meets := func(p Pattern) bool { return slices.ContainsFunc(names, func(v Value) bool { return p.Match(v.Text) }) }
	f := no
	if meets(c.name) {
		f = yes
		for _, condition := range c.conditions {
			f = min(f, condition.fits(args, c.home))
		}
	}
	// Like any pattern it also meets its own text, but a name cannot stand in for arguments.
	switch {
	case !meets(c.whole):
		return f
	case args == nil:
		return yes
	}
	return max(f, maybe)
}

func (c Condition) fits(args Arguments, home string) fit {
	var plain any
	if len(args) == 1 {
		plain = c.plainValue(args[0])
	}
	f := no
	loose := Compile(looseText(ExpandHome(c.Value, home)), "")
	if slices.ContainsFunc(c.search(nil, []any(args), 0), func(value any) bool {
		text, isText := textOf(value)
		return !isText || loose.Match(looseText(ExpandHome(text, home))) || loose.Match(jsonkeys.Fold(text)) || c.mayLeadTo(text, home)
	}) {
		f = maybe
	}
	// A pattern for a folder says nothing of a path that leaves it again.
	text, isText := textOf(plain)
	sure := isText && (text == c.Value || !pathtext.Climbs(pathtext.Unpercent(text)))
	if isText && Compile(c.Value, home).Match(ExpandHome(text, home)) {
		if f = maybe; sure {
			f = yes
		}
	}
	switch {
	case !c.Not:
		return f
	case !sure: // a server may fill in what is missing
		return maybe
	}
	return yes - f
}

// mayLeadTo reports whether text, read as a path or an address, may be one that the
// condition names. Where a ".." leads depends on where the server starts from.
func (c Condition) mayLeadTo(text, home string) bool {
	plainest := func(text string) string { return path.Clean(jsonkeys.Fold(pathtext.Unpercent(ExpandHome(text, home)))) }
	return strings.Contains(c.Value, "/") && (pathtext.Climbs(pathtext.Unpercent(text)) || Compile(plainest(c.Value), "").Match(plainest(text)))
}

// plainValue returns what lies under exactly these keys, or nil if another key is like one of them.
func (c Condition) plainValue(value any) any {
	for _, key := range c.Keys {
		members, _ := value.(map[string]any)
		for other := range members {
			if other != key && looseKey(other) == looseKey(key) {
				return nil
			}
		}
		value = members[key]
	}
	return value
}

// maxSearchDepth bounds how often search reads the same value. What lies deeper may be anything.
const maxSearchDepth = 32

// search appends all that a server might take for the argument, at any depth.
func (c Condition) search(found []any, value any, depth int) []any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = c.search(found, item, depth)
		}
	case map[string]any:
		// Only a list or an object of this size is cut to an excerpt, and it may hold any key.
		size, _ := value["$size"].(json.Number)
		preview, _ := value["$preview"].(string)
		if n, _ := size.Int64(); n > protocol.MaxCommandBytes && isStructure(preview) || depth == maxSearchDepth {
			return append(found, value)
		}
		for key, member := range value {
			if looseKey(key) == looseKey(c.Keys[0]) {
				if found = below(found, member, c.Keys[1:], true); len(c.Keys) == 1 {
					continue
				}
			}
			found = c.search(found, member, depth+1)
		}
	}
	return found
}

// below appends the single values under keys, and the objects that stand for a value
// which is not there to read. With unpack it looks into JSON in a string, as servers do.
func below(found []any, value any, keys []string, unpack bool) []any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = below(found, item, keys, unpack)
		}
		return found
	case map[string]any:
		if value["$size"] != nil {
			found = append(found, value)
		}
		for key, member := range value {
			if len(keys) == 0 {
				found = below(found, member, nil, unpack)
			} else if looseKey(key) == looseKey(keys[0]) {
				found = below(found, member, keys[1:], unpack)
			}
		}
		return found
	case string:
		if unpack && isStructure(value) && json.Valid([]byte(value)) {
			found = below(found, DecodeArguments(value), keys, false)
		}
	}
	if len(keys) == 0 && value != nil {
		found = append(found, value)
	}
	return found
}

// Lacks reports whether a pattern for a tool with these names looks at a value of
// which only the size is known, as the log keeps a file's contents.
func (a Arguments) Lacks(surface protocol.Surface, pattern string, names []string) bool {
	c := compileConditional(surface, pattern, "")
	return c != nil && slices.ContainsFunc(names, c.name.Match) && slices.ContainsFunc(c.conditions, func(one Condition) bool {
		return slices.ContainsFunc(one.search(nil, []any(a), 0), func(value any) bool {
			_, isText := textOf(value)
			return !isText
		})
	})
}

func isStructure(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && (text[0] == '{' || text[0] == '[')
}

func textOf(value any) (text string, is bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return string(value), true
	case bool:
		return strconv.FormatBool(value), true
	}
	return "", false
}

var separators = strings.NewReplacer("_", "", "-", "")

func looseKey(key string) string { return separators.Replace(jsonkeys.Fold(key)) }

// looseText is the same for texts that a server may take for one: " Docs" and "docs", or 1.0 and 1.
func looseText(text string) string {
	text = jsonkeys.Fold(strings.TrimSpace(text))
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > -1<<53 && number < 1<<53 {
		return strconv.FormatFloat(number, 'g', 17, 64)
	}
	return text
}
