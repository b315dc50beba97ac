package collective

import (
	"reflect"
	"unsafe"

	"github.com/gantry-go/gantry/kernel"
)

// A Number is a type that every engine can reduce. Integers wrap around.
type Number interface {
	~int8 | ~uint8 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~uint |
		~float32 | ~float64 | kernel.Float16 | kernel.BFloat16
}

// An Op is the operator of a reduction. The engine chooses the order in which it
// combines the ranks, and what Min and Max make of a NaN.
type Op int

// The operators.
const (
	Sum Op = iota + 1
	Product
	Min
	Max
)

// A number is a type of the engines'. The values are those of ncclDataType_t.
type number uint8

const (
	i8 number = iota
	u8
	i32
	u32
	i64
	u64
	f16
	f32
	f64
	bf16
	numbers
)

var numberByKind = [...]number{
	reflect.Int8: i8, reflect.Uint8: u8, reflect.Int32: i32, reflect.Uint32: u32,
	reflect.Int64: i64, reflect.Uint64: u64, reflect.Int: i64, reflect.Uint: u64,
	reflect.Float32: f32, reflect.Float64: f64,
}

func numberOf[T Number]() number {
	switch any((*T)(nil)).(type) {
	case *kernel.Float16:
		return f16
	case *kernel.BFloat16:
		return bf16
	}
	return numberByKind[reflect.TypeFor[T]().Kind()]
}

func (n number) isHalf() bool { return n == f16 || n == bf16 }
func (n number) isByte() bool { return n == i8 || n == u8 }

// widen turns halves into float32, and bytes into uint32.
func (n number) widen(dst, src []byte) {
	if n.isByte() {
		to := elements[uint32](dst, len(src))
		for i, b := range src {
			to[i] = uint32(b)
		}
		return
	}
	to := elements[float32](dst, len(dst)/4)
	for i, bits := range elements[uint16](src, len(to)) {
		if n == f16 {
			to[i] = kernel.Float16FromBits(bits).Float32()
		} else {
			to[i] = kernel.BFloat16FromBits(bits).Float32()
		}
	}
}

// narrow undoes widen.
func (n number) narrow(dst, src []byte) {
	if n.isByte() {
		for i, x := range elements[uint32](src, len(dst)) {
			dst[i] = byte(x)
		}
		return
	}
	to := elements[uint16](dst, len(dst)/2)
	for i, x := range elements[float32](src, len(to)) {
		if n == f16 {
			to[i] = kernel.ToFloat16(x).Bits()
		} else {
			to[i] = kernel.ToBFloat16(x).Bits()
		}
	}
}

// elements views memory, which is aligned for T, as n of them.
func elements[T any](b []byte, n int) []T {
	if len(b) == 0 {
		return make([]T, n)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&b[0])), n)
}

func asBytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// address is for memory that cannot move, and that the caller keeps alive.
func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// overlap reports whether two ranges of memory share a byte.
func overlap(a uintptr, aSize int, b uintptr, bSize int) bool {
	return aSize > 0 && bSize > 0 && a < b+uintptr(bSize) && b < a+uintptr(aSize)
}
