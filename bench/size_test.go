package bench

import "testing"

// BenchmarkSize counts the bytes of the store's files that a decision adds, when one
// client makes them, each in a commit of its own, and once they are sealed.
func BenchmarkSize(b *testing.B) {
	const calls = 20_000
	bed := serving(b)
	operator := bed.Admin()
	stored := func() float64 {
		status, err := operator.Status(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		return float64(status.StoreBytes)
	}
	empty := stored()
	lines := decisionSize(bed)
	together([]func(){asker(bed, bed.Agent(), oneSession)}, calls)()
	open := stored()
	bed.Run("audit", "erase", string(bed.Ask(bed.Bash("other", command)).ID), "--yes") // which seals the log at once
	report(b, map[string]float64{"B-as-lines": float64(lines), "B-stored": (open - empty) / calls, "B-sealed": (stored() - empty) / calls})
}
