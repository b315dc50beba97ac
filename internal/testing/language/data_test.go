package language

import "github.com/gantry-go/gantry/internal/testing/language/shapes"

const dataProbes = `structs pointers wanderingPointers slicing copying tables comparisons`

func data(which int, a, b int64) row {
	switch which {
	case 0:
		return structs(a, b)
	case 1:
		return pointers(a, b)
	case 2:
		return wanderingPointers(a, b)
	case 3:
		return slicing(a, int(b&3))
	case 4:
		return copying(int(a&7), int(b&7))
	case 5:
		return tables(a, b)
	}
	return comparisons(a, b)
}

type (
	header struct {
		kind  int8
		valid bool
		id    uint16
	}
	record struct {
		header
		_     int8
		at    shapes.Vec[int32]
		flags [3]uint8
		total int
		_     struct{}
	}
)

func structs(a, b int64) row {
	records := [2]record{{header: header{kind: int8(a), valid: a < b}, total: int(b)}, 1: {flags: [3]uint8{2: uint8(b)}}}
	x := records[a&1]
	x.id--
	x.flags[b&1]++
	records[b&1].header = x.header
	y := &records[0]
	y.at.X += int32(a)
	return row{
		int64(x.kind), bit(x.valid), int64(x.id), int64(x.flags[0]), int64(x.flags[2]), int64(x.total),
		int64(y.kind), bit(y.valid), int64(y.id), int64(records[0].at.X), int64(records[1].flags[1]),
	}
}

type grid struct {
	cells [7][9]int16
	tag   uint8
}

func (g grid) bumped(i int64) grid {
	g.cells[i&3][i&7]++
	g.tag++
	return g
}

func bigValues(a, b int64) row {
	var g grid
	g.cells[a&3][b&7] = int16(a)
	h := g.bumped(b)
	k := h
	k.cells[6][8] = 5
	g, h = h, g
	return row{int64(g.cells[b&3][b&7]), int64(h.cells[b&3][b&7]), int64(g.cells[6][8]), int64(k.tag), bit(h == grid{}), bit(g == h.bumped(a))}
}

type node struct {
	value int64
	next  *node
}

func larger(p, q *int64) *int64 {
	if *p > *q {
		return p
	}
	return q
}

func pointers(a, b int64) (r row) {
	*larger(&a, &b) /= 2
	p := &a
	pp := &p
	**pp++
	list := &node{a, &node{b, &node{value: 3}}}
	for n := list; n != nil; n = n.next {
		r[0] = r[0]*7 + n.value
	}
	r[1], r[2] = a, b
	return r
}

var squares = [...]int64{0, 1, 4, 9, 16}

// wanderingPointers has pointers and slices whose memory is known only at run time.
func wanderingPointers(a, b int64) (r row) {
	var front, back [4]int64
	src, dst := front[:], back[:]
	src[0] = a
	for range b & 7 {
		for i := range dst {
			dst[i] = src[i] + src[(i+3)%4]
		}
		src, dst = dst, src
	}
	views := [3][]int64{src, dst[1:], squares[2:]}
	view := views[uint64(a)%3]
	return row{view[0], view[1], view[2], int64(len(view)), front[1], back[1]}
}

func slicing(a int64, i int) row {
	array := [8]int64{a, 1, 2, 3, 4, 5, 6, 7}
	s := array[i : i+2]
	longer, limited := s[1:4], s[:1:3]
	longer[0] = a
	window := (*[2]int64)(array[i:])
	window[0]++
	copied := [3]int64(longer)
	copied[0]--
	var none []int64
	literal := []int64{3: a, 1: 5}
	return row{
		s[1], int64(len(s)), int64(cap(s)), int64(cap(longer)), int64(cap(limited)), longer[2], array[i],
		copied[0], int64(len(none[:0])), int64(len(array[8:])), literal[i], int64(len(literal)),
	}
}

func copying(i, j int) (r row) {
	for k := range r {
		r[k] = int64(k + 1)
	}
	n := copy(r[i:], r[j:9])
	clear(r[9:][:i&1])
	r[11] = int64(n)
	return r
}

var (
	headers = [...]header{2: {-3, true, 9}, {kind: 4}}
	nested  = [2][3]uint32{{1, 0xffffffff, 3}, {2: 1 << 31}}
	origin  = shapes.Vec[int32]{X: -4}
	unset   [3]int16
)

func tables(a, b int64) (r row) {
	for _, p := range shapes.Primes {
		r[0] += a % int64(p)
	}
	h := headers[a&3]
	own := squares
	own[1] = a
	return row{
		r[0], int64(h.kind), bit(h.valid), int64(h.id), int64(nested[a&1][uint64(b)%3]), int64(origin.X),
		int64(unset[a&1]), int64("0123456789abcdef"[b&15]), own[b&3], squares[1], int64(shapes.Primes[b&7]),
	}
}

func comparisons(a, b int64) row {
	x, y := record{total: int(a & 1)}, record{total: int(b & 1)}
	x.valid, y.flags[1] = a > 8, uint8(b>>8)
	return row{bit(x == y), bit(x.header != y.header), bit(x.flags == y.flags), bit((a < 0) == (b < 0)), bit([2]int64{a, b} == [2]int64{b, a})}
}
