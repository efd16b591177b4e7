package access

// Limits on the paths of one call. The limits on a command's text are shell's.
const (
	// maxPaths bounds the look-ups, and what a person could be asked about.
	maxPaths = 30_000
	// maxNeedBytes keeps the request that answers a Need below
	// protocol.MaxRequestBytes, with the command and resolved forms in it.
	maxNeedBytes = 1 << 20
	// maxGlobs bounds the searches that a client is asked to make.
	maxGlobs = 2000
)
