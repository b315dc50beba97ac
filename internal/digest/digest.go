// Package digest computes SHA-256, as FIPS 180-4 defines it, to name things by their contents.
// Package crypto/sha256 would bring Go's whole cryptographic module into every program.
package digest

import (
	"encoding/binary"
	"math/bits"
)

// Size is the length of a Sum in bytes.
const Size = 32

// A Sum stands for some data.
type Sum [Size]byte

const blockSize = 64

// The first 32 bits of the fractions of the square roots, and of the cube roots, of the first primes.
var (
	squareRoots = state{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}
	cubeRoots   = [64]uint32{
		0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
		0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
		0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
		0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
		0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
		0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
		0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
		0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
	}
)

// Of returns the sum of the parts, one after the other.
func Of(parts ...[]byte) (sum Sum) {
	h, length := squareRoots, 0
	var block [blockSize]byte
	for _, part := range parts {
		for len(part) > 0 {
			n := copy(block[length%blockSize:], part)
			if part, length = part[n:], length+n; length%blockSize == 0 {
				h.add(&block)
			}
		}
	}
	// A one bit follows, and then zeros up to the length in bits, which ends a block.
	used := length % blockSize
	block[used] = 0x80
	clear(block[used+1:])
	if used >= blockSize-8 {
		h.add(&block)
		clear(block[:])
	}
	binary.BigEndian.PutUint64(block[blockSize-8:], uint64(length)*8)
	h.add(&block)
	for i, word := range h {
		binary.BigEndian.PutUint32(sum[4*i:], word)
	}
	return sum
}

type state [8]uint32

func (s *state) add(block *[blockSize]byte) {
	right := func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }
	var w [64]uint32
	for i := range 16 {
		w[i] = binary.BigEndian.Uint32(block[4*i:])
	}
	for i := 16; i < len(w); i++ {
		x, y := w[i-15], w[i-2]
		w[i] = w[i-16] + (right(x, 7) ^ right(x, 18) ^ x>>3) + w[i-7] + (right(y, 17) ^ right(y, 19) ^ y>>10)
	}
	a, b, c, d, e, f, g, h := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
	for i := range w {
		t := h + cubeRoots[i] + w[i] + (e&f ^ ^e&g) + (right(e, 6) ^ right(e, 11) ^ right(e, 25))
		u := (right(a, 2) ^ right(a, 13) ^ right(a, 22)) + (a&b ^ a&c ^ b&c)
		a, b, c, d, e, f, g, h = t+u, a, b, c, d+t, e, f, g
	}
	for i, word := range (state{a, b, c, d, e, f, g, h}) {
		s[i] += word
	}
}
