package ir

import "fmt"

// A Type is a kind of value, its bits, and its lanes. They are packed into a
// number, so that types can be constants. Integers have no sign: operations do.
type Type uint16

// A Kind is what the bits of a type mean.
type Kind uint8

// The kinds.
const (
	KindVoid Kind = iota
	KindBool
	KindInt
	KindFloat
	KindRef
)

// The types of one lane. The low two bits are the logarithm of the size.
const (
	Void = Type(KindVoid) << 2
	Bool = Type(KindBool) << 2 // never in memory
	I32  = Type(KindInt)<<2 + 2
	I64  = I32 + 1
	F16  = Type(KindFloat)<<2 + 1 // only converted: by OpFToF to and from F32, and by OpBitcast from and to the low half of an I32
	F32  = F16 + 1
	F64  = F16 + 2
	Ref  = Type(KindRef)<<2 + 2 // which Memory a pointer points into
)

// Int returns the integer type of 4 or 8 bytes.
func Int(size int) Type { return I32 + Type(size/8) }

// Vector returns the type of that many lanes of t.
func Vector(t Type, lanes int) Type { return t | Type(lanes-1)<<8 }

// Kind returns the kind of each lane.
//
//go:noinline
func (t Type) Kind() Kind { return Kind(t.Lane() >> 2) }

// Bits returns the size of each lane, which is 0 for a type that is never in memory.
//
//go:noinline
func (t Type) Bits() int {
	if t.Kind() <= KindBool {
		return 0
	}
	return 8 << (t & 3)
}

// Lanes is 1, but for a vector.
func (t Type) Lanes() int { return int(t>>8) + 1 }

// Lane returns the type of one lane.
func (t Type) Lane() Type { return t & 0xff }

// Size is the number of bytes that the type takes in memory.
//
//go:noinline
func (t Type) Size() int { return t.Bits() / 8 * t.Lanes() }

// IsInt reports whether t is an integer that has arithmetic: I32 or I64.
func (t Type) IsInt() bool { return t == I32 || t == I64 }

// IsFloat reports whether t is a float that has arithmetic: F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

func (t Type) String() string {
	switch kind := t.Kind(); {
	case t.Lanes() > 1:
		return fmt.Sprintf("%vx%d", t.Lane(), t.Lanes())
	case kind == KindInt:
		return fmt.Sprint("i", t.Bits())
	case kind == KindFloat:
		return fmt.Sprint("f", t.Bits())
	case kind == KindRef:
		return "ref"
	case kind == KindBool:
		return "bool"
	}
	return "void"
}
