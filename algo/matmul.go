package algo

import (
	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/kernel"
)

// A Matrix lies in a buffer row by row, or is a batch of such matrices. Element
// (r, c) of the ith is at i*BatchStride + r*Stride + c.
type Matrix[T any] struct {
	Data        *gantry.Buffer[T]
	Rows, Cols  int
	Stride      int // 0 stands for Cols
	Batch       int // 0 stands for 1. A single factor serves all of a batch.
	BatchStride int // 0 stands for Rows*Stride

	transposed bool
}

// T returns m as a factor that is read transposed. Its fields still say how it lies.
func (m Matrix[T]) T() Matrix[T] {
	m.transposed = !m.transposed
	return m
}

// MatMulElement is the types that [MatMul] takes.
type MatMulElement interface {
	kernel.Float16 | kernel.BFloat16 | float32 | float64
}

// An Epilogue makes each element of a product's result. Its method is kernel code, and
// its value holds no pointer or slice.
type Epilogue[S kernel.SumElement, D any] interface {
	// Finish returns the element at (row, col), given its sum and what it has been so far.
	Finish(row, col int, sum S, old *D) D
}

// MatMul sets c to alpha*a*b + beta*c. If beta is 0 it does not read c. It computes in
// float32, or for float64 in that, and rounds as [kernel.MulAdd] does. It takes the size
// of tile that [TuneMatMul] has found for such matrices, or else estimates the quickest.
func MatMul[T MatMulElement](s *gantry.Stream, c, a, b Matrix[T], alpha, beta float64) error {
	return run(s, "MatMul", func(call *call) { multiplyReals(call, c, a, b, alpha, beta) })
}

// MatMulInt8 is [MatMul] for bytes. Its arithmetic wraps.
func MatMulInt8(s *gantry.Stream, c Matrix[int32], a, b Matrix[int8], alpha, beta int32) error {
	return run(s, "MatMulInt8", func(call *call) { multiply(call, newProduct(call, c, a, b), scale[int32]{alpha, beta}, anySide) })
}

// MatMulWith sets each element of c to what e makes of the one in a*b. The sums have
// the type that [kernel.MulAdd] asks for.
func MatMulWith[D any, T kernel.Element, S kernel.SumElement, E Epilogue[S, D]](s *gantry.Stream, c Matrix[D], a, b Matrix[T], e E) error {
	return run(s, "MatMulWith", func(call *call) { multiply(call, newProduct(call, c, a, b), e, anySide) })
}

func multiplyReals[T MatMulElement](call *call, c, a, b Matrix[T], alpha, beta float64) {
	by := scale[float32]{float32(alpha), float32(beta)}
	switch p := any(newProduct(call, c, a, b)).(type) {
	case product[kernel.Float16, kernel.Float16]:
		multiply(call, p, scaleFloat16(by), anySide)
	case product[kernel.BFloat16, kernel.BFloat16]:
		multiply(call, p, scaleBFloat16(by), anySide)
	case product[float32, float32]:
		multiply(call, p, by, anySide)
	case product[float64, float64]:
		multiply(call, p, scale[float64]{alpha, beta}, anySide)
	}
}

var _ = multiplyReals[float32] // makes all four ready

// A product has matrices that fit each other and their buffers.
type product[D, T any] struct {
	c            batchArg[D]
	a, b         batchArg[T]
	ta, tb       bool
	depth, count int
}

func newProduct[D, T any](call *call, c Matrix[D], a, b Matrix[T]) product[D, T] {
	p := product[D, T]{ta: a.transposed, tb: b.transposed, count: max(c.Batch, 1)}
	p.a, p.b, p.c = a.admit(call, "a", p.count), b.admit(call, "b", p.count), c.admit(call, "c", p.count)
	call.keepApart(nil)
	rows, depth := a.shape()
	bRows, cols := b.shape()
	switch p.depth = depth; {
	case c.transposed:
		fail("c is transposed; multiply b.T() by a.T() instead")
	case rows != c.Rows || cols != c.Cols || depth != bRows:
		fail("a is %dx%d and b is %dx%d, which does not make the %dx%d of c", rows, depth, bRows, cols, c.Rows, c.Cols)
	case p.count == 1 || rows == 0 || cols == 0:
	// The matrices may follow each other, or lie side by side.
	case p.c.Step < (rows-1)*p.c.Stride+cols && (p.c.Step < cols || (p.count-1)*p.c.Step+cols > p.c.Stride):
		fail("the matrices of c overlap")
	}
	return p
}

func (m Matrix[T]) shape() (rows, cols int) {
	if m.transposed {
		return m.Cols, m.Rows
	}
	return m.Rows, m.Cols
}

func (m Matrix[T]) admit(c *call, name string, count int) batchArg[T] {
	input(c, name, m.Data)
	b := batchArg[T]{Data: m.Data, Rows: m.Rows, Cols: m.Cols, Stride: m.Stride, Step: m.BatchStride}
	if b.Stride == 0 {
		b.Stride = m.Cols
	}
	if min(m.Rows, m.Cols, m.Batch, m.BatchStride) < 0 || b.Stride < m.Cols {
		fail("%s has a negative size, or a stride below its %d columns", name, m.Cols)
	}
	if m.Batch > 1 && m.Batch != count {
		fail("%s has %d matrices, and c has %d", name, m.Batch, count)
	}
	if m.Batch <= 1 || m.Rows == 0 || m.Cols == 0 {
		b.Step = 0
	} else if b.Step == 0 {
		b.Step = m.Rows * b.Stride
	}
	last := float64(count-1)*float64(b.Step) + float64(m.Rows-1)*float64(b.Stride) + float64(m.Cols) // which cannot overflow
	if m.Rows > 0 && m.Cols > 0 && (last > float64(m.Data.Len()) || b.Step < 0) {
		fail("%s has %d elements, and needs %.0f", name, m.Data.Len(), last)
	}
	return b
}
