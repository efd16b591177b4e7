package protocol

// CheckpointNeed asks a client to save the project's files before a call.
type CheckpointNeed struct {
	// Sessions are the call's own and its ancestors, nearest first. The client files
	// the checkpoint under them.
	Sessions []SessionID `json:"sessions,omitempty"`
	// Paths are the files and folders that the call may delete or overwrite,
	// relative to the root, which is ".". With Tracked, so is all that git tracks.
	Paths   []string `json:"paths,omitempty"`
	Tracked bool     `json:"tracked,omitempty"`
}

// Checkpoint answers a CheckpointNeed.
type Checkpoint struct {
	// ID is the same for the same files. A query and an observed call have none:
	// for them the client only looks whether it could save.
	ID string `json:"id,omitempty" redact:"-"`
	// Problem says why nothing was saved.
	Problem string `json:"problem,omitempty"`
	// Lacks has, under each of the need's Paths that is not held whole, what is
	// left out and why. The key for its Tracked is "". Build output does not count.
	Lacks map[string]string `json:"lacks,omitempty"`
}
