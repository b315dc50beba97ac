package spirvtext

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

const headerWords = 5

// encode returns the text of a well-formed little-endian module, as gantry gen wrote it.
func encode(module []byte) (text []byte) {
	le, seen := binary.LittleEndian, history{}
	var packed []byte
	for opcode, n := uint64(0), headerWords; ; {
		packed = binary.AppendUvarint(binary.AppendUvarint(packed, opcode), uint64(n))
		last := seen.last(opcode, n)
		for i := range last {
			word := le.Uint32(module[4*i:])
			packed, last[i] = binary.AppendVarint(packed, int64(int32(word-last[i]))), word
		}
		if module = module[4*n:]; len(module) == 0 {
			break
		}
		opcode, n, module = uint64(le.Uint16(module)), int(le.Uint16(module[2:]))-1, module[4:]
	}
	for line := range slices.Chunk(packed, 90) {
		text = append(base64.StdEncoding.AppendEncode(text, line), '\n')
	}
	return text
}

func TestModulesComeBackAsTheyWere(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var module []byte
		words := func(n uint32) {
			for range n {
				module = binary.LittleEndian.AppendUint32(module, r.Uint32()>>(r.IntN(4)*10))
			}
		}
		words(headerWords)
		for range r.IntN(50) {
			n := r.Uint32N(8)
			module = binary.LittleEndian.AppendUint32(module, (n+1)<<16|r.Uint32N(4)*0x5555)
			words(n)
		}
		if got, err := Decode(encode(module)); err != nil || !bytes.Equal(got, module) {
			t.Fatalf("got %x, %v\nwant %x", got, err, module)
		}
	}
}

func TestDamagedTextIsRefused(t *testing.T) {
	for name, text := range map[string]string{
		"not base64":        "AA!A",
		"no count":          base64.StdEncoding.EncodeToString([]byte{0}),
		"too few operands":  base64.StdEncoding.EncodeToString([]byte{0, 2, 1}),
		"a huge count":      base64.StdEncoding.EncodeToString([]byte{0, 0xff, 0xff, 0xff, 0x7f}),
		"a huge opcode":     base64.StdEncoding.EncodeToString([]byte{0xff, 0xff, 0x7f, 0}),
		"a huge operand":    base64.StdEncoding.EncodeToString([]byte{0, 1, 0xff, 0xff, 0xff, 0xff, 0x7f}),
		"an unended number": base64.StdEncoding.EncodeToString([]byte{0, 1, 0x80}),
	} {
		if got, err := Decode([]byte(text)); err == nil {
			t.Errorf("%s: got %x", name, got)
		}
	}
}
