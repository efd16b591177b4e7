package protocol

// Sandbox says how to run a call that is allowed only confined.
type Sandbox struct {
	// At has the offsets in the command line, in bytes and in order, of the programs
	// to confine, each with its arguments. Without any, the whole line is confined.
	At []int `json:"at,omitempty"`
	// Network leaves the network open.
	Network bool `json:"network,omitempty"`
	// Profile goes only to the asker. The log has the policy that it is made of.
	Profile *Profile `json:"profile,omitempty"`
}

// Profile says which paths confined code may use. A path may be read if every list
// of Reads allows it, and written if every list of Writes does too.
type Profile struct {
	Home        string `json:"home"`
	Root        string `json:"root"`
	IgnoresCase bool   `json:"ignores_case,omitempty"`
	// In each list the last rule that matches decides. Where none does, it allows.
	Reads  [][]PathRule `json:"reads"`
	Writes [][]PathRule `json:"writes"`
	// Sets has the patterns of the named sets, other than SetProject and SetOutside.
	// The last that matches decides, and one that starts with ! takes a path out.
	Sets map[string][]string `json:"sets"`
	// Whatever the rules say, Hidden cannot be read, and Fixed cannot be changed or
	// made. These are paths and not patterns, each with all that is below it.
	Hidden []string `json:"hidden"`
	Fixed  []string `json:"fixed"`
	// Unsaved is set by the client: the project's files that its checkpoint does not hold.
	// They cannot be removed or replaced, since a call that does so would ask.
	Unsaved []string `json:"unsaved,omitempty"`
	// Notes is set by the client: a folder of its own, for what it learns of the disk.
	Notes string `json:"notes,omitempty"`
}

// PathRule is a rule of a Profile. It matches a path that is in all of Sets and, if it
// has a Pattern, matches that as a policy's rule would.
type PathRule struct {
	Sets    []string `json:"sets,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	Allow   bool     `json:"allow,omitempty"`
}

// The sets of a Profile that its client has to know.
const (
	SetProject = "@project" // the root, and all that is below it
	SetOutside = "@outside" // all else
	SetScratch = "@scratch"
	SetRuntime = "@runtime" // what programs need in order to start
)
