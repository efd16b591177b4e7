package service

import "testing"

func TestDiskWarnings(t *testing.T) {
	for _, c := range []struct {
		free, store int64
		warns       bool
	}{{-1, 0, false}, {900e6, 1e6, true}, {5e9, 1e9, false}, {5e9, 80e9, true}} {
		if got := diskWarnings(c.free, c.store); (len(got) > 0) != c.warns {
			t.Errorf("%+v: %q", c, got)
		}
	}
}
