// Package cpu compiles a kernel to the host's machine code, with neighbouring
// items in the lanes of vectors.
//
// The items that run together are a gang. A value that they agree on, or that
// grows by a constant from each to the next, stays in a scalar register. Where
// they part ways a mask says which of them run. At a barrier a gang leaves its
// values in its frame, and the group's next gang runs.
//
// The code does what the Go function does, and a kernel for which that cannot be
// promised is refused with [errors.ErrUnsupported].
package cpu

import (
	"errors"
	"fmt"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/opt"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
	"github.com/gantry-go/gantry/internal/errs"
)

// SubGroupShift is the logarithm of the items in a sub-group.
const SubGroupShift = 3

const subGroup = 1 << SubGroupShift

// Limits beyond which the Go function runs.
const (
	MaxSize    = 60_000   // instructions in a kernel, which bounds the time to compile it
	maxContext = 32 << 20 // bytes for one worker
)

// NearSize is the most bytes in a buffer, unless the code is Far.
const NearSize = 1 << 30

// Options say what code to make.
type Options struct {
	Machines []*mach.Machine // widest first; the last has vectors of at most 32 bytes
	Fuse     bool            // Go's compiler rounds x*y + z once
	Scalar   bool            // a gang is one item, unless the kernel has sub-group operations
	Far      bool            // buffers may be larger than NearSize
}

// Code is a compiled kernel. One call runs a whole group or, for an exact kernel,
// a part of a row of the grid.
type Code struct {
	Text    []byte
	Machine string
	Width   int // the items in a gang

	// A context has Size bytes, starts at a multiple of 64, and first holds Data.
	Size int
	Data []mach.Datum

	Inputs []Input // to be set for each launch

	// These are the offsets of the words that are set for each call. At is the
	// group, or the first item, whose X is then a multiple of Width. End is the
	// X at which an exact kernel stops.
	At  [3]int
	End int

	// The status FirstFault+i stands for Faults[i], with two operands at Operands. The word
	// after them is the item: its X in an exact kernel, or else its index in the group.
	Faults   []Fault
	Operands int

	// Doubtful says that Scalar code, which has the same results, may be faster.
	Doubtful bool

	Sizer Sizer // nil unless the launch sizes some shared slices

	Combined []Combined
	Near     bool // it counts on NearSize
}

// FirstFault is the least status of a fault.
const FirstFault = mach.Paused + 1

// An Input is a word of the context, with what an instruction reads of the launch.
// For OpAtomicAdd it is whether the buffer is the worker's own copy: see Combined.
// For OpReserve it is the address of a shared slice.
type Input struct {
	Op            ir.Op
	Index         int // the parameter, the dimension or the slice
	Offset, Width int // in a parameter; for OpLen, the Width of an element
	At            int
}

// A Combined is a buffer that the kernel only updates, with one atomic operation
// whose result it ignores. So each worker may update a copy, and merge it at the end.
type Combined struct {
	Param int
	Op    ir.Op // of two numbers
	Type  ir.Type
}

func unsupported(format string, args ...any) error {
	return errs.Errorf("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

func isForeign(in *ir.Instr) bool {
	return in.Type.Lanes() > 1 || in.Mem != nil && (in.Mem.Space > ir.Table || in.Mem.Space != ir.Global && in.Mem.Size == 0)
}

// Compile translates a kernel that has been through Prepare and is now Resolved,
// and spoils it. Exact is what the kernel's field was before Prepare.
func Compile(k *ir.Kernel, exact bool, o Options) (*Code, error) {
	if ir.Contains(k.Body, isForeign) {
		return nil, unsupported("it has a type or a memory that the host's compiler lacks")
	}
	sized, sizer, err := takeSized(k)
	if err != nil {
		return nil, err
	}
	size := ir.Size(k.Body)
	if k.Body = threadExits(k.Body); ir.Size(k.Body) != size {
		opt.Tidy(k) // what a condition has computed may now serve the code after it
	}
	opt.ReuseLoads(k)
	k.Body = gatherStores(hoistTests(k.Body))
	width, err := chooseWidth(k, exact, o)
	if err != nil {
		return nil, err
	}
	m := o.Machines[0]
	if m.VectorSize > 4*width {
		m = o.Machines[len(o.Machines)-1]
	}
	lowering{k: k, exact: exact, width: width, fuse: o.Fuse}.run()
	e := newEmitter(k, exact, width, m, o.Far)
	e.sizedShared, e.code.Sizer, e.code.Doubtful = sized, sizer, e.isDoubtful()
	if e.kernel(); e.err != nil {
		return nil, e.err
	}
	p, c := e.Finish(width == 1 && !ir.Has(k.Body, ir.OpMachine)), e.code
	if c.Size = p.ContextSize + e.gangs*p.FrameSize + overread; c.Size > maxContext {
		return nil, unsupported("a worker would need %d bytes for its locals", c.Size)
	}
	c.Text, c.Data = m.Encode(p), p.Data
	return c, nil
}
