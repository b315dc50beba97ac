package devimage

import (
	"bytes"
	"errors"
	"slices"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// Package debug/elf would do, but it links DWARF into every program and
// allocates by the sizes that a file states.

const (
	elfMagic = "\x7fELF"

	machineCUDA   = 190
	machineIntel  = 205
	machineAMDGPU = 224

	sectionSymbols   = 2
	sectionNoBits    = 8
	sectionProcessor = 0x70000000 // the first type that each machine defines for itself
)

// An elfFile is a 64-bit little-endian ELF file whose tables are in bounds.
type elfFile struct {
	header   []byte
	sections []elfSection
}

type elfSection struct {
	name       []byte
	kind, link uint64
	data       []byte
}

func (p *parser) parseELF(data []byte) error {
	file, err := p.readELF(data)
	if err != nil {
		return in("ELF", err)
	}
	switch u16(file.header, 18) {
	case machineCUDA:
		img, err := p.parseCubin(data, file)
		if err != nil {
			return in("cubin", err)
		}
		return p.add(img)
	case machineIntel:
		return p.add(Image{Format: FormatZebin, Data: data})
	case machineAMDGPU:
		img, err := p.parseCodeObject(data, file)
		if err != nil {
			return in("AMD code object", err)
		}
		return p.add(img)
	}

	before := len(p.images)
	for _, s := range file.sections {
		if id, ok := bytes.CutPrefix(s.name, []byte(bundleMagic)); ok {
			err = p.parseBundled(string(id), s.data)
		} else if slim.Contains([]string{".llvm.offloading", ".nv_fatbin", ".hip_fatbin"}, string(s.name)) {
			err = in("section "+string(s.name), p.parseEntry(s.data, ""))
		}
		if err != nil {
			return in("ELF", err)
		}
	}
	if len(p.images) == before {
		return in("ELF", errNoDeviceCode)
	}
	return nil
}

// readELF checks every range, because a driver is given a cubin without its length.
func (p *parser) readELF(data []byte) (*elfFile, error) {
	const sectionSize, segmentSize = 64, 56
	r := reader{data: data}
	header := r.slice("the header", 0, 64)
	if r.err != nil {
		return nil, r.err
	}
	if header[4] != 2 || header[5] != 1 {
		return nil, errs.Errorf("only 64-bit little-endian files can be read, so %w", errNoDeviceCode)
	}
	start, count, namesAt := u64(header, 40), u16(header, 60), u16(header, 62)
	if start != 0 && u16(header, 58) != sectionSize || u16(header, 56) != 0 && u16(header, 54) != segmentSize {
		return nil, errors.New("the header states a false size for its tables' entries")
	}
	for segment := range slices.Chunk(r.table("the segment table", u64(header, 32), u16(header, 56), segmentSize), segmentSize) {
		if size := u64(segment, 32); size != 0 {
			r.slice("a segment", u64(segment, 8), size)
		}
	}
	// Numbers that outgrow their 16 bits move into section 0.
	if first := r.slice("the section table", start, sectionSize); start != 0 && first != nil {
		if count == 0 {
			count = u64(first, 32)
		}
		if namesAt == 0xffff {
			namesAt = u32(first, 40)
		}
	}
	table := r.table("the section table", start, count, sectionSize)
	file := &elfFile{header: header, sections: make([]elfSection, 0, len(table)/sectionSize)}
	for entry := range slices.Chunk(table, sectionSize) {
		s := elfSection{kind: u32(entry, 4), link: u32(entry, 40)}
		if len(file.sections) > 0 && s.kind != sectionNoBits && !cubinSectionIsEmpty(header, s.kind) {
			s.data = r.slice("a section", u64(entry, 24), u64(entry, 32))
		}
		file.sections = append(file.sections, s)
	}
	if r.err != nil || count == 0 {
		return file, r.err
	}
	names := file.strings(namesAt)
	for i := range file.sections {
		file.sections[i].name = names.name(p, u32(table, i*sectionSize))
	}
	return file, names.err
}

// strings returns a reader of the string table in a section.
func (f *elfFile) strings(section uint64) reader {
	if section >= uint64(len(f.sections)) {
		return reader{err: errs.Errorf("the names are in section %d, of %d", section, len(f.sections))}
	}
	return reader{data: f.sections[section].data}
}
