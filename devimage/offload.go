package devimage

import (
	"slices"

	"github.com/gantry-go/gantry/internal/errs"
)

const offloadMagic = "\x10\xff\x10\xad"

// parseOffload reads an LLVM offload binary. Version 1 has one entry; version 2
// has several, and adds a length to each string.
func (p *parser) parseOffload(data []byte) (length uint64, err error) {
	const headerSize, entrySize = 32, 40
	r := reader{data: data}
	header := r.slice("the header", 0, headerSize)
	if r.err != nil {
		return 0, r.err
	}
	count, pairSize := uint64(1), uint64(16)
	switch version := u32(header, 4); version {
	case 1:
	case 2:
		count, pairSize = u64(header, 24), 24
	default:
		return 0, errs.Errorf("version %d is not 1 or 2", version)
	}
	length = u64(header, 8)
	r.data = r.slice("the binary", 0, length)
	r.slice("the header", 0, headerSize)

	for entry := range slices.Chunk(r.table("the entry table", u64(header, 16), count, entrySize), entrySize) {
		pairs := r.table("the string table", u64(entry, 8), u64(entry, 16), pairSize)
		if err := p.spend(len(pairs)); err != nil {
			return 0, err
		}
		var arch []byte
		for pair := range slices.Chunk(pairs, int(pairSize)) {
			if string(r.name(p, u64(pair, 0))) == "arch" {
				arch = r.name(p, u64(pair, 8))
			}
		}
		if err := p.parseEntry(r.slice("an image", u64(entry, 24), u64(entry, 32)), string(arch)); err != nil {
			return 0, err
		}
	}
	return length, r.err
}
