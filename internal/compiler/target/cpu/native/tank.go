package native

import (
	"time"

	"github.com/gantry-go/gantry/internal/finetime"
)

// The least, the first and the most fuel between two returns to Go. A unit is about one instruction.
const leastFuel, firstFuel, tankful = 1 << 8, 1 << 11, 1 << 16

// slice is how long the code should run at a time.
const slice = 100 * time.Microsecond

// A tank measures out a worker's fuel. Code that misses the cache or touches new
// pages takes a thousand times as long over a unit as other code, and so gets fewer.
type tank struct {
	size   int64
	spent  int64 // before the latest refill
	filled time.Time
	lasted time.Duration // the latest filling
}

// used returns all the fuel so far, given what is left.
func (t *tank) used(left int64) int64 { return t.spent + t.size - left }

// refill returns the new fuel.
func (t *tank) refill(left int64) int64 {
	if t.spent = t.used(left); t.filled.IsZero() { // the shortest launches never read the clock
		t.filled = finetime.Now()
		return t.size
	}
	took := finetime.Since(t.filled)
	t.filled, t.lasted = t.filled.Add(took), took
	t.size = max(leastFuel, min(t.size*int64(slice)/int64(max(took, 1)), 8*t.size, tankful))
	return t.size
}

// isLong reports whether the work so far is worth waking other cores for: it is much, or slow.
func (t *tank) isLong() bool { return t.spent >= tankful || t.lasted >= slice/10 }
