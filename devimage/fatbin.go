package devimage

import (
	"bytes"
	"errors"
	"slices"

	"github.com/gantry-go/gantry/internal/decompress"
	"github.com/gantry-go/gantry/internal/errs"
)

const fatbinMagic = "\x50\xed\x55\xba"

// NVIDIA does not document these numbers. The tests check them against fatbinary.
const (
	memberPTX   = 1
	memberCubin = 2
	memberLTO   = 8

	memberIsLZ4      = 1 << 13
	memberIsZstd     = 1 << 15
	memberIsSpecific = 1 << 20 // sm_90a
	memberIsFamily   = 1 << 21 // sm_100f
)

func (p *parser) parseFatbin(data []byte) (length uint64, err error) {
	const headerSize, memberHeaderSize = 16, 64
	r := reader{data: data}
	header := r.slice("the header", 0, headerSize)
	if r.err != nil {
		return 0, r.err
	}
	if version := u16(header, 4); version != 1 {
		return 0, errs.Errorf("version %d is not 1", version)
	}
	at := u16(header, 6)
	if r.slice("the members", at, u64(header, 8)); r.err != nil {
		return 0, r.err
	}
	length = at + u64(header, 8)
	r.data = data[:length]

	img := Image{Format: FormatFatbin, Data: r.data}
	for at < length {
		head := r.slice("a member's header", at, memberHeaderSize)
		if r.err != nil {
			return 0, r.err
		}
		if u32(head, 4) < memberHeaderSize {
			return 0, errors.New("a member states a false size for its header")
		}
		code := r.slice("a member", at+u32(head, 4), u64(head, 8))
		if r.err != nil {
			return 0, r.err
		}
		member := describeMember(head)
		if err := p.readMember(&member, head, code); err != nil {
			return 0, in(member.String(), err)
		}
		if err := p.countImage(); err != nil {
			return 0, err
		}
		img.Members = append(img.Members, member)
		at += u32(head, 4) + u64(head, 8)
	}
	if len(img.Members) == 0 { // as in a host object with no kernels
		return max(length, headerSize), nil
	}
	img.Kernels = mergeKernels(img.Members)
	return length, p.add(img)
}

func describeMember(head []byte) Image {
	arch := cudaArch{number: int(u32(head, 28))}
	if flags := u64(head, 40); flags&memberIsSpecific != 0 {
		arch.suffix = 'a'
	} else if flags&memberIsFamily != 0 {
		arch.suffix = 'f'
	}
	member := Image{Format: FormatUnknown, Arch: arch.String()}
	switch u16(head, 0) {
	case memberPTX:
		member.Format = FormatPTX
		member.Version = Version{Major: int(u16(head, 26)), Minor: int(u16(head, 24))}
	case memberCubin:
		member.Format = FormatCubin
	case memberLTO:
		member.Format = FormatBitcode
	}
	return member
}

// readMember leaves the kernels unknown for a member in an encoding that only the
// driver knows, or that is too large to unpack or to describe.
func (p *parser) readMember(member *Image, head, code []byte) (err error) {
	if member.Format != FormatPTX && member.Format != FormatCubin || p.full() {
		return nil
	}
	if flags := u64(head, 40); flags&(memberIsLZ4|memberIsZstd) != 0 {
		method, size := decompress.Zstd, u64(head, 56)
		if flags&memberIsLZ4 != 0 {
			method = decompress.LZ4
		}
		r := reader{data: code}
		switch code = r.slice("the compressed data", 0, u32(head, 16)); {
		case r.err != nil:
			return r.err
		case size > maxInput:
			return errs.Errorf("it claims to unpack to %d bytes; the limit is 2 GiB", size)
		case !p.mayUnpack(size):
			return nil
		}
		if code, err = p.unpack(method, code, size); err != nil {
			return err
		}
	}

	var img Image
	switch {
	case member.Format == FormatPTX && isPTX(code):
		text, _, _ := bytes.Cut(code, []byte{0})
		img, err = p.parsePTX(text)
	case member.Format == FormatCubin && hasMagic(code, elfMagic):
		var file *elfFile
		if file, err = p.readELF(code); err == nil {
			img, err = p.parseCubin(code, file)
		}
	}
	if p.full() {
		return nil
	}
	member.Kernels, member.Silent = img.Kernels, img.Kernels != nil && !bytes.Contains(code, []byte("vprintf"))
	return err
}

// mergeKernels lists the kernels of all the members that a driver may pick, and
// says of each only what holds whichever it picks.
func mergeKernels(members []Image) []Kernel {
	merged := []Kernel{}
	index := map[string]int{}
	for _, member := range members {
		if member.Kernels == nil && (member.Format == FormatPTX || member.Format == FormatCubin) {
			return nil
		}
		for _, k := range member.Kernels {
			i, seen := index[k.Name]
			if !seen {
				index[k.Name] = len(merged)
				k.Params = slices.Clone(k.Params)
				merged = append(merged, k)
				continue
			}
			if merged[i].Group != k.Group {
				merged[i].Group = [3]int{}
			}
			merged[i].Params = mergeParams(merged[i].Params, k.Params)
		}
	}
	return merged
}

func mergeParams(into, other []Param) []Param {
	sameSize := func(a, b Param) bool { return a.bytes() == b.bytes() }
	if other == nil || !slices.EqualFunc(into, other, sameSize) {
		return nil
	}
	for i := range into {
		if into[i] != other[i] {
			into[i] = untypedParam(into[i].bytes())
		}
	}
	return into
}

// bytes is the size of a parameter of a CUDA kernel.
func (p Param) bytes() int {
	if p.Kind == ParamBuffer {
		return 8
	}
	return p.Size
}
