package decompress

import (
	"bytes"
	"errors"

	"github.com/gantry-go/gantry/internal/slim"
)

const maxBlock = 128 << 10

// Zstd unpacks one Zstandard frame (RFC 8878) of size bytes. It does not check
// the optional checksum, which the tools that pack device code leave out.
func Zstd(data []byte, size int) ([]byte, error) {
	in := input{data: data}
	if string(in.take(4)) != "\x28\xb5\x2f\xfd" {
		return nil, errDamaged
	}
	flags := in.number(1)
	if flags&3 != 0 {
		return nil, errors.New("the compressed data needs a dictionary")
	}
	// The window and the content size say nothing that size does not.
	if flags&0x20 == 0 {
		in.take(1 + [...]int{0, 2, 4, 8}[flags>>6])
	} else {
		in.take(1 << (flags >> 6))
	}
	f := frame{out: output{size: size}, recent: [3]int{1, 4, 8}}
	for last := false; !last; {
		header := in.number(3)
		last = header&1 != 0
		if err := f.block(&in, header>>1&3, header>>3); in.short {
			return nil, errDamaged
		} else if err != nil {
			return nil, err
		}
	}
	return f.out.result()
}

// A frame is the state that one block leaves to the next.
type frame struct {
	out     output
	huffman huffmanTable
	tables  [3]fseTable // by field
	recent  [3]int      // the latest distances
}

// The ways to code a block, its literals, or a table.
const (
	modeRaw = iota // for a table: the predefined one
	modeRun
	modeCoded
	modeAgain // with the previous block's table
)

func (f *frame) block(in *input, mode, size int) error {
	switch {
	case size > maxBlock || mode == modeAgain:
		return errDamaged
	case mode == modeRaw:
		return f.out.write(in.take(size))
	case mode == modeRun:
		return f.out.write(bytes.Repeat(in.take(1), size))
	}
	block := input{data: in.take(size)}
	literals, ok := f.literals(&block)
	if !ok {
		return errDamaged
	}
	return f.sequences(&block, literals)
}

func (f *frame) literals(in *input) (literals []byte, ok bool) {
	mode, layout := bitsAt(in.data, 0, 2), bitsAt(in.data, 2, 2)
	if mode == modeRaw || mode == modeRun {
		size := in.number([...]int{1, 2, 1, 3}[layout]) >> (3 + layout%2)
		if mode == modeRaw {
			return in.take(size), !in.short
		}
		return bytes.Repeat(in.take(1), min(size, maxBlock)), !in.short && size <= maxBlock
	}

	width := [...]int{10, 10, 14, 18}[layout]
	header := in.take((4 + 2*width) / 8)
	size, coded := bitsAt(header, 4, width), input{data: in.take(bitsAt(header, 4+width, width))}
	if mode == modeCoded {
		f.huffman = readHuffman(&coded)
	}
	if f.huffman == nil || size > maxBlock || size > 8*len(coded.data) {
		return nil, false
	}
	literals = make([]byte, size)
	rest := literals
	if layout != 0 { // four streams, of which the first three state their lengths
		for _, n := range [...]int{coded.number(2), coded.number(2), coded.number(2)} {
			part := min((size+3)/4, len(rest))
			if !f.huffman.decode(rest[:part], coded.take(n)) {
				return nil, false
			}
			rest = rest[part:]
		}
	}
	return literals, f.huffman.decode(rest, coded.data)
}

// The fields of a sequence, in the order of their tables.
const (
	fieldLiterals = iota
	fieldDistance
	fieldMatch
)

func (f *frame) sequences(in *input, literals []byte) error {
	count := in.number(1)
	switch {
	case count == 255:
		count = in.number(2) + 0x7f00
	case count >= 128:
		count = (count-128)<<8 + in.number(1)
	}
	if count > 0 && !f.readTables(in) || in.short {
		return errDamaged
	}
	if count == 0 {
		return f.out.write(literals)
	}

	b, pending := newBackward(in.data), input{data: literals}
	var states [3]fseState
	for field, table := range f.tables {
		states[field] = table.start(&b)
	}
	for ; count > 0; count-- {
		distanceBits := int(states[fieldDistance].symbol)
		distance := 1<<distanceBits + b.read(distanceBits)
		match := 3 + readLength(&b, states[fieldMatch].symbol, 32, matchBits)
		literal := pending.take(readLength(&b, states[fieldLiterals].symbol, 16, literalBits))
		if count > 1 {
			for _, field := range [...]int{fieldLiterals, fieldMatch, fieldDistance} {
				states[field] = f.tables[field].next(states[field], &b)
			}
		}
		if pending.short || b.left < 0 {
			return errDamaged
		}
		if err := f.out.write(literal); err != nil {
			return err
		}
		if err := f.out.repeat(f.distance(distance, len(literal) == 0), match); err != nil {
			return err
		}
	}
	if b.left != 0 {
		return errDamaged
	}
	return f.out.write(pending.data)
}

// The extra bits of each length code that does not stand for itself.
const (
	literalBits = "\x01\x01\x01\x01\x02\x02\x03\x03\x04\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\x10"
	matchBits   = "\x01\x01\x01\x01\x02\x02\x03\x03\x04\x04\x05\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\x10"
)

// readLength decodes a length. Each code's range starts where the last one's ends.
func readLength(b *backward, code, plain uint8, extra string) int {
	if code < plain {
		return int(code)
	}
	n := int(plain)
	for i := range code - plain {
		n += 1 << extra[i]
	}
	return n + b.read(int(extra[code-plain]))
}

// distance decodes a distance: the values 1 to 3 name recent ones.
func (f *frame) distance(value int, noLiterals bool) int {
	slot := value - 1
	if noLiterals {
		slot++
	}
	distance := value - 3
	switch {
	case value <= 3 && slot == 3:
		distance = f.recent[0] - 1
	case value <= 3:
		distance = f.recent[slot]
	}
	copy(f.recent[1:], f.recent[:max(0, min(slot, 2))])
	f.recent[0] = distance
	return distance
}

func (f *frame) readTables(in *input) bool {
	modes := in.number(1)
	for field := range f.tables {
		maxLog, maxSymbol := [...]int{9, 8, 9}[field], [...]int{35, 30, 52}[field]
		switch modes >> (6 - 2*field) & 3 {
		case modeRaw:
			f.tables[field] = predefined(field)
		case modeRun:
			symbol := in.number(1)
			if symbol > maxSymbol {
				return false
			}
			f.tables[field] = fseTable{{symbol: uint8(symbol)}}
		case modeCoded:
			f.tables[field] = readFSE(in, maxLog, maxSymbol)
		}
		if f.tables[field] == nil {
			return false
		}
	}
	return true
}

func predefined(field int) fseTable {
	run := func(count, times int) []int { return slim.Repeat([]int{count}, times) }
	switch field {
	case fieldLiterals:
		return newFSE(6, slim.Concat([]int{4, 3}, run(2, 11), run(1, 3), run(2, 9), []int{3, 2}, run(1, 5), run(-1, 4)))
	case fieldDistance:
		return newFSE(5, slim.Concat(run(1, 6), run(2, 3), run(1, 15), run(-1, 5)))
	}
	return newFSE(6, slim.Concat([]int{1, 4, 3}, run(2, 6), run(1, 37), run(-1, 7)))
}
