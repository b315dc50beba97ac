package devimage

import (
	"bytes"
	"errors"
	"slices"

	"github.com/gantry-go/gantry/internal/errs"
)

// NVIDIA does not document these numbers. The tests check them against ptxas.
const (
	symbolIsKernel = 0x10 // in st_other

	sectionInfo   = sectionProcessor // .nv.info
	sectionCompat = sectionProcessor + 0x86

	infoGroup      = 0x10 // three 32-bit sizes
	infoParam      = 0x17
	infoParamBytes = 0x19 // their total size
	infoLargeParam = 0x45 // in a kernel with over 4 KiB of parameters

	compatSpecific = 0x09 // 1 for an architecture such as sm_90a
)

// cubinSectionIsEmpty reports whether a section may state a size and still have
// no bytes in the file, as NVIDIA's own types for device memory do.
func cubinSectionIsEmpty(header []byte, kind uint64) bool {
	return u16(header, 18) == machineCUDA && kind > sectionInfo && kind != sectionCompat
}

func (p *parser) parseCubin(data []byte, file *elfFile) (Image, error) {
	var symbols elfSection
	var compat []byte
	var nameBytes int
	infos := map[string][]byte{}
	for _, s := range file.sections {
		if kernel, ok := bytes.CutPrefix(s.name, []byte(".nv.info.")); ok {
			if nameBytes += len(kernel); nameBytes > maxNameBytes { // each kernel has one such section
				p.nameBytes += nameBytes
				return Image{}, p.excess()
			}
			infos[string(kernel)] = s.data
		} else if s.kind == sectionCompat {
			compat = s.data
		} else if s.kind == sectionSymbols {
			symbols = s
		}
	}
	const symbolSize, typeFunction = 24, 2
	if symbols.data == nil || len(symbols.data)%symbolSize != 0 {
		return Image{}, errors.New("the symbol table is missing, or its size is false")
	}

	img := Image{Format: FormatCubin, Arch: cubinArch(file.header, compat), Data: data, Kernels: []Kernel{}}
	names := file.strings(symbols.link)
	for symbol := range slices.Chunk(symbols.data, symbolSize) {
		if symbol[4]&0xf != typeFunction || symbol[5]&symbolIsKernel == 0 || u16(symbol, 6) == 0 {
			continue
		}
		k := Kernel{Name: p.declare(names.name(p, u32(symbol, 0)))}
		if info, ok := infos[k.Name]; ok {
			if err := p.spend(len(info)); err != nil {
				return Image{}, err
			}
			if err := readKernelInfo(&k, info); err != nil {
				return Image{}, errs.Errorf("kernel %.80q: %w", k.Name, err)
			}
		}
		if p.declared += len(k.Params); p.full() {
			return Image{}, p.excess()
		}
		img.Kernels = append(img.Kernels, k)
	}
	return img, names.err
}

// cubinArch knows three layouts. A cubin for sm_100f is the one for sm_100.
func cubinArch(header, compat []byte) string {
	flags := u32(header, 48)
	number, specific := flags&0xff, flags&0x800 != 0
	if abi := header[8]; abi >= 8 {
		number, specific = flags>>8&0xff, flags&0x8 != 0
	}
	// CUDA 13 moved the mark here. What else the section holds is the driver's business.
	_ = eachAttribute(compat, func(id byte, value []byte) {
		specific = specific || id == compatSpecific && len(value) > 0 && value[0] == 1
	})
	arch := cudaArch{number: int(number)}
	if specific {
		arch.suffix = 'a'
	}
	return arch.String()
}

// eachAttribute visits records of a format byte, an ID, and two bytes that are
// the value or its length.
func eachAttribute(data []byte, visit func(id byte, value []byte)) error {
	const formatSized = 4
	r := reader{data: data}
	for at := uint64(0); at < uint64(len(data)); {
		head := r.slice("an attribute", at, 4)
		if r.err != nil {
			break
		}
		value := head[2:]
		if at += 4; head[0] == formatSized {
			value = r.slice("an attribute", at, u16(head, 2))
			at += uint64(len(value))
		}
		visit(head[1], value)
	}
	return r.err
}

func readKernelInfo(k *Kernel, info []byte) error {
	sizes := map[int]int{} // by position
	hasParams := false
	err := eachAttribute(info, func(id byte, value []byte) {
		switch {
		case id == infoParamBytes:
			hasParams = true
		case len(value) != 12:
		case id == infoGroup:
			k.Group = [3]int{int(u32(value, 0)), int(u32(value, 4)), int(u32(value, 8))}
		case id == infoParam:
			sizes[int(u16(value, 4))] = int(u32(value, 8) >> 18)
		case id == infoLargeParam:
			sizes[int(u16(value, 4))] = int(u16(value, 8))
		}
	})
	if hasParams && len(sizes) == 0 { // described in a way that came later
		return err
	}
	k.Params = make([]Param, len(sizes))
	for i := range k.Params {
		if sizes[i] == 0 {
			k.Params = nil
			break
		}
		k.Params[i] = untypedParam(sizes[i])
	}
	return err
}

// untypedParam describes bytes, which may be a pointer if there are 8.
func untypedParam(size int) Param {
	if size == 8 {
		return Param{Size: size}
	}
	return Param{Kind: ParamValue, Size: size}
}
