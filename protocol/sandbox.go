package protocol

// Sandbox says how to run a call that is allowed only confined.
type Sandbox struct {
	// At has the offsets in the command line, in bytes and in order, of the programs
	// to confine, each with its arguments. Without any, the whole line is confined.
	At []int `json:"at,omitempty"`
	// Network leaves the network open.
	Network bool `json:"network,omitempty"`
}
