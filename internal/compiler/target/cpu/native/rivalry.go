package native

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/gantry-go/gantry/internal/finetime"
)

// compileCost is about the fuel that a kernel spends in the time that it takes to make one byte of its code.
const compileCost = 4096

// The winner of a contest goes on for so many times the contest's length. That grows while it keeps winning.
// The first leader starts lower, so that a lucky win counts for little.
const leastPatience, mostPatience = 4, 128

// contestClaims is the length of a contest. The rival needs half of that to get up to speed.
const contestClaims = 16

// A rivalry chooses between a kernel's code with vectors and without. Which is
// faster depends on the processor and the data, so now and then both are timed on some of the work.
type rivalry struct {
	scalarLeads atomic.Bool
	credit      atomic.Int64 // the fuel until the next contest

	mu       sync.Mutex // held for a contest; guards the rest
	patience int64
	upset    bool // the leader has lost the latest
}

// spend counts the cost of a claim, and holds a contest if one is due.
func (v *rivalry) spend(h *hand, claim int, cost int64) {
	if v.credit.Add(-cost) >= 0 || !v.mu.TryLock() {
		return
	}
	defer v.mu.Unlock()
	scalar := v.scalarLeads.Load()
	won, length := contest(h.worker(scalar), h.worker(!scalar), min(contestClaims*claim, h.units/(8*h.workers)+1))
	switch {
	case length == 0:
		return
	case won:
		v.patience, v.upset = min(max(2*v.patience, 1), mostPatience), false
	case v.upset: // once may be the doing of the system, or of a costly item
		v.scalarLeads.Store(!scalar)
		v.patience, v.upset = leastPatience, false
	default:
		v.upset = true
		return
	}
	v.credit.Store(v.patience * length)
}

// contest gives the same number of units to each of two workers, and stops the
// second once it has lost. That starts cold, so its parts double, and the last one counts.
// The contest's length is in the first's fuel, and 0 if the work ran out.
func contest(leader, rival *worker, units int) (leaderWon bool, length int64) {
	start := finetime.Now()
	left, cost := leader.take(units)
	if left < units {
		return false, 0
	}
	allowed := max(finetime.Since(start), 1)
	var latest time.Duration // what all the units would take at the pace of the latest part
	for start = finetime.Now(); left > 0 && finetime.Since(start) < allowed; {
		part := finetime.Now()
		n, _ := rival.take(min(left, max(units-left, (units+15)/16)))
		if n == 0 {
			return false, 0
		}
		left, latest = left-n, time.Duration(float64(finetime.Since(part))*float64(units)/float64(n))
	}
	return left > 0 || latest >= allowed, cost * (1 + int64(min(finetime.Since(start)/allowed, 64)))
}
