package cpu

import (
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/mach"
)

// The names of the OpMachines, with their operands. They work on whole matrices, in all the
// lanes of the machine's vectors, whatever the width of a gang.
const (
	wholeClear     = "clear"     // (matrix)
	wholeLoad      = "load"      // (matrix, offset, pitch, rows, cols): from Mem, and zeros beyond those rows and columns
	wholeTranspose = "transpose" // (to, from)
	wholeMultiply  = "multiply"  // (sums, a, b, b as it was loaded, whether a is transposed)
)

// whole writes an OpMachine, which only the group's first gang runs.
func (e *emitter) whole(in *ir.Instr) {
	if len(in.Func.Memories) == 0 {
		e.unknown(in)
		return
	}
	start := int(e.start(&ir.Instr{Mem: in.Func.Memories[0]}).offset)
	operand := func(i int) matrix {
		a := in.Args[4*i:]
		return matrix{start + int(a[0].Imm), int(a[1].Imm), int(a[2].Imm), ir.Element(a[3].Imm)}
	}
	done := e.NewLabel()
	e.Branch(mach.Ne, 8, e.item, e.Const(0), done)
	e.scope(1, func() {
		switch m := operand(0); in.Func.Name {
		case wholeClear:
			e.clear(e.contextAt(m.at), e.contextAt(m.at+m.rows*m.pitch()))
		case wholeLoad:
			// The arguments are those of an item that has passed the checks.
			var args [4]mach.Reg
			for i, a := range in.Args[4:] {
				args[i] = e.picker(a, 0)(lane{reg: e.Op(mach.Ctz, 4, e.active())})
			}
			e.fill(m, e.at(in, 8, args[0]), args[1], args[2], args[3])
		case wholeTranspose:
			e.transpose(m, operand(1))
		case wholeMultiply:
			e.addProduct(m, operand(1), operand(2), operand(3), in.Args[16].Is(1))
		}
	})
	e.Place(done)
	e.writes++
}

func (e *emitter) offsetBy(r mach.Reg, n int) mach.Reg {
	return e.Op(mach.Add, 8, r, e.Const(int64(n)))
}

//go:noinline
func (e *emitter) contextAt(offset int) mach.Reg { return e.offsetBy(mach.Context, offset) }

// cursor returns a variable that starts as a value.
func (e *emitter) cursor(first mach.Reg) mach.Reg {
	r := e.Var(false)
	e.Move(r, first)
	return r
}

func (e *emitter) advance(cursor mach.Reg, n int) {
	e.Set(cursor, mach.Add, 8, cursor, e.Const(int64(n)))
}

// sweep runs some code, and advances a cursor, while that is below an end. It pays for its own fuel.
func (e *emitter) sweep(cursor, end mach.Reg, step int, body func()) {
	again, done, start := e.NewLabel(), e.NewLabel(), e.cost()
	e.Branch(mach.GeS, 8, cursor, end, done)
	e.Place(again)
	e.scope(16, func() {
		body()
		e.advance(cursor, step)
		e.tick(start)
		e.Branch(mach.LtS, 8, cursor, end, again)
	})
	e.spent -= e.cost() - start
	e.Place(done)
}

func (e *emitter) writeVector(to mach.Reg, offset int, v mach.Reg) {
	e.Emit(mach.Of(mach.VStore, 4, int64(offset), to, v))
}

//go:noinline
func (e *emitter) readVector(op mach.Op, size int, from mach.Reg, offset int) mach.Reg {
	return e.read(op, size, address{from, int64(offset)})
}

// clear writes zeros from one address up to another, a multiple of 64 bytes later.
func (e *emitter) clear(from, end mach.Reg) {
	to, zero := e.cursor(from), e.Copy(e.everywhere(4, 0)[0])
	e.sweep(to, end, 64, func() {
		for at := 0; at < 64; at += 4 * e.perPart {
			e.writeVector(to, at, zero)
		}
	})
}

// fill loads a tile. A row that is too short goes through a padded copy, so that nothing beyond it is read.
func (e *emitter) fill(m matrix, first address, pitch, rows, cols mach.Reg) {
	size, vector := elementSizes[m.element], 4*e.perPart
	lanes, room := vector/m.size(), max(m.cols*size, 64)
	padded := e.Reserve(room)
	source, to := e.cursor(e.offsetBy(first.base, int(first.offset))), e.cursor(e.contextAt(m.at))
	e.guessNext(m, source, pitch, rows)
	unlessWhole := func(body func()) {
		short := e.NewLabel()
		e.Branch(mach.Ne, 8, cols, e.Const(int64(m.cols)), short)
		e.rarely(short, body)
	}
	unlessWhole(func() { e.clear(e.contextAt(padded), e.contextAt(padded+room)) })
	e.sweep(to, e.Op(mach.Add, 8, to, e.Op(mach.Mul, 8, rows, e.Const(int64(m.pitch())))), m.pitch(), func() {
		row := e.cursor(source)
		unlessWhole(func() {
			into := e.cursor(e.contextAt(padded))
			end := e.Op(mach.Add, 8, row, e.Op(mach.Mul, 8, cols, e.Const(int64(size))))
			e.sweep(row, e.offsetBy(end, 1-vector), vector, func() {
				e.writeVector(into, 0, e.readVector(mach.VLoad, 4, row, 0))
				e.advance(into, vector)
			})
			e.sweep(row, end, size, func() {
				e.write(size, address{base: into}, e.read(mach.Load, size, address{base: row}))
				e.advance(into, size)
			})
			e.Move(row, e.contextAt(padded))
		})
		for col := 0; col < m.cols; col += lanes {
			e.writeVector(to, col*m.size(), e.asFloats(m.element, e.readVector(mach.VLoad, size, row, col*size)))
		}
		e.Set(source, mach.Add, 8, source, pitch)
	})
	e.clear(to, e.contextAt(m.at+m.rows*m.pitch()))
}

func (e *emitter) asFloats(element ir.Element, v mach.Reg) mach.Reg {
	switch element {
	case ir.Float16:
		return e.Op(mach.FromHalf, 4, v)
	case ir.BFloat16:
		return e.Op(mach.VShl, 4, v, e.Const(16))
	case ir.Int8:
		return e.Op(mach.IntToFloat, 4, e.Op(mach.VShrS, 4, e.Op(mach.VShl, 4, v, e.Const(24)), e.Const(24)))
	}
	return v
}

// transpose reads 16 bytes of as many rows as a vector has lanes, and turns each square of them.
func (e *emitter) transpose(to, from matrix) {
	size := from.size()
	side, lanes := 16/size, 4*e.perPart/size
	zip := func(half int, a, b mach.Reg) mach.Reg { return e.Value(mach.Of(mach.Zip, 4, int64(half), a, b)) }
	top, left := e.cursor(e.contextAt(from.at)), e.cursor(e.contextAt(to.at))
	e.sweep(top, e.offsetBy(top, from.rows*from.pitch()), lanes*from.pitch(), func() {
		source, target := e.cursor(top), e.cursor(left)
		e.sweep(source, e.offsetBy(top, from.pitch()), 16, func() {
			var v [4]mach.Reg
			for i := range side {
				v[i] = e.Value(mach.Of(mach.LoadBlocks, 4, int64(i*from.pitch()), source, e.Const(int64(side*from.pitch()))))
			}
			for i := range side {
				if size == 4 {
					e.writeVector(target, i*to.pitch(), zip(i%2, zip(i/2, v[0], v[2]), zip(i/2, v[1], v[3])))
				} else {
					e.writeVector(target, i*to.pitch(), e.Op(mach.Unzip, 4, zip(i, v[0], v[0]), zip(i, v[1], v[1])))
				}
			}
			e.advance(target, side*to.pitch())
		})
		e.advance(left, lanes*size)
	})
}

// stepsInTrip is how much of a product's depth one trip of its innermost loop takes.
const stepsInTrip = 16

// addProduct adds a product to one block of the sums after another, each as large as stays in registers.
// A product of int8 is exact in float32, since 256 terms stay below 2²⁴, and is then added as integers.
func (e *emitter) addProduct(s, a, b, loaded matrix, transposed bool) {
	size, vector := b.size(), 4*e.perPart
	down, along := a.pitch(), size // in a
	if transposed {
		down, along = along, down
	}
	// A step needs the block, a row of b as wide, and one element of a.
	width := min(s.pitch()/vector, 2+e.Vectors()/24*2)
	tallest := min((e.Vectors()-1)/width-1, 12)

	left, sums := e.cursor(e.contextAt(a.at)), e.cursor(e.contextAt(s.at))
	block := func(height int, top mach.Reg) {
		held := make([]mach.Reg, height*width)
		at := func(i int) int { return i/width*s.pitch() + i%width*vector }
		for i := range held {
			if held[i] = e.Var(true); s.element == ir.Int32 {
				e.Move(held[i], e.everywhere(4, 0)[0])
			} else {
				e.Move(held[i], e.readVector(mach.VLoad, size, sums, at(i)))
			}
		}
		x, y := e.cursor(left), e.cursor(top)
		e.sweep(y, e.offsetBy(top, b.rows*b.pitch()), stepsInTrip*b.pitch(), func() {
			for k := range stepsInTrip {
				var row [4]mach.Reg
				for c := range width {
					row[c] = e.readVector(mach.VLoad, size, y, k*b.pitch()+c*vector)
				}
				for r := range height {
					factor := e.readVector(mach.LoadSplat, size, x, r*down+k*along)
					for c, sum := range held[r*width:][:width] {
						e.Set(sum, mach.FMA, size, factor, row[c], sum)
					}
				}
			}
			e.advance(x, stepsInTrip*along)
		})
		for i, sum := range held {
			if s.element == ir.Int32 {
				sum = e.Op(mach.VAdd, 4, e.Op(mach.FloatToInt, 4, sum), e.readVector(mach.VLoad, 4, sums, at(i)))
			}
			e.writeVector(sums, at(i), sum)
		}
	}
	for rows := s.rows; rows > 0; {
		height := min(tallest, rows)
		e.sweep(left, e.offsetBy(left, rows/height*height*down), height*down, func() {
			e.fetchAhead(a, s.rows/tallest)
			e.fetchAhead(loaded, s.rows/tallest)
			top := e.cursor(e.contextAt(b.at))
			e.sweep(top, e.contextAt(b.at+b.pitch()), width*vector, func() {
				block(height, top)
				e.advance(sums, width*vector)
			})
			e.advance(sums, (height-1)*s.pitch())
		})
		rows %= height
	}
}
