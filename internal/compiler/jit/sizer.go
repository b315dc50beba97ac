package jit

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/errs"
)

const (
	sharedUnit = 16

	// leastShared is the fewest units that a shared slice gets, so that short ones share their code.
	leastShared = 64
)

// A Sizer chooses the sizes of a kernel's shared slices. They are part of its code,
// so they are rounded up, by at most an eighth, to keep the variants few.
type Sizer struct{ sizer *lower.Sizer }

func sizerOf(k *ir.Kernel) (*Sizer, error) {
	isSized := func(in *ir.Instr) bool { return in.Op == ir.OpFresh && in.Imm&ir.FreshSized != 0 }
	some := ir.Contains(k.Body, isSized)
	for _, f := range ir.Callees(k.Body) {
		some = some || ir.Contains(f.Body, isSized)
	}
	if !some {
		return nil, nil
	}
	k, err := compiler.Resolve(k, nil)
	if err != nil {
		return nil, err
	}
	switch s, unknown := lower.NewSizer(k); {
	case unknown != nil:
		return nil, errors.New("the length of a shared slice cannot be worked out; run go generate")
	case s == nil:
		return nil, nil
	default:
		return &Sizer{s}, nil
	}
}

// Choose returns the Shared of the Shape for a launch, on a device with so many bytes.
func (s *Sizer) Choose(l *driver.Launch, limit int) (units [lower.MaxSized]uint16, err error) {
	var exact [lower.MaxSized]uint16
	least, total := int64(s.sizer.Fixed), int64(s.sizer.Fixed+sharedUnit) // a target may add a word or two
	for i, bytes := range s.sizer.Sizes(func(in *ir.Instr) uint64 { return input(l, in) }) {
		n := (bytes + sharedUnit - 1) / sharedUnit
		if n == 0 {
			continue
		}
		step := int64(1) << max(0, bits.Len64(uint64(n))-4)
		rounded := max(leastShared, (n+step-1)/step*step)
		exact[i], units[i] = uint16(n), uint16(rounded)
		least, total = least+n*sharedUnit, total+rounded*sharedUnit
	}
	switch limit := int64(min(limit, math.MaxUint16*sharedUnit)); {
	case least > limit:
		return units, TooMuchShared(least, limit)
	case total > limit:
		return exact, nil
	}
	return units, nil
}

// TooMuchShared is the error for a kernel that a device has no room for.
func TooMuchShared(bytes, limit int64) error {
	return errs.Errorf("%w: the kernel needs %d bytes of shared memory, and the device has %d; shrink its shared arrays, slices or tiles", errors.ErrUnsupported, bytes, limit)
}

func input(l *driver.Launch, in *ir.Instr) uint64 {
	switch in.Op {
	case ir.OpLen:
		return uint64(l.Args[in.Mem.Param].View.Size / l.Info.Params[in.Mem.Param].Size)
	case ir.OpGridSize:
		return uint64(l.Size[in.Imm])
	case ir.OpGroups:
		return uint64(l.Groups[in.Imm])
	case ir.OpGroupSize:
		return uint64(l.Group[in.Imm])
	}
	var word [8]byte
	index, offset := in.ParamAt()
	copy(word[:], l.Args[index].Value[offset:][:in.Width])
	return binary.LittleEndian.Uint64(word[:])
}
