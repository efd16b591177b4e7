package timeline

import (
	"time"
	_ "time/tzdata" // the reader's zone is not always one that this machine knows
)

const (
	// maxBars leaves each wide enough to show its pattern on a phone.
	maxBars = 48
	day     = 24 * time.Hour
)

var steps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 7 * day,
}

// grid returns, in milliseconds, the narrowest round bars that cover a span: their
// usual width, the start of each, and the end of the last.
func grid(since, until time.Time, zone *time.Location) (step int64, edges []int64) {
	for i := 0; edges == nil; i++ {
		if step *= 2; i < len(steps) {
			step = steps[i].Milliseconds()
		}
		edges = edgesOf(since.In(zone), until, step)
	}
	return step, edges
}

// edgesOf returns nil if it would take too many bars. Those of over an hour follow
// the reader's clock, so that a day starts at midnight on both sides of a clock change.
func edgesOf(since, until time.Time, step int64) (edges []int64) {
	_, offset := since.Zone()
	ahead := int64(offset) * 1000
	first := since.UnixMilli() + ahead
	for clock := first - (first%step+step)%step; len(edges) <= maxBars; clock += step {
		edge := clock - ahead
		if step > time.Hour.Milliseconds() {
			c := time.UnixMilli(clock).UTC()
			edge = time.Date(c.Year(), c.Month(), c.Day(), c.Hour(), 0, 0, 0, since.Location()).UnixMilli()
		}
		if edges = append(edges, edge); len(edges) > 1 && edge >= until.UnixMilli() {
			return edges
		}
	}
	return nil
}
