// Package ir is the kernel compiler's intermediate representation: typed
// instructions in structured control flow.
//
// Aggregates, complex numbers, narrow integers and Go's rules for shifts,
// division and bounds are spelled out in simpler instructions. A pointer is a
// Ref, which says into which [Memory] it points, and a byte offset.
//
// A [Kernel] goes through each [Form] in turn. It starts with calls, Refs, checks
// and large operations, and ends as one body in which every access names its
// Memory, so that an emitter translates each [Op] on its own.
//
// An [Instr] that has a type is also the value that it computes. The value is
// visible to the later instructions of its own list and to the lists nested in
// them. Whatever must leave a list, or go round a loop, does so in a [Var].
// Constants are in no list, and are visible everywhere.
package ir

import (
	"fmt"
	"path"
	"strings"

	"github.com/gantry-go/gantry/devimage"
)

// The bounds of a Kernel's Registers.
const (
	MinRegisters = 24
	MaxRegisters = 255
)

// A Kernel is an entry point with all that it calls.
type Kernel struct {
	Name   string // the Go function's name, which may be any Go identifier
	Pos    Pos
	Params []*Param // without the kernel.Thread
	Group  [3]int   // the group size that it requires, or all zeros

	// Exact says that the kernel uses no group operation, and so runs exactly the
	// grid's items. From the Expanded form on, Body tests for that itself.
	Exact bool

	Unchecked bool // it may leave out each OpCheck of its Stored form
	Fast      bool // it may have an OpApprox for a float32 division or square root, and for some functions
	Standard  bool // it calls a function of package math whose last bits are Go's own

	Body   []*Instr
	Sites  []devimage.Site // from the Guarded form on
	Prints []string        // the lines in the log, if the last of Params is one
	Folded bool            // its groups are no longer the grid's
	Bundle int             // if it is not 0, one thread can run so many items

	Registers int // if it is not 0, the most that a thread should take, of 32 bits

	// A routine is a function that stays one. It has no Params, no group operation,
	// and nothing that ReadsLaunch. OpArg reads those of its Inputs that are values.
	Routine bool
	Inputs  []Input

	// The entry point of the Concrete form takes these, and then a block of that many bytes.
	Pointers []Pointer
	Block    int
}

// An Input is a parameter of a routine: a number, or one of its Borrowed memories.
// The last is a Private memory, for 1 + the site that has failed and then the
// results, in 8 bytes each.
type Input struct {
	Type   Type
	Memory *Memory
}

// A Pointer is a parameter of an entry point, through which it reaches a Global memory.
type Pointer struct {
	Memory   *Memory
	ReadOnly bool
	Start    int // the byte of the block whose word says how far in the memory starts, or -1 for not at all
}

// A Pos is a place in Go source. Its Filename is the same on every machine: an
// import path, a slash and the file's name. Only gantry gen knows the Column.
type Pos struct {
	Filename     string
	Line, Column int
	Caller       *Pos // set once a check is inlined
}

// Site describes a failure at p.
func (p *Pos) Site(reason string) devimage.Site {
	var callers []string
	for c := p.Caller; c != nil; c = c.Caller {
		callers = append(callers, c.String())
	}
	return devimage.Site{File: path.Base(p.Filename), Line: p.Line, Reason: strings.ToValidUTF8(reason, "\ufffd"), Callers: strings.Join(callers, ", ")}
}

// IsValid reports whether p, which may be nil, names a place.
func (p *Pos) IsValid() bool { return p != nil && p.Line > 0 }

func (p *Pos) String() string {
	if !p.IsValid() {
		return "-"
	}
	return fmt.Sprintf("%s:%d", path.Base(p.Filename), p.Line)
}

// A Param is a parameter of the Go function.
type Param struct {
	// Param is what the image tells the runtime. Kind is ParamBuffer or
	// ParamValue. Name may be empty, "_" or not ASCII. A ReadOnly buffer may
	// still be the same memory as another buffer that is written.
	devimage.Param

	Align  int     // of the value, or of an element
	Memory *Memory // a buffer's elements; nil for a value
}

// A Memory is a range of untyped bytes. Numbers in it are little-endian.
type Memory struct {
	Name  string // a hint for readers: neither unique nor an identifier
	Space Space
	Size  int    // in bytes, more than 0; unknown and 0 for Global
	Align int    // 1, 2, 4 or 8; or far more for a tile in PTX, whose Size then has that much to spare
	Data  []byte // the Size bytes of a Table
	Param int    // for Global, its index in Kernel.Params

	Borrowed bool // it is a routine's name for one of its caller's, which another may name too
	Volatile bool // the host and other items use it meanwhile
}

// Room is the memory's Size, and what may be lost to aligning the next.
func (m *Memory) Room() int {
	if m.Space == Shared {
		return (m.Size + 15) &^ 15
	}
	return (m.Size + 7) &^ 7
}

// A Space is a kind of memory. Shared memory starts as zero, which the code sees
// to itself from the Expanded form on. Private memory starts with any contents.
type Space uint8

// The spaces.
const (
	Global  Space = iota + 1 // a buffer parameter
	Shared                   // one for each group
	Private                  // one for each item
	Table                    // constant; kernels that share one share its *Memory
)

func (s Space) String() string { return [...]string{"?", "global", "shared", "private", "table"}[s] }

// OffsetType is the type of offsets into the space.
func (s Space) OffsetType() Type {
	if s == Global {
		return I64
	}
	return I32
}

// A Var is a mutable scalar of one item. It starts as zero.
type Var struct {
	Name string // a hint, like Memory.Name
	Type Type
}

// An Instr is a statement, and a value if its Type is not Void. Each Op says
// which fields it uses.
type Instr struct {
	Op   Op
	Mark bool // any function may use it as a set, which is quicker than a map; it means nothing once that returns
	Type Type
	Args []*Instr

	Imm   int64
	Width int // the bytes accessed: the type's size, or 1 or 2 for an I32
	Var   *Var
	Mem   *Memory

	Body, Else []*Instr
	Target     *Instr
	Func       *Func
	Reason     string

	Pos *Pos // nil in a library, whose failures are blamed on its caller
}

// ParamAt returns what an OpParam reads: an index in Kernel.Params, and an
// offset in that value which is a multiple of Width.
func (in *Instr) ParamAt() (index, offset int) { return int(in.Imm >> 32), int(in.Imm & (1<<32 - 1)) }

// Accessed returns the type of the value that an access moves.
func (in *Instr) Accessed() Type {
	if in.Op == OpStore {
		return in.Args[1].Type
	}
	return in.Type
}

// Touches reports whether in is an access that names a memory of that space.
//
//go:noinline
func (in *Instr) Touches(s Space) bool { return in.Op.IsAccess() && in.Mem != nil && in.Mem.Space == s }
