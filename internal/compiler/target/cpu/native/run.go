package native

import (
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
	"github.com/gantry-go/gantry/internal/work"
)

// A Launch is one run of a kernel.
type Launch struct {
	work.Grid
	Whole bool     // it runs whole groups
	Args  [][]byte // the bytes of each value and of each buffer

	// Scalar returns the same kernel with one item in a gang, or nil. It is the rival of one that is Doubtful.
	Scalar func() *Kernel

	// Dropped, if it is not nil, says that the launch is to end where it is.
	Dropped *atomic.Bool
}

// A run shares out the units of a launch: groups, or gangs of a row.
type run struct {
	Launch
	kernel         *Kernel
	box            work.Dim // of units
	units, workers int
	combined       []cpu.Combined

	helpers sync.WaitGroup
	fault   atomic.Pointer[work.Fault]
	_       [64]byte // what follows is written all the time
	taken   atomic.Int64
}

// Run runs a launch to its end or its first fault. The caller's goroutine starts
// alone, and gets help only if the work lasts.
func (k *Kernel) Run(l Launch) *work.Fault {
	r := &run{kernel: k, Launch: l, box: k.unitsOf(&l)}
	r.units = r.box.Count()
	r.workers = min(r.units, runtime.GOMAXPROCS(0))
	r.combined = r.worthCombining()
	r.work(r.workers - 1)
	r.helpers.Wait()
	return r.fault.Load()
}

func (k *Kernel) unitsOf(l *Launch) work.Dim {
	if l.Whole {
		return l.Groups
	}
	return work.Dim{X: (l.Size.X-1)/k.Width + 1, Y: l.Size.Y, Z: l.Size.Z}
}

// WastesCores reports whether a launch has so few items that Scalar code would do better, on more cores.
func (k *Kernel) WastesCores(l *Launch) bool {
	return k.Doubtful && !l.Whole && 2*k.unitsOf(l).Count() <= min(l.Size.Count(), runtime.GOMAXPROCS(0))
}

func (r *run) isOver() bool { return r.fault.Load() != nil || r.Dropped != nil && r.Dropped.Load() }

// A hand is one goroutine's part in a run.
type hand struct {
	*run
	copies         map[int][]byte
	unstarted      int // helpers
	vector, scalar *worker
}

// A worker runs one kernel for a hand.
type worker struct {
	*hand
	*Kernel
	*context
	tank tank
}

func (r *run) work(helpers int) {
	if r.taken.Load() >= int64(r.units) {
		return
	}
	h := &hand{run: r, copies: r.ownCopies(), unstarted: helpers}
	// A claim is about two tankfuls, so that costly items are shared as evenly as cheap ones.
	for claim, most := 1, r.units/(16*r.workers)+1; ; {
		units, cost := h.worker(r.kernel.rivalry.scalarLeads.Load()).take(claim)
		if units == 0 {
			break
		}
		if h.unstarted == 0 && r.workers > 1 { // so that all end together
			most = min(most, max(r.units-int(r.taken.Load()), 0)/(2*r.workers)+1)
		}
		if claim = max(1, min(int(int64(claim)*2*tankful/cost), 16*claim, most)); r.kernel.Doubtful {
			r.kernel.rivalry.spend(h, max(claim, units), cost)
		}
	}
	for _, w := range [...]*worker{h.vector, h.scalar} {
		if w != nil {
			w.contexts.Put(w.context)
		}
	}
	r.merge(h.copies)
}

// worker returns the one with vectors, unless the other is asked for and can be had.
func (h *hand) worker(scalar bool) *worker {
	if scalar && h.scalar == nil {
		if k := h.Scalar(); k != nil {
			h.scalar = h.newWorker(k)
		}
	}
	if scalar && h.scalar != nil {
		return h.scalar
	}
	if h.vector == nil {
		h.vector = h.newWorker(h.kernel)
	}
	return h.vector
}

// newWorker gives a context what the code reads of the launch.
func (h *hand) newWorker(k *Kernel) *worker {
	starts, end := []int(nil), 0
	if k.Sizer != nil {
		end = -k.Size & 63
		for _, size := range k.Sizer(h.value) {
			starts, end = append(starts, k.Size+end), end+(int(size)+63)&^63+cpu.Margin
		}
	}
	w := &worker{hand: h, Kernel: k, context: k.context(end), tank: tank{size: firstFuel}}
	*w.word(mach.FuelAt) = firstFuel
	for _, in := range w.Inputs {
		switch own := h.copies[in.Index]; {
		case in.Op == ir.OpReserve:
			*w.word(in.At) = address((*w.context)[starts[in.Index]:])
		case in.Op == ir.OpAtomicAdd:
			*w.word(in.At) = int64(len(own))
		case in.Op == ir.OpAddress && own != nil:
			*w.word(in.At) = address(own)
		default:
			*w.word(in.At) = h.value(in)
		}
	}
	return w
}

// CanRun reports whether the launch's shared slices are within the limit.
func (k *Kernel) CanRun(l *Launch) bool {
	return k.Sizer == nil || slices.Max(k.Sizer(l.value)) <= work.SharedMemory
}

func (l *Launch) value(in cpu.Input) int64 {
	switch in.Op {
	case ir.OpParam:
		var word [8]byte
		copy(word[:], l.Args[in.Index][in.Offset:][:in.Width])
		return int64(binary.LittleEndian.Uint64(word[:]))
	case ir.OpLen:
		return int64(len(l.Args[in.Index]) / in.Width)
	case ir.OpAddress:
		return address(l.Args[in.Index])
	case ir.OpGroupSize:
		return side(l.Group, in.Index)
	case ir.OpGroups:
		return side(l.Groups, in.Index)
	}
	return side(l.Size, in.Index)
}

func address(b []byte) int64 { return int64(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

func side(d work.Dim, i int) int64 { return int64([...]int{d.X, d.Y, d.Z}[i]) }

// take claims up to so many units and runs them. It returns how many, and the fuel that they have taken.
func (w *worker) take(claim int) (units int, cost int64) {
	lo := int(w.taken.Add(int64(claim))) - claim
	if lo >= w.units || lo < 0 || w.isOver() {
		return 0, 0
	}
	units = min(claim, w.units-lo)
	return units, w.do(lo, lo+units)
}

// do runs the units from lo up to hi, and returns the fuel that they have taken.
func (w *worker) do(lo, hi int) (cost int64) {
	before, width := w.tank.used(*w.word(mach.FuelAt)), w.kernel.Width
	for p := w.box.At(lo); lo < hi; {
		n, x := 1, p.X
		if !w.Whole {
			n, x = min(hi-lo, w.box.X-p.X), p.X*width
			*w.word(w.End) = int64(min(x+n*width, w.Launch.Size.X))
		}
		*w.word(w.At[0]), *w.word(w.At[1]), *w.word(w.At[2]) = int64(x), int64(p.Y), int64(p.Z)
		if !w.call() {
			break
		}
		if lo, p.X = lo+n, p.X+n; p.X == w.box.X {
			if p.X, p.Y = 0, p.Y+1; p.Y == w.box.Y {
				p.Y, p.Z = 0, p.Z+1
			}
		}
	}
	return max(w.tank.used(*w.word(mach.FuelAt))-before, 1)
}

// call reports whether the code has got to its end.
func (w *worker) call() bool {
	for *w.word(mach.ResumeAt) = 0; ; {
		call(&w.text[0], &(*w.context)[0])
		status := *w.word(mach.StatusAt)
		switch {
		case status == mach.Done:
			return true
		case status != mach.Paused:
			w.fault.CompareAndSwap(nil, w.describe(w.Faults[status-cpu.FirstFault]))
			return false
		case w.isOver():
			return false
		}
		*w.word(mach.FuelAt) = w.tank.refill(*w.word(mach.FuelAt))
		for r := w.run; w.unstarted > 0 && w.tank.isLong(); w.unstarted-- {
			r.helpers.Go(func() { r.work(0) })
		}
	}
}

func (w *worker) describe(f cpu.Fault) *work.Fault {
	word := func(at int) int { return int(*w.word(at)) }
	site := f.Site(f.Reason(*w.word(w.Operands), *w.word(w.Operands + 8)))
	fault := &work.Fault{File: site.File, Line: site.Line, Reason: site.Reason, Callers: site.Callers, HasItem: f.HasItem()}
	switch item := word(w.Operands + 16); {
	case !fault.HasItem:
	case w.Whole:
		local, size := w.Group.At(item), w.Group
		fault.Item = work.Dim{X: word(w.At[0])*size.X + local.X, Y: word(w.At[1])*size.Y + local.Y, Z: word(w.At[2])*size.Z + local.Z}
	default:
		fault.Item = work.Dim{X: item, Y: word(w.At[1]), Z: word(w.At[2])}
	}
	return fault
}
