package language

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/gantry-go/gantry/internal/testing/language/shapes"
	"github.com/gantry-go/gantry/kernel"
)

const callProbes = `methods generics literals variadics standardLibrary localAtomics localFloatAtomics`

func calls(which int, a, b int64) row {
	switch which {
	case 0:
		return methods(a, b)
	case 1:
		return generics(a, b)
	case 2:
		return literals(a, b)
	case 3:
		return row{total(), total(a), total(a, b, 3), total([]int64{b, b}...), total(divmod(a, b))}
	case 4:
		return standardLibrary(a, b)
	case 5:
		return localAtomics(a, b)
	}
	return localFloatAtomics(a, b)
}

type (
	counter int64
	matrix  struct {
		cells  []int64
		stride int
		*log
	}
	body struct {
		shapes.Vec[int64]
		hits counter
	}
)

func (c *counter) bump()      { *c++ }
func (c counter) mass() int64 { return int64(c) * 2 }
func (b body) mass() int64    { b.hits.bump(); return b.X + int64(b.hits) }

func (m *matrix) at(i, j int) *int64 { return &m.cells[i*m.stride+j] }

func methods(a, b int64) (r row) {
	m := matrix{r[4:], 4, &log{}}
	*m.at(int(a&1), int(b&3)) = m.note(5)
	bodies := [2]body{}
	p := &bodies[a&1]
	p.Add(shapes.Vec[int64]{X: a, Y: b})
	p.hits.bump()
	r[0], r[1], r[2], r[3] = p.mass(), int64(p.hits), bodies[0].Dot(p.Vec), m.digits
	return r
}

func heaviest[T interface{ mass() int64 }](x, y T) int64 { return max(x.mass(), y.mass()) }

func bumpTwice[T any, P interface {
	*T
	bump()
}](x T) T {
	P(&x).bump()
	P(&x).bump()
	return x
}

type stack[T any] struct {
	items [4]T
	n     int
}

func (s *stack[T]) push(x T) { s.items[s.n], s.n = x, s.n+1 }
func (s *stack[E]) pop() E   { s.n--; return s.items[s.n] }

func halved[T int8 | uint32 | float32](x T) T {
	type box struct{ v [2]T }
	y := box{[2]T{x, 2}}
	return y.v[0]/y.v[1] + T(1)
}

func generics(a, b int64) row {
	var s stack[pair]
	s.push(pair{a, b})
	s.push(pair{b, 1})
	return row{
		heaviest(counter(a), counter(b)), heaviest(&body{hits: counter(a)}, &body{}), int64(bumpTwice(counter(a))),
		s.pop().a, s.pop().a, int64(halved(int8(a))), int64(halved(uint32(a))), int64(halved[float32](float32(a&0xff)) * 2),
	}
}

func each(n int64, f func(int64)) {
	for i := range n {
		f(i)
	}
}

func fold[T any](s []T, x T, f func(T, T) T) T {
	for _, v := range s {
		x = f(x, v)
	}
	return x
}

func literals(a, b int64) (r row) {
	add := func(x int64) (old int64) {
		old, a = a, a+x
		return
	}
	twice := func(x int64) int64 { add(x); return add(x) }
	r[0] = twice(b)
	r[1] = a
	each(b&3, func(i int64) {
		each(i+1, func(j int64) {
			if j == 1 {
				return
			}
			r[2] += i*10 + j
		})
	})
	func() { r[3] = b }()
	r[4] = fold(r[:4], 1, second)
	return r
}

func total(xs ...int64) (sum int64) {
	for _, x := range xs {
		sum += x
	}
	return sum + int64(len(xs))
}

func standardLibrary(a, b int64) row {
	var bytes [12]byte
	binary.LittleEndian.PutUint64(bytes[b&3:], uint64(a))
	s := []int64{a & 15, b & 15, 7}
	slices.Reverse(s)
	return row{int64(binary.BigEndian.Uint32(bytes[2:])), int64(cmp.Compare(a, b)), slices.Max(s), int64(slices.Index(s, 3)), s[0]}
}

func localAtomics(a, b int64) row {
	var n atomic.Int32
	x := uint32(a)
	n.Store(int32(a))
	return row{
		int64(n.Add(int32(b))), bit(n.CompareAndSwap(2, 9)), int64(n.Swap(4)), int64(n.Load()), int64(atomic.OrUint32(&x, 5)),
		int64(kernel.AtomicMin(&x, uint32(b))), kernel.AtomicMax(&a, b), kernel.AtomicAnd(&a, 0xff0), int64(x), a,
	}
}

// These take a float as its bits, and must meet the ordinary accesses all the same.
func localFloatAtomics(a, b int64) row {
	var x [4]float32
	x[0], x[1], x[2] = float32(int16(a)), float32(int8(b)), 3
	kernel.AtomicStore(&x[3], x[1])
	loaded, swapped, least := kernel.AtomicLoad(&x[0]), kernel.AtomicSwap(&x[1], 7), kernel.AtomicMin(&x[2], x[0])
	kernel.AtomicAdd(&x[1], 1)
	return row{int64(loaded), int64(swapped), int64(least), int64(x[1]), int64(x[2]), int64(x[3])}
}
