package judge_test

import (
	"testing"

	"github.com/agent-authority/authority/internal/ruleset"
	"github.com/agent-authority/authority/protocol"
	"github.com/agent-authority/authority/test/conformance"
)

var noGuard = ruleset.GuardSettings{Mode: ruleset.GuardOff}

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, c := range conformance.Load(t, "parity", "beyond", "field", "sentences") {
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			stage := c.Stage(t)
			v := stage.Judge(t, noGuard)
			if err := stage.Compare(v); err != nil {
				t.Errorf("%s %s (%s): %v", c.Tool, c.Input, c.Why, err)
			}
			if v.Action != protocol.Allow && v.Reason == "" {
				t.Errorf("%s %s: %s without a reason", c.Tool, c.Input, v.Action)
			}
		})
	}
}

func TestConformanceOfPrograms(t *testing.T) {
	t.Parallel()
	for _, c := range conformance.Load(t, "programs", "accidents") {
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			c.Policy = balanced
			stage := c.Stage(t)
			if err := stage.Compare(stage.Judge(t, ruleset.GuardSettings{})); err != nil {
				t.Errorf("%s %s (%s): %v", c.Tool, c.Input, c.Why, err)
			}
		})
	}
}
