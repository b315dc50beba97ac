// Package second is the output of the second release's gantry gen, in format 3, and its source.
// Between them, the kernels use each kind of record and nearly every operation of that format.
package second

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/gantry-go/gantry/kernel"
)

// Width is the number of results that an item writes, at most.
const Width = 48

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// A Pair has padding.
type Pair struct {
	A int64
	B int16
}

// Job is a parameter that holds slices.
type Job struct {
	In  []Pair
	Out []int64
}

var primes = [...]int32{2, 3, 5, 7}

//gantry:kernel
func Integers(t kernel.Thread, bias uint8, j Job) {
	i := t.Global().X
	a, b := j.In[i].A, int64(j.In[i].B)|1
	u, v := uint64(a), uint64(b)
	high, low := bits.Mul64(u, v)
	sum, carry := bits.Add64(u, v, 1)
	out := j.Out[i*Width:][:Width]
	r := kernel.NewRand(7, u)
	all := make([]int64, 0, Width)
	all = append(all, a+int64(bias), a-b, a*b, a/b, a%b, int64(u/v), int64(u%v), min(a, b), max(a, b), int64(min(u, v)), int64(max(u, v)),
		a&b, a|b, a^b, a<<(v&63), a>>(v&63), int64(u>>(v&63)), int64(bits.LeadingZeros64(u)), int64(bits.OnesCount64(u)),
		bit(a == b)|bit(a != b)<<1|bit(a < b)<<2|bit(a <= b)<<3|bit(u < v)<<4|bit(u <= v)<<5, int64(int32(a)), int64(uint32(a)),
		int64(high), int64(low), int64(sum), int64(carry), int64(primes[u%4]), int64(r.Uint64()), int64(t.Size().X),
		int64(kernel.DotInt8(uint32(a), uint32(b), 1)), int64(kernel.DotUint8(uint32(a), uint32(b), 1)))
	copy(out, all)
	copy(out[1:], out[:4])
	for _, x := range slices.Backward(all) {
		out[Width-1] = out[Width-1]*31 + x
	}
}

//gantry:kernel
func Floats[T kernel.Float](t kernel.Thread, in, results []T) {
	i := t.Global().X
	x, y := in[i], in[(i+1)%len(in)]
	sin, cos := kernel.Sincos(x)
	*(*[Width]T)(results[i*Width:]) = [Width]T{
		x + y, x - y, x * y, x / y, -x, x*2 + y, min(x, y), max(x, y), T(bit(x == y) | bit(x != y)<<1 | bit(x < y)<<2 | bit(x <= y)<<3),
		T(int32(x*100)) + T(uint32(y*100)), T(float32(x)), T(math.Float32bits(float32(x)) & 255), kernel.Abs(x - 1), kernel.Sqrt(x), kernel.Rsqrt(x),
		kernel.FMA(x, y, x), kernel.Floor(x*9) + kernel.Ceil(x*9), kernel.Trunc(x*9) + kernel.RoundToEven(x*9), kernel.Round(x * 9),
		kernel.Copysign(x, -y), kernel.Mod(x, y), kernel.Cbrt(x), kernel.Exp(x), kernel.Exp2(x), kernel.Expm1(x),
		kernel.Log(x), kernel.Log2(x), kernel.Log10(x), kernel.Log1p(x), kernel.Sin(x), kernel.Cos(x), sin - cos, kernel.Tan(x),
		kernel.Asin(x), kernel.Acos(x), kernel.Atan(x), kernel.Sinh(x), kernel.Cosh(x), kernel.Tanh(x), kernel.Asinh(x), kernel.Acosh(x + 1),
		kernel.Atanh(x), kernel.Erf(x), kernel.Erfc(x), kernel.Pow(x, y), kernel.Atan2(x, y), kernel.Hypot(x, y),
	}
}

var _, _ = LaunchFloats[float32], LaunchFloats[float64]

//gantry:kernel math=fast checks=off
func Halves(t kernel.Thread, in, out []float32) {
	i := t.Global().X
	h, g := kernel.ToFloat16(in[i]), kernel.ToFloat16(3)
	b, c := kernel.ToBFloat16(in[i]), kernel.ToBFloat16(3)
	out[i*Width] = h.Add(g).Mul(h).Sub(g).Div(g).FMA(h, g).Float32()
	out[i*Width+1] = b.Add(c).Mul(b).Sub(c).Div(c).FMA(b, c).Float32()
	out[i*Width+2] = kernel.Exp(in[i])
}

// Groups writes nothing that depends on the size of a sub-group.
//
//gantry:kernel group=64
func Groups(t kernel.Thread, room int, in, results []int32) {
	i, local := t.Global().X, t.Local().X
	v := in[i]
	whole, sized := kernel.Shared[[64]int32](t), kernel.SharedSliceUnzeroed[int32](t, room)
	whole[local] += v
	sized[local] = int32(t.Group().X*t.Groups().X + t.GroupSize().X)
	t.Barrier()
	before, total := kernel.GroupExclusiveScanAdd(t, v)
	lane, lanes := int32(t.Lane()), int32(t.SubGroupSize())
	*(*[Width]int32)(results[i*Width:]) = [Width]int32{
		whole[63-local], sized[63-local], before, total, kernel.GroupBroadcast(t, v, 5), kernel.GroupScanAdd(t, v),
		kernel.GroupScanMin(t, v), kernel.GroupScanMax(t, v), kernel.GroupReduceAdd(t, v), kernel.GroupReduceMin(t, v), kernel.GroupReduceMax(t, v),
		int32(kernel.GroupReduceMin(t, uint32(v))), int32(kernel.GroupReduceMax(t, uint32(v))),
		kernel.ReduceAdd(t, int32(1)) - lanes, kernel.ScanAdd(t, int32(1)) - lane, kernel.Shuffle(t, v, t.Lane()),
		int32(bits.OnesCount64(kernel.Ballot(t, true))) - lanes, int32(kernel.Match(t, lane) >> lane),
		kernel.ReduceMin(t, lane-3), kernel.ReduceMax(t, lane-3) - lanes, int32(kernel.ReduceMin(t, uint32(lane))), int32(kernel.ReduceMax(t, uint32(lane-1))),
		int32(t.SubGroup())*lanes + lane, int32(t.SubGroups()) * lanes,
	}
}

//gantry:kernel
func Atomics(t kernel.Thread, ints []int32, words []uint32, floats []float32) {
	i := t.Global().X
	v := int32(i*37 - 100)
	kernel.AtomicAdd(&ints[0], v)
	kernel.AtomicAnd(&ints[1], ^(1 << i))
	kernel.AtomicOr(&ints[2], 1<<i)
	kernel.AtomicXor(&ints[3], v)
	kernel.AtomicMin(&ints[4], v)
	kernel.AtomicMax(&ints[5], v)
	atomic.AddInt32(&ints[6], 2)
	kernel.AtomicMin(&words[0], uint32(v))
	kernel.AtomicMax(&words[1], uint32(v))
	kernel.AtomicAdd(&floats[0], float32(v))
	kernel.AtomicMin(&floats[1], float32(v))
	kernel.AtomicMax(&floats[2], float32(v))
	own := &ints[8+i]
	kernel.AtomicStoreRelease(own, kernel.AtomicSwap(own, 1)+kernel.AtomicCompareExchange(own, 1, 5)+kernel.AtomicLoadAcquire(own))
}

// Tiles has small whole numbers, so that every order of addition gives the same sums.
//
//gantry:kernel group=32
func Tiles(t kernel.Thread, in []kernel.Float16, out []float32) {
	m := kernel.Matrix[kernel.Float16]{Data: in, Rows: 15, Cols: 40}
	a, b := kernel.NewTile[kernel.Float16](t, 16, 16), kernel.NewTile[kernel.Float16](t, 16, 16)
	sums := kernel.NewSums[float32](t, 16, 16)
	for k := 0; k < m.Cols; k += 16 {
		a.Load(m, 0, k)
		kernel.MulAdd(sums, a, a.T())
	}
	sums.Combine(sums.RowMax(), func(v, top float32) float32 { return v - top })
	sums.Map(func(row, col int, v float32) float32 { return v + float32(row-col) })
	kernel.Convert(b, sums, kernel.ToFloat16)
	kernel.MulAdd(sums, b, a)
	sums.Combine(sums.RowSum(), func(v, total float32) float32 { return v + total })
	kernel.Store(kernel.Matrix[float32]{Data: out, Rows: 15, Cols: 14}, 0, 0, sums, func(_, _ int, v float32, old *float32) float32 { return v + *old })
}

func prime(i int32) int32 { return primes[i] }

//gantry:kernel
func Lookup(t kernel.Thread, x []int32) {
	i := t.Global().X
	if x[i] < 0 {
		kernel.Printf(t, "item %d has %d\n", i, x[i])
		panic("negative")
	}
	x[i] = prime(x[i])
}
