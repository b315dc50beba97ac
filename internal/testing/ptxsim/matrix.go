package ptxsim

import (
	"fmt"
	"slices"
)

// A layout is how CUTLASS's traits of an instruction describe its fragments. It takes a
// number apart into digits, lowest first, and sums each times its stride. That number is
// a lane, plus 32 times the index of one of the lane's values.
type layout struct{ radices, strides []int }

func (l layout) at(lane, value int) (sum int) {
	n := lane + warpSize*value
	for i, radix := range l.radices {
		sum, n = sum+n%radix*l.strides[i], n/radix
	}
	return sum
}

// An mma is a shape of that instruction, whose sums have 8 columns. Its layouts give places in
// column-major matrices: m+rows*k in a, n+8k in b, and m+rows*n in the sums.
type mma struct {
	rows, depth int
	a, b, sums  layout
}

var (
	fragmentsOfSums = layout{[]int{4, 8, 2, 2}, []int{32, 1, 16, 8}}
	halvesOfA       = layout{[]int{4, 8, 2, 2, 2}, []int{32, 1, 16, 8, 128}}
	eightByEight    = layout{[]int{4, 8, 2}, []int{16, 1, 8}}
	eightBySixteen  = layout{[]int{4, 8, 4}, []int{32, 1, 8}}
)

// mmas are by the bits of an element.
var mmas = map[int][]mma{
	16: {
		{16, 8, fragmentsOfSums, eightByEight, fragmentsOfSums},
		{16, 16, halvesOfA, layout{[]int{4, 8, 2, 2}, []int{16, 1, 8, 64}}, fragmentsOfSums},
	},
	32: {{16, 8, layout{[]int{4, 8, 2, 2}, []int{16, 1, 8, 64}}, layout{[]int{4, 8, 2}, []int{8, 1, 32}}, fragmentsOfSums}},
	8: {
		{8, 16, eightBySixteen, eightBySixteen, eightByEight},
		{16, 32, layout{[]int{4, 8, 4, 2, 2}, []int{64, 1, 16, 8, 256}}, layout{[]int{4, 8, 4, 2}, []int{32, 1, 8, 128}}, fragmentsOfSums},
	},
}

// These give the first bit of each half that ldmatrix loads, among the 32 rows that the lanes address.
var (
	loadedHalves     = layout{[]int{32, 2, 4}, []int{32, 16, 1024}}
	transposedHalves = layout{[]int{4, 8, 2, 4}, []int{256, 16, 128, 1024}}
)

// aligned makes an instruction that takes every lane of a warp, and has no mask.
func aligned(f func(lanes, *instr)) meaning {
	return meaning{whole: true, warp: func(members lanes, in *instr) {
		if i := slices.Index(members[:], nil); i >= 0 {
			failf("divergent warp: lane %d has exited, or does not exist", i)
		}
		f(members, in)
	}}
}

func loadMatrices(m mnemonic) meaning {
	halves := loadedHalves
	if m.has("trans") {
		halves = transposedHalves
	}
	return aligned(func(members lanes, in *instr) {
		var rows []byte
		for _, t := range members {
			row, _ := t.reach(in, shared, 16)
			rows = append(rows, row...)
		}
		for lane, t := range members {
			for i := range 4 {
				t.set(in, i, read(rows[halves.at(lane, 2*i)/8:][:2])|read(rows[halves.at(lane, 2*i+1)/8:][:2])<<16)
			}
		}
	})
}

// number returns the low bits of x as an element of a matrix.
func (t typ) number(x uint64) float64 {
	if t.isFloat() {
		return t.value(x & t.mask())
	}
	return float64(int64(t.extend(x)))
}

// accumulated returns the bits of a sum with some products added. The ISA leaves their order and rounding open.
func (t typ) accumulated(sum uint64, products float64) uint64 {
	if t.isFloat() {
		return t.rounded(t.value(sum)+products, 'z')
	}
	return sum + uint64(int64(products))
}

// multiplyMatrices is d, a, b, c. The lanes have equal parts of each.
func multiplyMatrices(m mnemonic) meaning {
	sum, element := m.types[0], m.types[1]
	ignored := uint64(0)
	if m.has("tf32") {
		ignored = 1<<13 - 1
	}
	shapes := mmas[element.bits]
	p := shapes[slices.IndexFunc(shapes, func(p mma) bool { return m.has(fmt.Sprintf("m%dn8k%d", p.rows, p.depth)) })]
	inWord := 32 / element.bits
	inD, inA, inB := p.rows*8/warpSize, p.rows*p.depth/warpSize/inWord, 8*p.depth/warpSize/inWord // registers
	return aligned(func(members lanes, in *instr) {
		gather := func(first, words int, l layout) (matrix [512]float64) {
			for lane, t := range members {
				for i := range words * inWord {
					matrix[l.at(lane, i)] = element.number(t.get(in, first+i/inWord) &^ ignored >> (i % inWord * element.bits))
				}
			}
			return matrix
		}
		a, b := gather(inD, inA, p.a), gather(inD+inA, inB, p.b)
		for lane, t := range members {
			d := make([]uint64, inD, 4)
			for i := range d {
				at, total := p.sums.at(lane, i), 0.0
				for k := range p.depth {
					total += a[at%p.rows+p.rows*k] * b[at/p.rows+8*k]
				}
				d[i] = sum.accumulated(t.get(in, inD+inA+inB+i), total)
			}
			for i, x := range d {
				t.set(in, i, x)
			}
		}
	})
}

// multiplyInQuadPairs is m8n8k4, which makes four products. Each has four neighbouring lanes, and those 16 further on.
func multiplyInQuadPairs(m mnemonic) meaning {
	sum, element := m.types[0], m.types[1]
	orders := m.parts[slices.Index(m.parts, "m8n8k4")+1:]
	return aligned(func(members lanes, in *instr) {
		var factors [4][2][8][8]float64 // of each product, a and b by row and column
		for lane, t := range members {
			high := lane / 16 * 4
			for i := range 4 {
				a, b := &factors[lane/4%4][0], &factors[lane/4%4][1]
				ai, bi := element.number(t.get(in, 8+i/2)>>(i%2*16)), element.number(t.get(in, 10+i/2)>>(i%2*16))
				if orders[0] == "row" {
					a[lane%4+high][i] = ai
				} else {
					a[i+high][lane%4] = ai
				}
				if orders[1] == "row" {
					b[lane%4][i+high] = bi
				} else {
					b[i][lane%4+high] = bi
				}
			}
		}
		for lane, t := range members {
			var d [8]uint64
			for i := range d {
				row, col, total := lane&1+i&2+lane/16*4, i&4+lane&2+i&1, 0.0
				for k := range 4 {
					total += factors[lane/4%4][0][row][k] * factors[lane/4%4][1][k][col]
				}
				d[i] = sum.accumulated(t.get(in, 12+i), total)
			}
			for i, x := range d {
				t.set(in, i, x)
			}
		}
	})
}

// A transfer is an asynchronous copy. Its target holds garbage from its start until the
// thread waits for it, and only then is its source read.
type transfer struct {
	to, from []byte
	at       uint64 // of to
	group    int
}

// startCopy is [to], [from], 16, and maybe fewer bytes to read. Zeros follow those.
func startCopy(t *thread, in *instr) {
	c, n := transfer{group: t.groups, at: t.regs[in.base] + in.offset}, int(t.get(in, len(in.operands)-1))
	c.to, _ = t.reach(in, shared, 16)
	if t.get(in, 1) != 16 || n > 16 || t.get(in, 0)%16 != 0 {
		failf("a copy of %d of %d bytes, from %#x", n, t.get(in, 1), t.get(in, 0))
	}
	if n > 0 {
		c.from = t.within(global, t.get(in, 0), n)
	}
	spoil([]region{{bytes: c.to}})
	t.wrote(c.at)
	t.copies = append(t.copies, c)
}

func commitCopies(t *thread, _ *instr) { t.groups++ }

func awaitCopies(t *thread, in *instr) {
	for len(t.copies) > 0 && t.copies[0].group < t.groups-int(t.get(in, 0)) {
		c := t.copies[0]
		clear(c.to[copy(c.to, c.from):])
		t.wrote(c.at)
		t.copies = t.copies[1:]
	}
}
