package facts

const (
	// maxLinks is the number of symlinks after which Linux gives up on a path.
	maxLinks = 40
	// maxGlobMatches keeps the facts of one request below protocol.MaxRequestBytes.
	maxGlobMatches = 10_000
	// maxGlobEntries bounds the directory entries read for one request, so that
	// /*/*/*/*/*/x is refused rather than walked.
	maxGlobEntries = 200_000
)
