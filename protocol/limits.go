package protocol

// Limits on what a client sends. Each sits far above real use; a request past
// one is denied at once as Invalid, naming the limit.
const (
	// MaxRequestBytes bounds one encoded request, facts included. A large
	// write stays below it because its content travels as an Excerpt.
	MaxRequestBytes = 4 << 20
	// MaxCommandBytes bounds a shell command, heredocs included.
	MaxCommandBytes = 1 << 20
	// MaxPolicyBytes bounds one policy file.
	MaxPolicyBytes = 1 << 20
	// MaxNameBytes bounds an id, and the name of a session, agent, host or tool.
	MaxNameBytes = 256
	// MaxNeedRounds bounds how often one request may be answered with a Need.
	MaxNeedRounds = 9
	// MaxOpenAsks bounds the asks that one principal may hold open.
	MaxOpenAsks = 2000
)
