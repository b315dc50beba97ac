// Package work runs the items of a Go kernel on the host's cores. It is what
// package kernel and the host driver share.
package work

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/internal/printing"
)

// What a group can have.
const (
	MaxGroupSize = 1024
	SharedMemory = 1 << 20 // bytes

	// SubGroupSize differs from a GPU's, to expose kernels that assume a width.
	SubGroupSize = 8
)

// raceWorkers is how many goroutines share a launch under the race detector. It
// is prime so that items a power of two apart are on different goroutines.
const raceWorkers = 5

// A Dim is a position or a size.
type Dim struct{ X, Y, Z int }

// Count returns the positions in a box of size d.
func (d Dim) Count() int { return d.X * d.Y * d.Z }

// At returns the i-th position in a box of size d, with X running fastest.
func (d Dim) At(i int) Dim { return Dim{i % d.X, i / d.X % d.Y, i / d.X / d.Y} }

// A Grid is the shape of a launch. The items in its groups must fit in an int.
type Grid struct{ Size, Group, Groups Dim }

// A Launch is one run of a kernel.
type Launch struct {
	Grid

	Name string // of the kernel

	// Whole says to run whole groups, whose items may use group operations.
	Whole bool

	// Body runs the kernel for each item of a batch. Many calls run at once.
	Body func(Batch)

	// Dropped, if it is not nil, says that no more groups are to start.
	Dropped *atomic.Bool

	// The units of work are groups if Whole is set, and items if not.
	units, workers int
	taken, printed atomic.Int64
	fault          atomic.Pointer[Fault]
}

// Run runs the kernel on goroutines of its own, which have all ended when it
// returns. The first fault, if any, cuts the launch short.
func (l *Launch) Run() *Fault {
	work := l.runItems
	l.units = l.Size.Count()
	if l.Whole {
		work, l.units = l.runGroups, l.Groups.Count()
	}
	l.workers = min(l.units, runtime.GOMAXPROCS(0))
	if RaceEnabled {
		l.workers = min(l.units, raceWorkers)
	}
	var wg sync.WaitGroup
	for i := range l.workers {
		wg.Go(func() { work(&share{launch: l, next: i}) })
	}
	wg.Wait()
	if note := printing.Note(l.Name, int(l.printed.Load())); note != nil {
		printing.Write(note)
	}
	return l.fault.Load()
}

func (l *Launch) isOver() bool { return l.fault.Load() != nil || l.Dropped != nil && l.Dropped.Load() }

func (l *Launch) runItems(s *share) {
	it := &Item{Grid: l.Grid, launch: l, share: s}
	it.run()
}

// A share is one worker's claim on the units of a launch.
type share struct {
	launch *Launch
	next   int // under the race detector, the worker's next unit
}

// take claims the units from lo up to hi. There are none if the launch is over.
func (s *share) take() (lo, hi int) {
	l := s.launch
	if l.isOver() {
		return 0, 0
	}
	if RaceEnabled {
		// A shared counter would order the workers, and so hide their races.
		lo = min(s.next, l.units)
		s.next += l.workers
		return lo, min(lo+1, l.units)
	}
	for {
		// Claims are small, since items may differ in cost, and shrink towards the end.
		lo = int(l.taken.Load())
		left := l.units - lo
		hi = lo + min(left, max(left/(32*l.workers), l.units/(256*l.workers), 1))
		if l.taken.CompareAndSwap(int64(lo), int64(hi)) {
			return lo, hi
		}
	}
}
