package front

import (
	"go/types"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// position returns one dimension of the result of a Thread's method.
func (b *builder) position(method string, dim int) *ir.Instr {
	switch method {
	case "Global":
		return b.Dim(ir.OpGlobalID, dim)
	case "Local":
		return b.toInt(b.Dim(ir.OpLocalID, dim))
	case "GroupSize":
		return b.toInt(b.Dim(ir.OpGroupSize, dim))
	case "Group":
		return b.Dim(ir.OpGroupID, dim)
	case "Groups":
		return b.Dim(ir.OpGroups, dim)
	}
	return b.Dim(ir.OpGridSize, dim)
}

// standInGroup takes the place of a group that is refused or missing, so that the rest can be checked.
func standInGroup() [3]int { return [3]int{32, 1, 1} }

func (b *builder) needGroup(operation string) {
	if b.k == nil { // the library
		return
	}
	if b.k.Items() == 0 {
		b.object("%s needs a fixed group size; give one, as in %s group=64", operation, directive)
		b.k.Group, b.k.guessedGroup = standInGroup(), true
	}
	b.k.Exact = false
}

// groupOperation translates a call of package kernel, given the arguments after the Thread.
func (b *builder) groupOperation(fn *function, args []value) []value {
	name := fn.obj.Name()
	b.needGroup(name)
	var x *ir.Instr
	switch name {
	case "Barrier":
		b.Typed(ir.OpBarrier, ir.Void)
		return nil
	case "Shared", "SharedUnzeroed", "SharedSlice", "SharedSliceUnzeroed":
		return []value{b.shared(fn.typeArgs[0], !strings.HasSuffix(name, "Unzeroed"), args)}
	case "Ballot":
		return []value{scalarOf(types.Typ[types.Uint64], b.Typed(ir.OpBallot, ir.I64, args[0].x()))}
	case "Shuffle":
		return []value{scalarOf(fn.typeArgs[0], b.Op(ir.OpExchange, args[0].x(), args[1].x()))}
	case "ReduceAdd", "ReduceMin", "ReduceMax":
		return []value{scalarOf(fn.typeArgs[0], b.Op(reduction(name, b.scalar(fn.typeArgs[0])), args[0].x()))}
	case "Lane":
		x = b.Typed(ir.OpLane, ir.I32)
	case "SubGroup":
		x = b.Typed(ir.OpSubGroupID, ir.I32)
	case "SubGroupSize":
		x = b.Typed(ir.OpLanes, ir.I32)
	case "SubGroups":
		x = b.Typed(ir.OpSubGroups, ir.I32)
	default:
		b.refuse("this gantry gen does not know kernel.%s; run the one of the module's own version, with go tool gantry", name)
	}
	return []value{scalarOf(types.Typ[types.Int], b.toInt(x))}
}

func reduction(name string, l leaf) ir.Op {
	switch unsigned := l.t.IsInt() && !l.signed; {
	case name == "ReduceAdd":
		return ir.OpReduceAdd
	case name == "ReduceMin" && unsigned:
		return ir.OpReduceMinU
	case name == "ReduceMin":
		return ir.OpReduceMin
	case unsigned:
		return ir.OpReduceMaxU
	}
	return ir.OpReduceMax
}

// shared returns a pointer to new shared memory or, given a length, a slice of it.
func (b *builder) shared(t types.Type, zeroed bool, length []value) value {
	s := b.shape(t)
	if s.local {
		b.refuse("shared memory cannot hold the pointers or slices of %s; store indices", b.name(t))
	}
	// Whole words, so that it can be zeroed by words.
	m := &ir.Memory{Name: "shared", Space: ir.Shared, Size: max(s.size+3, 4) &^ 3, Align: max(s.align, 4)}
	b.lives[m] = life{born: b.loop, keeps: b.loop}
	start, fresh := place{t, ir.ConstRef(m), i64(0)}, &ir.Instr{Op: ir.OpFresh, Mem: m, Args: []*ir.Instr{i64(m.Size)}}
	if zeroed {
		fresh.Imm = ir.FreshZeroed
	}
	if len(length) == 0 {
		if !zeroed || !b.leading || b.frame.caller != nil {
			b.Add(fresh)
		}
		return pointerTo(types.NewPointer(t), start)
	}
	n := length[0].x()
	b.require(b.Op(ir.OpLeS, i64(0), n), "makeslice: len out of range")
	// No device has this much, and the product cannot overflow.
	bytes := b.With(ir.OpMul, b.With(ir.OpMaxS, b.With(ir.OpMinS, n, 1<<31), 0), int64(s.size))
	fresh.Args[0], fresh.Imm = b.With(ir.OpAnd, b.With(ir.OpAdd, bytes, 3), -4), fresh.Imm|ir.FreshSized
	b.Add(fresh)
	return sliceOf(types.NewSlice(t), start, n, n)
}
