package host_test

import (
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/gantry-go/gantry/kernel"
)

// The kernels that take only one buffer get random bits in it.

//gantry:kernel
func integers(t kernel.Thread, x []uint64) {
	i := t.Global().X
	a := x[i] >> (i / 64 % 64)
	b := a>>20 | 1
	hi, _ := bits.Mul32(uint32(a), uint32(b))
	x[i] = a/b + a%1000003*3 + uint64(int64(a)/-7^int64(a)%8) + uint64(uint32(a)/uint32(b)+hi) + uint64(int32(a)%int32(b|2)) +
		uint64(bits.OnesCount64(a)+bits.LeadingZeros64(a)<<8+i/(t.Size().X/7+1)) + uint64(min(int64(a), 5)>>(b&63))
}

// byConstants meets the least and the greatest numbers too.
//
//gantry:kernel
func byConstants(t kernel.Thread, x []uint64) {
	i := t.Global().X
	a := x[i] >> (i / 64 % 64)
	if i%8 < 4 {
		a = uint64(i%2)<<63 | uint64(i%2)<<31&uint64(i/8%2<<31) - uint64(i/2%2)
	}
	s, n := int64(a), int32(a)
	x[i] = a/7 + a/(1<<63-1)*3 + a%10*5 + a>>1/3*7 + uint64(s/7+s%1000003*11+s/(1<<62+1)*13) +
		uint64(uint32(a)/7+uint32(a)%641*3) + uint64(n/3+n%math.MaxInt32*5+n/math.MaxInt32*7)<<8
}

// switches has two that become searches: one for each item, and one that a row of items agrees on.
//
//gantry:kernel
func switches(t kernel.Thread, x []uint64) {
	v := &x[t.Global().X]
	for i := range 14 + t.Size().X%2 {
		switch int32(i - 2) {
		case 9:
			*v += 5
		case 1:
			*v *= 3
		case 2:
			*v ^= *v >> 7
		case 3:
			*v -= 9
		case 4:
			*v *= 11
		case 7:
			continue
		case 6:
			*v ^= 21
		case 11:
			*v += *v >> 3
		}
		switch *v % 12 << (*v >> 63 * 32) {
		case 0:
			*v += 17
		case 1:
			*v *= 5
		case 3:
			*v ^= *v >> 9
		case 5:
			*v -= 2
		case 6:
			*v *= 7
		case 7:
			*v += 23
		case 8:
			*v ^= 77
		case 10:
			*v *= 13
		default:
			*v++
		}
	}
}

//gantry:kernel
func ownMaths(t kernel.Thread, x []uint64) {
	i := t.Global().X
	v := float64(x[i] >> 54)
	x[i] = math.Float64bits(kernel.Sin(v)) + math.Float64bits(kernel.Exp(v/8))*3 + math.Float64bits(kernel.Log(v))*5
}

//gantry:kernel group=32
func sizedShared(t kernel.Thread, x []uint64) {
	words, bytes := kernel.SharedSlice[uint64](t, len(x)), kernel.SharedSlice[uint8](t, t.Size().X/32+32)
	me, i := t.Local().X, t.Global().X
	for j := me; j < len(words); j += 32 {
		words[j] += x[i] + uint64(j)
	}
	if me%3 > 0 {
		bytes[len(bytes)-32+me] = uint8(x[i])
	}
	t.Barrier()
	x[i] = words[len(words)-1-me] + words[me]*3 + uint64(bytes[len(bytes)-1-me]+bytes[me])
}

//gantry:kernel
func conversions(t kernel.Thread, x []uint64) {
	i := t.Global().X
	a := x[i] >> (i / 64 % 64)
	narrow := float32(a) + float32(-int64(a)) + float32(uint32(a)) + float32(i)
	x[i] = math.Float64bits(float64(a)+float64(int64(a))) ^ uint64(math.Float32bits(narrow)) ^ uint64(float64(a>>1)) ^ uint64(int64(float32(a>>2))<<1) ^
		uint64(math.Float32bits(kernel.Rsqrt(float32(a>>40))+kernel.Exp(float32(a%9))))
}

//gantry:kernel
func halves(t kernel.Thread, x []uint64) {
	i := t.Global().X
	x[i] = uint64(math.Float32bits(kernel.Float16FromBits(uint16(i*9)).Float32()))<<32 | uint64(kernel.ToFloat16(math.Float32frombits(uint32(x[i]))).Bits())
}

// narrowRows reads the first half in several patterns, and writes the second.
//
//gantry:kernel
func narrowRows(t kernel.Thread, x []uint8) {
	i, n := t.Global().X, t.Size().X
	x[n+i] = x[i] + x[min(max(i-3, 0), n-9)]*3 + x[n-1-i]*5 + x[int(x[i])%n]
}

// fields and narrowFields write the first n elements, and read up to the very end.
//
//gantry:kernel
func fields(t kernel.Thread, x []uint32) {
	i, in := t.Global().X, x[t.Size().X:]
	v := in[2*i] + in[2*i+1]*3 + in[3*i+2]*5 + in[4*i]*7 + in[4*i+1]*9 + in[4*i+3]*11 + in[5*i]*13
	if v%3 == 0 {
		v += in[i] + in[4*i+2]
	}
	x[i] = v
}

// pairs works on the same fields of two elements, and on others.
//
//gantry:kernel
func pairs(t kernel.Thread, x []float32) {
	i, in := t.Global().X, x[t.Size().X:]
	a := (in[4*i] - in[4*i+8]) + (in[4*i+9] - in[4*i+1]) + float32(in[4*i+2]*in[4*i+10]*0x1p-64)
	x[i] = a - (in[4*i+3] - in[4*i+5]) + (in[2*i+1] + in[2*i+7]) + (in[3*i] - in[5*i+4]) - (in[6*i+1] - in[2*i+5])
}

//gantry:kernel
func narrowFields(t kernel.Thread, x []uint8) {
	i, in := t.Global().X, x[t.Size().X:]
	x[i] = in[4*i] + in[4*i+2]*3 + in[3*i+1]*5
}

//gantry:kernel
func collatz(t kernel.Thread, x []uint64) {
	var steps uint64
	for n := x[t.Global().X]>>50 + 1; n != 1; steps++ {
		if n%2 == 0 {
			n /= 2
		} else {
			n = 3*n + 1
		}
	}
	x[t.Global().X] = steps
}

//gantry:kernel group=64
func subGroups(t kernel.Thread, x []uint64) {
	i := t.Global().X % len(x)
	v := x[i]
	if t.SubGroup()%3 != 0 {
		v = kernel.Shuffle(t, v, int(v%10)) + kernel.Ballot(t, v&4 == 0) + uint64(math.Float32bits(kernel.ReduceAdd(t, float32(v>>30))))
	}
	x[i] = v ^ kernel.ReduceMax(t, v)>>t.Lane()
}

//gantry:kernel group=5,4
func oddGroup(t kernel.Thread, x []uint64) {
	tile := kernel.Shared[[20]uint64](t)
	me := t.Local().Y*5 + t.Local().X
	i := t.Group().X*20 + me
	var own [5]uint16
	tile[me] += x[i]
	own[x[i]%5] = uint16(x[i])
	t.Barrier()
	x[i] = tile[19-me] + uint64(own[me%5]) + kernel.ReduceAdd(t, tile[me]>>8)
}

//gantry:kernel
func histogram(t kernel.Thread, x, counts, most []uint32, total []float32) {
	v := x[t.Global().X]
	kernel.AtomicAdd(&counts[v%16], 1)
	kernel.AtomicMax(&most[v%16], v)
	kernel.AtomicAdd(&total[0], float32(v%4))
}

//gantry:kernel
func countAndSee(t kernel.Thread, count, same, seen []uint32) {
	kernel.AtomicAdd(&count[0], 1)
	seen[t.Global().X] = kernel.AtomicAdd(&same[0], 0)
}

//gantry:kernel group=32
func locked(t kernel.Thread, x []uint32) {
	t.Barrier()
	for !atomic.CompareAndSwapUint32(&x[0], 0, 1) { //nolint:revive // it spins
	}
	x[1]++
	atomic.StoreUint32(&x[0], 0)
}

// spin sets x[0], and ends when x[1] is set.
//
//gantry:kernel
func spin(_ kernel.Thread, x []uint32) {
	atomic.StoreUint32(&x[0], 1)
	for atomic.LoadUint32(&x[1]) == 0 { //nolint:revive // it spins
	}
}

//gantry:kernel checks=off
func outOfBounds(t kernel.Thread, form, a, b, c int, x []int) {
	var own [6]int
	switch i := t.Global().X; {
	case i != 37:
	case form == 0:
		x[0] = x[a+i]
	case form == 1:
		x[0] = len(x[:a])
	case form == 2:
		x[0] = len(x[a:])
	case form == 3:
		x[0] = len(x[a:b])
	case form == 4:
		x[0] = cap(x[a:b:c])
	case form == 5:
		x[0] = len(own[:a])
	case form == 6:
		x[0] = [8]int(x[:a])[b]
	case form == 7:
		x[0] = a / b << c
	case form == 9:
		x[0] = len(make([]int, 5)[1:a])
	case form == 10:
		x[0] = len(own[:][:a:b])
	case form == 11:
		x[0] = prefix(make([]int, 2, 5), a) + prefix(own[:], b)
	default:
		panic("no such form")
	}
}

func prefix(x []int, n int) int { return len(x[:n]) }

//gantry:kernel
func panicsWithValue(t kernel.Thread, x []uint64) {
	if t.Global().X == 3 {
		panic(len(x))
	}
}

//gantry:kernel
func standardMaths(t kernel.Thread, x []uint64) {
	i := t.Global().X
	x[i] = math.Float64bits(math.Sin(float64(x[i] >> 54)))
}

var weights = [4]uint64{1, 2, 3, 4}

//gantry:kernel
func weigh(t kernel.Thread, x []uint64) { x[t.Global().X] = weights[t.Global().X%4] }

//gantry:kernel
func farApart(t kernel.Thread, step int, x []uint8) {
	i := t.Global().X * step
	x[i] = x[i] + uint8(t.Global().X) + 1
}

//gantry:kernel
func lonely(t kernel.Thread, x []uint64) {
	if v := &x[t.Global().X]; *v%64 == 0 {
		for range 1000 {
			*v = *v*0x9e3779b97f4a7c15 + *v>>7
		}
	}
}

// shortLoops walks along arrays that it has cleared, and has limits that stay the same or only seem to.
//
//gantry:kernel
func shortLoops(t kernel.Thread, x []uint64) {
	i := t.Global().X
	var sorted [13]uint64
	var bytes [70]uint8
	for n := range int(x[i]%13) + 1 {
		v := x[i] * uint64(2*n+1) << n
		for ; n > 0 && sorted[n-1] > v; n-- {
			sorted[n] = sorted[n-1]
		}
		sorted[n] = v
		bytes[int32(v<<32|v>>58)] += uint8(n)
	}
	sum := sorted[x[i]>>8%13] + uint64(bytes[x[i]>>16%70])
	for j := uint64(0); j < 100/(x[i]%7+1); j++ {
		sum = sum*3 + j
	}
	for j := uint64(0); j < sorted[x[i]%2]%32; j++ {
		sorted[j%2] /= 3
		sum += j
	}
	for j := uint64(0); j < x[i]%32; j++ {
		x[i] = x[i]/5 + sum%2
	}
	x[i] += sum
}

// floatBranches meets NaNs, infinities and equal numbers.
//
//gantry:kernel
func floatBranches(t kernel.Thread, x []uint64) {
	v := &x[t.Global().X]
	some := [...]float64{math.NaN(), math.Inf(1), -1, 0, 1.5, float64(*v >> 40)}
	a, b := some[*v%6], some[*v>>8%6]
	for i, n := 0, 2+t.Size().X%2; i < n; i++ {
		p, q := float32(a), 2*float32(b)
		for k := 0; a < b && k < n; k++ {
			*v = *v*3 + 1
		}
		for k := 0; !(a <= b) && k < n; k++ {
			*v = *v*5 + 2
		}
		for k := 0; p >= q && k < n; k++ {
			*v = *v*7 + 3
		}
		for k := 0; !(p > q) && k < n; k++ {
			*v = *v*9 + 4
		}
		a, b = math.Sqrt(b), a/3
	}
}

// carries has some that cannot happen.
//
//gantry:kernel
func carries(t kernel.Thread, x []uint64) {
	v := &x[t.Global().X]
	a, z := [2]uint64{*v, -*v >> (*v % 3)}, [4]uint64{}
	for i := range 2 {
		var carry uint64
		for j := range 2 {
			hi, lo := bits.Mul64(a[i], a[j])
			lo, c := bits.Add64(lo, carry, 0)
			hi += c
			z[i+j], c = bits.Add64(z[i+j], lo, 0)
			carry = hi + c
		}
		z[i+2] = carry
	}
	_, borrow := bits.Sub64(z[1], z[2], 0)
	*v = z[0] + 3*z[1] + 5*z[2] + 7*z[3] + borrow
}

// chains has carries and borrows that run through whole words. Only the last two links cannot find theirs in the flag.
//
//gantry:kernel
func chains(t kernel.Thread, x []uint64) {
	v := &x[t.Global().X]
	a, b, notA := *v, *v*0x9e3779b97f4a7c15, ^*v
	s0, c := bits.Add64(a, b, 0)
	s1, c := bits.Add64(a, notA, c)
	_, c = bits.Add64(notA, a, c)
	s2, c := bits.Add64(b, 1<<63, c)
	d0, d := bits.Sub64(a, b, 0)
	d1, d := bits.Sub64(b, b, d)
	d2, d := bits.Sub64(0, s1, d)
	d3, e := bits.Sub64(a, a, c)
	s3, f := bits.Add64(notA, a, e)
	*v = s0 + 3*s1 + 5*s2 + 7*s3 + 11*d0 + 13*d1 + 17*d2 + 19*d3 + 23*d + 29*f
}

// blocks updates whole groups of words: in a row, under a condition, and out of order.
//
//gantry:kernel
func blocks(t kernel.Thread, x []uint32) {
	i, n := t.Global().X, t.Size().X
	p, q, r := (*[4]uint32)(x[4*i:]), (*[2]uint32)(x[4*n+2*i:]), (*[4]uint32)(x[6*n+5*(i*7%n):])
	p[0], p[1], p[2], p[3] = p[3], p[0]+1, p[1]*3, 5
	q[0], q[1] = q[1], q[0]+p[2]
	if i > 100 || q[0]%2 == 0 {
		p[0] += q[1]
		p[1] += p[0]
		p[2] -= 2
		p[3] ^= p[1]
	}
	r[0], r[1], r[2], r[3] = r[1], r[2], r[3], uint32(i)
}
