package decompress

import (
	"encoding/binary"
	"math/bits"
)

// An input is read from the front. Past its end it gives nothing, and is short.
type input struct {
	data  []byte
	short bool
}

//go:noinline
func (in *input) take(n int) []byte {
	if n < 0 || n > len(in.data) {
		in.data, in.short = nil, true
		return nil
	}
	head := in.data[:n]
	in.data = in.data[n:]
	return head
}

// number takes a little-endian number of up to 3 bytes.
func (in *input) number(n int) int { return bitsAt(in.take(n), 0, 8*n) }

// bitsAt returns n <= 31 bits from a bit position on, with zeros past the end.
func bitsAt(data []byte, pos, n int) int {
	data = data[min(pos/8, len(data)):]
	if len(data) < 8 {
		var padded [8]byte
		copy(padded[:], data)
		data = padded[:]
	}
	return int(binary.LittleEndian.Uint64(data) >> (pos % 8) & (1<<n - 1))
}

// A backward is a stream of bits that is read from its last set bit down.
type backward struct {
	data []byte
	left int // negative once more has been read than there was
}

func newBackward(data []byte) backward {
	if len(data) == 0 || data[len(data)-1] == 0 {
		return backward{left: -1}
	}
	return backward{data, 8*(len(data)-1) + bits.Len8(data[len(data)-1]) - 1}
}

func (b *backward) peek(n int) int {
	if b.left >= n {
		return bitsAt(b.data, b.left-n, n)
	}
	have := max(b.left, 0)
	return bitsAt(b.data, 0, have) << (n - have)
}

func (b *backward) read(n int) int {
	v := b.peek(n)
	b.left -= n
	return v
}
