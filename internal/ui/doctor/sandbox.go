package doctor

import (
	"errors"

	"github.com/agent-authority/authority/internal/agent/confine"
)

// checkSandbox finds no fault: without a sandbox, its calls ask.
func checkSandbox() Finding {
	err := confine.Try()
	if err == nil {
		return Finding{OK, "sandbox", "code that cannot be read runs confined", ""}
	}
	f := Finding{Warning, "sandbox", err.Error() + ", so code that cannot be read asks, and under yolo runs unconfined", ""}
	if problem, ok := errors.AsType[*confine.Problem](err); ok {
		f.Mend = problem.Mend
	}
	return f
}
