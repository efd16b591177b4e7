package ledger

import "time"

const (
	// With ampleSteps, a commit's own cost is a small part of the whole.
	ampleSteps = 32
	// Steps that come slower than one in stepTime leave the processors time to spare.
	stepTime = 300 * time.Microsecond
)

// pace keeps commits large under a crowd. A commit takes as much of the processors as a
// decision or two, and on a quick disk most would otherwise hold only a few.
//
// A commit is held for most of the steps that have been seen waiting together, so long
// as they keep coming quickly. Up to two callers are not held, but once after a crowd.
type pace struct {
	want   int
	sentAt time.Time
	// over, while a commit is held, says when that ends.
	over <-chan time.Time
}

// most leaves some of a crowd to be decided while the others' commit is synced.
func most(steps int) int { return min(steps*3/4, ampleSteps) }

// saw notes that so many steps waited at once.
func (p *pace) saw(steps int) { p.want = max(p.want, most(steps)) }

// holds reports whether a commit of so many steps is to wait for more.
func (p *pace) holds(steps int) bool {
	if steps >= p.want {
		return false
	}
	left := time.Duration(p.want)*stepTime - time.Since(p.sentAt)
	if left <= 0 {
		p.want = most(steps) // the crowd has thinned
	} else if p.over == nil {
		p.over = time.After(left)
	}
	return left > 0
}

func (p *pace) sent() { p.sentAt, p.over = time.Now(), nil }
