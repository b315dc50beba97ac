// Package spirvtext reads the form that SPIR-V has in generated files of the formats
// before 3: lines of base64, about half the size of the binary.
//
// Under the base64 are varints. The header counts as an instruction with opcode
// 0. Each instruction is its opcode, its number of operands, and then each
// operand less the one at that place in the last instruction with that opcode.
package spirvtext

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
)

// A history has the latest operands of each opcode.
type history map[uint64][]uint32

func (h history) last(opcode uint64, n int) []uint32 {
	if missing := n - len(h[opcode]); missing > 0 {
		h[opcode] = append(h[opcode], make([]uint32, missing)...)
	}
	return h[opcode][:n]
}

// Decode returns the little-endian module that a text holds.
func Decode(text []byte) (module []byte, err error) {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	next := func(limit uint64) uint64 {
		x, size := binary.Uvarint(packed)
		if size <= 0 || x > limit {
			err = errors.New("a number is missing or too large")
			return 0
		}
		packed = packed[size:]
		return x
	}
	le, seen := binary.LittleEndian, history{}
	for err == nil && len(packed) > 0 {
		opcode := next(0xffff)
		n := next(min(0xfffe, uint64(len(packed))))
		if len(module) > 0 {
			module = le.AppendUint32(module, uint32((n+1)<<16|opcode))
		}
		last := seen.last(opcode, int(n))
		for i := range last {
			zigzag := uint32(next(0xffffffff))
			last[i] += zigzag>>1 ^ -(zigzag & 1)
			module = le.AppendUint32(module, last[i])
		}
	}
	if err != nil {
		return nil, err
	}
	return module, nil
}
