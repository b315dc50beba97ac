package lower

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// This file has the matrix instructions of NVIDIA's sm_70 and later.

// EarlyCores are tensor cores from before sm_80. Zero is none.
type EarlyCores uint8

// Those of sm_70 and sm_72, and those of sm_75.
const (
	Volta EarlyCores = iota + 1
	Turing
)

// products has the instruction for each element that has one. A warp adds to 16 by 8 sums,
// from 32 bytes of each row and column.
var products = map[ir.Element]string{
	ir.Float16: "m16n8k16.row.col.f32.f16.f16.f32", ir.BFloat16: "m16n8k16.row.col.f32.bf16.bf16.f32", ir.Int8: "m16n8k32.row.col.s32.s8.s8.s32",
	ir.TFloat32: "m16n8k8.row.col.f32.tf32.tf32.f32",
}

// MostRegisters returns how many an item can have on NVIDIA's GPUs, where a group has 65,536 for whole fours of warps.
func MostRegisters(k *ir.Kernel) int {
	return min(cmp.Or(k.Registers, ir.MaxRegisters), 512/max((k.Items()+127)/128, 1)&^7)
}

// multiplies reports whether the target's tensor cores take an element.
func (x *tiler) multiplies(e ir.Element) bool {
	return x.Tensor && products[e] != "" || x.Early != 0 && e == ir.Float16 || x.Early == Turing && e == ir.Int8
}

func (x *tiler) hasInstruction(a factor) bool {
	_, depth := factorShape(a)
	return x.multiplies(a.element) && depth*a.size() >= 32
}

// machine appends an OpMachine whose results, if it has any, are of type t.
func (x *tiler) machine(text string, m *ir.Memory, t ir.Type, args ...*ir.Instr) []*ir.Instr {
	f := &ir.Func{Name: text, Results: slim.Repeat([]ir.Type{t}, strings.Count(text, "$"))}
	return x.results(&ir.Instr{Op: ir.OpMachine, Func: f, Mem: m, Args: args})
}

func (x *tiler) results(machine *ir.Instr) (all []*ir.Instr) {
	x.Add(machine)
	for i, t := range machine.Func.Results {
		all = append(all, x.Add(&ir.Instr{Op: ir.OpResult, Type: t, Target: machine, Imm: int64(i)}))
	}
	return all
}

//go:noinline
func vector(mark string, n int) string { return "{" + strings.Repeat(mark+", ", n-1) + mark + "}" }

// operands returns a vector of n marks, or a single one.
func operands(mark string, n int) string {
	if n == 1 {
		return mark
	}
	return vector(mark, n)
}

// vectorOf returns the end of an instruction that moves n words.
func vectorOf(n int) string {
	if n == 1 {
		return ".b32"
	}
	return fmt.Sprint(".v", n, ".b32")
}

// pair returns a word of the low halves of two.
func (x *tiler) pair(low, high *ir.Instr) *ir.Instr {
	return x.machine("mov.b32 $, {#, #}", nil, ir.I32, x.Typed(ir.OpBitcast, ir.F16, low), x.Typed(ir.OpBitcast, ir.F16, high))[0]
}

// leastRegisters is what NVIDIA's compiler needs for a product, apart from the sums of wgmma.
const leastRegisters = 32

// arrange chooses the layout of the sums, and the tiles that stay in registers.
func (x *tiler) arrange() {
	used, wholeRows := map[*tile]bool{}, false
	for in := range ir.Walk(x.k.Body) {
		switch in.TileOp() {
		case ir.TileLoad:
			used[x.operand(in, 0)] = true
		case ir.TileMulAdd:
			a, b := x.factors(in)
			used[a.tile], used[b.tile] = used[a.tile] || !a.alongRows, true
			if x.Tensor && b.alongRows {
				x.run = 1 // so that neighbours read different banks
			}
		}
	}
	halves, widest := false, 0
	for _, t := range x.tiles {
		t.inRegisters = x.multiplies(t.element) && x.Early != Volta && x.fragments && t.size() == 2 && !used[t] && x.k.Items() <= 2*t.rows
		halves, wholeRows = halves || t.size() == 2, wholeRows || t.cols == 1 || t.inRegisters
		if t.isSums {
			widest = max(widest, t.cols)
		}
	}
	// One instruction's operands cannot go to slow memory, and those of wgmma are whole rows of sums.
	if x.k.Registers > 0 {
		x.k.Registers = max(x.k.Registers, leastRegisters)
	}
	x.Warpgroups = x.Warpgroups && x.fragments && halves && x.k.Items() >= warpgroup && widest/2+leastRegisters <= MostRegisters(x.k)
	if !x.fragments {
		x.paired = x.Tensor && !wholeRows
		return
	}
	x.across, x.run, x.paired = 4, 2, x.Early == Volta
	if x.Warpgroups || wholeRows {
		return
	}
	// A warp loads least for a square of sums.
	x.side = x.k.Items() / 32
	for _, s := range x.tiles {
		for s.isSums && x.side > 1 && s.cols/x.side < s.rows*x.side/(x.k.Items()/32) {
			x.side /= 2
		}
	}
}

// heldFragment is fragment for a tile in registers, whose elements are where the sums were that they came from.
func (x *tiler) heldFragment(t *tile, slab, k int) (words []*ir.Instr) {
	_, width := x.held(t)
	for i := range 4 {
		at := 4 * ((2*slab+i%2)*width + k/4 + i/2*2)
		words = append(words, x.pair(x.Access(ir.OpLoad, ir.I32, t.mem, i32(at)), x.Access(ir.OpLoad, ir.I32, t.mem, i32(at+4))))
	}
	return words
}

// fragment loads a warp's 16 outer indices by 32 bytes of a factor. Each of its four words has half of
// those indices and half of those bytes. A product takes them in neighbouring registers, so
// for a left factor the indices change first, and for a right one the bytes.
func (x *tiler) fragment(f factor, isRight bool, outer *ir.Instr, k int) (words []*ir.Instr) {
	lane, inWord := x.rem(x.item(), 32), 4/f.size()
	start := func(word *ir.Instr) (_, _ *ir.Instr) {
		indices, bytes := x.rem(word, 2), x.div(word, 2)
		if isRight {
			indices, bytes = bytes, indices
		}
		return x.plus(outer, indices, 8), x.plus(i32(k), bytes, 4*inWord)
	}
	switch outer, k := start(x.div(lane, 8)); {
	case f.alongRows:
		return x.machine("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {$, $, $, $}, [@]", f.mem, ir.I32, x.offset(f.tile, x.plus(outer, x.rem(lane, 8), 1), k))
	case f.size() == 2:
		return x.machine("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {$, $, $, $}, [@]", f.mem, ir.I32, x.offset(f.tile, x.plus(k, x.rem(lane, 8), 1), outer))
	}
	for i := range 4 { // ldmatrix transposes only halves
		outer, k := start(i32(i))
		word := i32(0)
		for j := range inWord {
			b := x.bitsAt(f, x.plus(outer, x.div(lane, 4), 1), x.plus(x.With(ir.OpAdd, k, int64(j)), x.rem(lane, 4), inWord))
			word = x.Op(ir.OpOr, word, x.With(ir.OpShl, x.Bits(b), int64(8*j)))
		}
		words = append(words, word)
	}
	return words
}

// voltasFragment is fragment for m8n8k4, and has a depth of 4. That instruction makes four products of 8 by 8, and bits 2 and 3
// of a lane say which it works on. Bit 3 picks rows here and bit 2 columns, so that the four make one of 16 by 16.
// A lane's halves are neighbours in the tile, whichever way that lies.
func (x *tiler) voltasFragment(f factor, isRight bool, outer *ir.Instr, k int) []*ir.Instr {
	bit := 8
	if isRight {
		bit = 4
	}
	row, col := i32(k), x.plus(x.plus(outer, x.rem(x.div(x.item(), bit), 2), 4), x.rem(x.div(x.item(), 16), 2), 8)
	if f.alongRows {
		row, col = col, row
	}
	return x.machine("ld.shared.v2.b32 {$, $}, [@]", f.mem, ir.I32, x.offset(f.tile, x.plus(row, x.rem(x.item(), 4), 1), col))
}

// voltasOrders tells m8n8k4 how its factors lie.
func voltasOrders(a, b factor) string {
	left, right := "col", "row"
	if a.alongRows {
		left = "row"
	}
	if b.alongRows {
		right = "col"
	}
	return left + "." + right
}

// multiplyFragments has a barrier between it and any check, so each warp is whole, and none of its items has failed.
func (x *tiler) multiplyFragments(s *tile, a, b factor) {
	height, width := x.held(s)
	_, depth := factorShape(a)
	step, fragment := 32/a.size(), x.fragment
	if x.Early == Volta {
		step, fragment = 4, x.voltasFragment
	}
	for k := 0; k < depth; k += step {
		left := make([][]*ir.Instr, height/2)
		for r := range left {
			if a.inRegisters {
				left[r] = x.heldFragment(a.tile, r, k)
			} else {
				left[r] = fragment(a, false, x.plus(i32(r*x.k.Items()/2/x.side), x.div(x.item(), 32*x.side), 16), k)
			}
		}
		for col := 0; col < s.cols/x.side; col += 16 {
			right := fragment(b, true, x.plus(i32(col*x.side), x.rem(x.div(x.item(), 32), x.side), 16), k)
			for r := range left {
				i := 2*r*width + col/4
				places := []int{i, i + 1, i + width, i + width + 1, i + 2, i + 3, i + width + 2, i + width + 3}
				if x.Early == Volta {
					x.addProduct(s, "m8n8k4."+voltasOrders(a, b)+".f32.f16.f16.f32", left[r], right, places)
				} else {
					x.multiplyWords(s, a.element, left[r], right[:2], places[:4])
					x.multiplyWords(s, a.element, left[r], right[2:], places[4:])
				}
			}
		}
	}
}

// multiplyWords adds to 16 by 8 sums, of which the item has those at the places. Turing's instructions take the same
// words, but half of the bytes at a time, and for int8 half of the rows too.
func (x *tiler) multiplyWords(s *tile, e ir.Element, left, right []*ir.Instr, places []int) {
	name, rows, words := products[e], 2, 2 // eights of rows, and words of the right factor
	if x.Early == Turing && e == ir.Int8 {
		name, rows, words = "m8n8k16.row.col.s32.s8.s8.s32", 1, 1
	} else if x.Early == Turing {
		name, words = "m16n8k8.row.col.f32.f16.f16.f32", 1
	}
	for at := 0; at < len(left); at += rows * words {
		x.addProduct(s, name, left[at:][:rows*words], right[at/2:][:words], places[at%2*2:][:2*rows])
	}
}

// addProduct appends one mma.sync.
func (x *tiler) addProduct(s *tile, name string, left, right []*ir.Instr, places []int) {
	text := "mma.sync.aligned." + name + " " + vector("$", len(places)) + ", " + vector("#", len(left)) + ", " + vector("#", len(right)) + ", " + vector("#", len(places))
	args := slim.Concat(left, right)
	for _, i := range places {
		args = append(args, x.sum(s, i32(i)))
	}
	for i, v := range x.machine(text, nil, s.typ(), args...) {
		x.setSum(s, i32(places[i]), v)
	}
}
