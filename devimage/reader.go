package devimage

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/gantry-go/gantry/internal/errs"
)

// A reader takes ranges of a file at offsets that the file itself gives. Its
// first error sticks, and it gives nothing from then on.
type reader struct {
	data []byte
	err  error
}

// slice returns size bytes at an offset. The error calls them what.
func (r *reader) slice(what string, offset, size uint64) []byte {
	if n := uint64(len(r.data)); r.err == nil && (offset > n || size > n-offset) {
		r.err = errs.Errorf("cut short, or a size is false: %s needs %d bytes at offset %d, of %d in all", what, size, offset, n)
	}
	if r.err != nil {
		return nil
	}
	return r.data[offset : offset+size]
}

// table returns count records of one size.
func (r *reader) table(what string, offset, count, size uint64) []byte {
	overflow, total := bits.Mul64(count, size)
	if overflow != 0 {
		total = math.MaxUint64
	}
	return r.slice(what, offset, total)
}

// name returns the NUL-terminated string at an offset, and charges p for it.
func (r *reader) name(p *parser, offset uint64) []byte {
	if r.slice("a name", offset, 1); r.err != nil {
		return nil
	}
	text, _, ended := bytes.Cut(r.data[offset:], []byte{0})
	if r.err = p.spend(len(text)); !ended {
		r.slice("a name", offset, uint64(len(text))+1)
	}
	return text
}

// u16, u32 and u64 read a little-endian field of a record that is long enough.
//
//go:noinline
func u16(record []byte, at int) uint64 { return uint64(binary.LittleEndian.Uint16(record[at:])) }

//go:noinline
func u32(record []byte, at int) uint64 { return uint64(binary.LittleEndian.Uint32(record[at:])) }

//go:noinline
func u64(record []byte, at int) uint64 { return binary.LittleEndian.Uint64(record[at:]) }
