package analysis

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// Refs tells which memories each Ref may name, wherever the kernel is.
type Refs struct {
	of map[any][]*ir.Memory // by *ir.Instr, *ir.Var, or the *ir.Memory that holds the Ref
}

// FindRefs follows every Ref in a body through variables and memory.
func FindRefs(body []*ir.Instr) Refs {
	r := Refs{of: map[any][]*ir.Memory{}}
	for changed := true; changed; {
		changed = false
		flow := func(to any, from []*ir.Memory) {
			for _, m := range from {
				if !slices.Contains(r.of[to], m) {
					r.of[to], changed = append(r.of[to], m), true
				}
			}
		}
		for in := range ir.Walk(body) {
			switch {
			case in.Op == ir.OpSet && in.Var.Type == ir.Ref:
				flow(in.Var, r.Of(in.Args[0]))
			case in.Op == ir.OpStore && in.Args[1].Type == ir.Ref:
				for _, m := range r.Accessed(in) {
					flow(m, r.Of(in.Args[1]))
				}
			case in.Type != ir.Ref:
			case in.Op == ir.OpGet:
				flow(in, r.of[in.Var])
			case in.Op == ir.OpLoad:
				for _, m := range r.Accessed(in) {
					flow(in, r.of[m])
				}
			case in.Op == ir.OpSelect:
				flow(in, r.Of(in.Args[1]))
				flow(in, r.Of(in.Args[2]))
			}
		}
	}
	return r
}

// Of lists the memories that ref may name. It may also be nil.
//
//go:noinline
func (r Refs) Of(ref *ir.Instr) []*ir.Memory {
	if ref.Op == ir.OpRef && ref.Mem != nil {
		return []*ir.Memory{ref.Mem}
	}
	return r.of[ref]
}

// Accessed lists the memories that an access may touch.
func (r Refs) Accessed(access *ir.Instr) []*ir.Memory {
	if access.Mem != nil {
		return []*ir.Memory{access.Mem}
	}
	return r.Of(access.Args[len(access.Args)-1])
}

// A Relation says how an access lies to a range of bytes.
type Relation uint8

// The relations.
const (
	Apart    Relation = iota // they share no byte
	Overlaps                 // it is at a known place among them
	Unknown                  // as any two buffers, which may be views of one
)

// Relate compares an access with size bytes from the offset that another has
// with start for its Imm. Both name their Memory.
func Relate(access, other *ir.Instr, start int64, size int) Relation {
	switch {
	case access.Mem != other.Mem && (access.Mem.Space != ir.Global || other.Mem.Space != ir.Global):
		return Apart
	case access.Mem != other.Mem || access.Args[0] != other.Args[0]:
		return Unknown
	case access.Imm < start+int64(size) && start < access.Imm+int64(access.Width):
		return Overlaps
	}
	return Apart
}
