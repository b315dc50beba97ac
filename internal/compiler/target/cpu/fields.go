package cpu

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
)

// The most bytes from one lane's block to the next, and in a window.
const (
	longestStride = 64
	widestWindow  = 256
)

// A block is a few words of each lane's element, such as the fields of a pixel. It
// is read whole and then transposed, which costs far less than a gather for each field.
type block struct {
	address
	shape  [2]int64 // its stride; of a window, the bytes in all and in each piece
	writes int      // the emitter's, when it was read
}

// blockSize returns the bytes in the block of a load, or 0 if it is to have none.
func (e *emitter) blockSize(in *ir.Instr) int64 {
	switch f := e.fact(in.Args[0]); {
	case f.varies || int(in.Imm&3)+in.Width > 4 || in.Mem.Volatile || f.stride > longestStride:
		return 0
	case f.stride >= 12:
		return 16
	case f.stride == 8, f.stride == 4 && in.Width < 4:
		return f.stride
	}
	return 0
}

func (e *emitter) bytesIn(buffer *ir.Memory) mach.Reg {
	return e.input(Input{Op: ir.OpLen, Index: buffer.Param, Width: 1})
}

// room returns where lane 0 of an access is in its buffer, and the number of places at which so many bytes fit there.
func (e *emitter) room(access *ir.Instr, bytes int64) (start, places mach.Reg) {
	places = e.Op(mach.Sub, 8, e.bytesIn(access.Mem), e.Const(bytes-1))
	return e.Op(mach.Add, 8, e.scalar(access.Args[0]), e.Const(access.Imm)), e.Choose(mach.LtS, 8, places, e.Const(0), e.Const(0), places)
}

// window returns the least and the greatest block near that of a load which the
// kernel reads at the same offset. They share one test of the buffer's edges.
func (e *emitter) window(in *ir.Instr, size int64) (lo, hi int64) {
	lo, hi = in.Imm, in.Imm
	for _, other := range e.loadsAt[in.Args[0]] {
		if other.Mem == in.Mem && other.Imm&-widestWindow == in.Imm&-widestWindow {
			lo, hi = min(lo, other.Imm), max(hi, other.Imm)
		}
	}
	return lo & -size, hi & -size
}

// readable returns the address of a load's block, from which its whole window can be read.
// At the edge of a buffer, that is in a copy of the part that lies inside.
func (e *emitter) readable(in *ir.Instr, size int64) address {
	lo, hi := e.window(in, size)
	first, stride, step := *in, e.fact(in.Args[0]).stride, int64(1)
	if first.Imm = lo; in.Width == 4 && stride%4 == 0 {
		step = 4
	}
	at, bytes := e.first(&first), hi-lo+stride*int64(e.width-1)+size
	base := e.cached(form{kind: asWindow, block: block{at, [2]int64{bytes, step}, e.writes}}, func() vec {
		start, places := e.room(&first, bytes)
		base, edge := e.Copy(at.base), e.NewLabel()
		e.Branch(mach.GeU, 8, start, places, edge)
		e.rarely(edge, func() {
			to, i, again, outside := int64(e.Reserve(int(bytes))), e.Var(false), e.NewLabel(), e.NewLabel()
			e.Move(i, e.Const(0))
			e.Place(again)
			e.Branch(mach.GeU, 8, e.Op(mach.Add, 8, start, i), e.bytesIn(in.Mem), outside)
			x := e.read(mach.Load, int(step), address{e.Op(mach.Add, 8, at.base, i), at.offset})
			e.write(int(step), address{e.Op(mach.Add, 8, mach.Context, i), to}, x)
			e.Place(outside)
			e.Set(i, mach.Add, 8, i, e.Const(step))
			e.Branch(mach.LtS, 8, i, e.Const(bytes), again)
			e.Emit(mach.Of(mach.Tick, 0, laneCost*bytes/step))
			e.Set(base, mach.Add, 8, mach.Context, e.Const(to-at.offset))
		})
		return vec{base}
	})
	return address{base[0], at.offset + in.Imm&-size - lo}
}

// field loads through a block of a size. It reads for the items that do not run too.
func (e *emitter) field(in *ir.Instr, size int64) vec {
	at, stride := e.first(in).plus(in.Imm&-size-in.Imm), e.fact(in.Args[0]).stride
	if in.Mem.Space == ir.Global {
		at = e.readable(in, size)
	}
	var rows vec
	for part := range e.width / e.perPart {
		for i := range size / 4 {
			from := at.plus(int64(part*e.perPart)*stride + i*stride*16/size)
			rows = append(rows, e.cached(form{kind: asBlock, block: block{from, [2]int64{stride}, e.writes}}, func() vec {
				return vec{e.Value(mach.Of(mach.LoadBlocks, 4, from.offset, from.base, e.Const(4*stride)))}
			})...)
		}
	}
	e.define(in, asRows, rows...)
	rows = e.column(rows, in.Imm&(size-1)/4)
	if in.Width < 4 {
		rows = e.each(mach.VAnd, 4, e.shift(mach.VShrU, 4, rows, in.Imm&3*8), e.everywhere(4, 1<<(8*in.Width)-1))
	}
	return rows
}

// column takes one word of each block from the rows that hold them.
func (e *emitter) column(rows vec, word int64) vec {
	for ; len(rows) > e.width/e.perPart; word /= 2 {
		fewer := make(vec, len(rows)/2)
		for i := range fewer {
			fewer[i] = e.Value(mach.Of(mach.Unzip, 4, word%2, rows[2*i], rows[2*i+1]))
		}
		rows = fewer
	}
	return rows
}

// acrossBlocks computes something like p.x - q.x on the whole of both blocks, so that
// only one is left to transpose, and p.y - q.y finds it done. It returns nil for anything else.
func (e *emitter) acrossBlocks(in *ir.Instr) vec {
	if len(in.Args) != 2 || in.Op == ir.OpFDiv {
		return nil
	}
	p, q := in.Args[0], in.Args[1]
	x, y := e.forms.Get(form{of: p, kind: asRows}), e.forms.Get(form{of: q, kind: asRows})
	if x == nil || len(x) != len(y) || x[0] == y[0] || e.uses[p]+e.uses[q] > 2 {
		return nil
	}
	size := e.blockSize(p)
	if (p.Imm^q.Imm)&(size-1) != 0 || !e.hasOnlyFloats(p, size) || !e.hasOnlyFloats(q, size) {
		return nil
	}
	rows := make(vec, len(x))
	for i := range rows {
		rows[i] = e.Op(floatOps[in.Op], 4, x[i], y[i])
	}
	return e.column(rows, p.Imm&(size-1)/4)
}

// A member is a field of a buffer's elements.
type member struct {
	buffer *ir.Memory
	at     int64
}

//go:noinline
func (e *emitter) memberAt(buffer *ir.Memory, offset int64) member {
	size := int64(max(e.k.Params[buffer.Param].Size, 1))
	return member{buffer, (offset%size + size) % size}
}

// hasOnlyFloats guesses at the block of a load. An integer would pass for a subnormal number, and those are slow.
func (e *emitter) hasOnlyFloats(load *ir.Instr, size int64) bool {
	for at := int64(0); at < size; at += 4 {
		if load.Mem.Space != ir.Global || !e.floats[e.memberAt(load.Mem, load.Imm&-size+at)] {
			return false
		}
	}
	return true
}

// gatherStores moves the stores to the fields of one element together, past what cannot tell.
func gatherStores(list []*ir.Instr) (out []*ir.Instr) {
	var held []*ir.Instr
	for _, in := range list {
		in.Body, in.Else = gatherStores(in.Body), gatherStores(in.Else)
		apart := func(store *ir.Instr) bool {
			return in.Mem == store.Mem && in.Args[0] == store.Args[0] && (in.Imm >= store.Imm+int64(store.Width) || store.Imm >= in.Imm+int64(in.Width))
		}
		neighbour := (in.Op == ir.OpLoad || in.Op == ir.OpStore) && !slices.ContainsFunc(held, func(s *ir.Instr) bool { return !apart(s) })
		if !neighbour && !in.Op.IsPure() || len(held) == 4 {
			out, held = append(out, held...), nil
		}
		if in.Op == ir.OpStore && in.Mem.Space == ir.Global && !in.Mem.Volatile && in.Width == 4 {
			held = append(held, in)
		} else {
			out = append(out, in)
		}
	}
	return append(out, held...)
}

// storeBlock writes the first 4 or 2 instructions of a list at once, if they store
// neighbouring words in order. It returns how many it has written.
func (e *emitter) storeBlock(list []*ir.Instr) int {
	first, n := list[0], 0
	for _, in := range list[:min(len(list), 4)] {
		if in.Op != ir.OpStore || in.Width != 4 || in.Mem != first.Mem || in.Args[0] != first.Args[0] || in.Imm != first.Imm+int64(4*n) {
			break
		}
		n++
	}
	if n &^= 1; n == 0 || first.Mem.Space != ir.Global || first.Mem.Volatile || e.fact(first.Args[0]).uniform() {
		return 0
	}
	size := int64(4 * n)
	write := func(at address, stride int64) {
		for part := range e.width / e.perPart {
			word := func(i int) mach.Reg { return e.vec(list[i].Args[1])[part] }
			zip := func(x, y mach.Reg) vec {
				return vec{e.Value(mach.Of(mach.Zip, 4, 0, x, y)), e.Value(mach.Of(mach.Zip, 4, 1, x, y))}
			}
			rows := zip(word(0), word(n/2))
			if n == 4 {
				odd := zip(word(1), word(3))
				rows = append(zip(rows[0], odd[0]), zip(rows[1], odd[1])...)
			}
			for i, r := range rows {
				e.Emit(mach.Of(mach.StoreBlocks, 4, at.offset+int64(part*e.perPart)*stride+int64(i)*stride*16/size, at.base, r, e.Const(4*stride)))
			}
		}
	}
	scatter := func() {
		at := e.addresses(first)
		write(e.slot(1, 0, lane{}), size)
		e.eachLane(false, func(l lane) {
			to, from := at(l), e.slot(1, int(size), l)
			for i := int64(0); i < size; i += 8 {
				e.write(8, to.plus(i), e.read(mach.Load, 8, from.plus(i)))
			}
		})
	}
	if f := e.fact(first.Args[0]); !f.varies && (f.stride == size || n == 4 && f.stride > size && f.stride < 1<<16) {
		some := e.NewLabel()
		e.unlessFull(some)
		e.scope(1, func() { write(e.first(first), f.stride) })
		e.rarely(some, scatter)
	} else {
		scatter()
	}
	return n
}
