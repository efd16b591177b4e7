// Package config embeds the files that Authority ships.
package config

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-authority/authority/internal/base/nearest"
)

// DefaultPreset is the policy of a first start.
const DefaultPreset = "balanced"

// PolicySchemaName is the name by which the presets refer to PolicySchema.
const PolicySchemaName = "policy.schema.json"

// PolicySchema is the JSON Schema of a policy file, for editors.
//
//go:embed policy.schema.json
var PolicySchema string

//go:embed presets/*.json presets/v1/*.json
var presets embed.FS

// Texts are the files that start a home on one preset.
type Texts struct {
	Policy, Managed string
}

// Presets returns the presets' names, strictest first.
func Presets() []string { return []string{"strict", DefaultPreset, "permissive"} }

// Preset returns the preset called name, in any letter case.
func Preset(name string) (Texts, error) {
	if !slices.Contains(Presets(), strings.ToLower(name)) {
		if word, likely := nearest.Word(name, Presets()); likely {
			return Texts{}, fmt.Errorf("unknown preset %q; did you mean %q?", name, word)
		}
		return Texts{}, fmt.Errorf("unknown preset %q: choose one of %s", name, strings.Join(Presets(), ", "))
	}
	return Texts{Policy: strings.Replace(read("policy"), "PRESET", strings.ToLower(name), 1), Managed: read("managed")}, nil
}

// Rules returns the text of a preset's own rules, or "" if there is no such preset.
func Rules(preset string) string {
	if !slices.Contains(Presets(), preset) {
		return ""
	}
	return read(preset)
}

// Sets returns the text that defines the named sets, such as @secrets.
func Sets() string { return read("sets") }

// Window returns the text that says which asks a yolo window lifts.
func Window() string { return read("window") }

// Copied returns the text that format version 1 copied into a home, for a preset
// or for "managed". An upgrade tells the user's own rules from it.
func Copied(name string) string { return read("v1/" + name) }

func read(name string) string {
	text, _ := presets.ReadFile("presets/" + name + ".json") // a test reads each one
	return string(text)
}
