package devimage

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/amdgpu"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	sectionNotes = 7
	noteMetadata = 32 // NT_AMDGPU_METADATA, from version 3 of code objects on
	elfShared    = 3
)

// parseCodeObject reads what AMD's compiler has noted about its code. Without such
// a note the kernels stay unknown, and before version 4 so does the architecture.
func (p *parser) parseCodeObject(data []byte, file *elfFile) (Image, error) {
	img := Image{Format: FormatAMDGPU, Data: data}
	if u16(file.header, 16) != elfShared {
		img.Err = errors.New("the code object is not linked; link it with ld.lld -shared")
	}
	for _, s := range file.sections {
		if s.kind != sectionNotes {
			continue
		}
		if err := p.spend(len(s.data)); err != nil {
			return Image{}, err
		}
		padded := func(n uint64) uint64 { return (n + 3) &^ 3 }
		for r, at := (reader{data: s.data}), uint64(0); at < uint64(len(s.data)); {
			header := r.slice("a note", at, 12)
			if r.err != nil {
				return Image{}, r.err
			}
			owner, start := r.slice("a note", at+12, u32(header, 0)), at+12+padded(u32(header, 0))
			m := &msgpack{reader: reader{data: r.slice("a note", start, u32(header, 4))}}
			if string(owner) == "AMDGPU\x00" && u32(header, 8) == noteMetadata {
				p.readMetadata(m, &img)
			}
			if err := cmp.Or(r.err, p.excess(), in("the metadata", m.err)); err != nil {
				return Image{}, err
			}
			at = start + padded(u32(header, 4))
		}
	}
	return img, nil
}

func (p *parser) readMetadata(m *msgpack, img *Image) {
	if img.Kernels == nil {
		img.Kernels = []Kernel{}
	}
	m.fields(func(key []byte) {
		switch string(key) {
		case "amdhsa.target":
			// The ID follows a triple of four parts, of which the last is usually empty.
			if _, id, found := bytes.Cut(m.text(), []byte("-gfx")); found && len(id) < maxArchBytes {
				img.Arch = "gfx" + string(id)
			}
		case "amdhsa.kernels":
			m.list(func() { img.Kernels = append(img.Kernels, p.readAMDKernel(m)) })
		default:
			m.skip()
		}
	})
}

func (p *parser) readAMDKernel(m *msgpack) Kernel {
	k := Kernel{Params: []Param{}}
	var name []byte
	m.fields(func(key []byte) {
		switch string(key) {
		case ".name":
			name = m.text()
		case ".args":
			m.list(func() {
				if param, hidden := p.readAMDParam(m); !hidden {
					k.Params = append(k.Params, param)
				}
			})
		case ".reqd_workgroup_size":
			n := 0
			m.list(func() { k.Group[n%3] = m.size(); n++ })
			if n != 3 {
				m.fail("a group's size does not have 3 dimensions")
			}
		default:
			m.skip()
		}
	})
	if k.Name = p.declare(name); p.full() {
		m.fail("too much is declared")
	}
	return k
}

// readAMDParam also tells whether the parameter is one that AMD's runtime fills in.
func (p *parser) readAMDParam(m *msgpack) (param Param, hidden bool) {
	var name, kind, typeName []byte
	var size int
	var readOnly bool
	m.fields(func(key []byte) {
		switch string(key) {
		case ".name":
			name = m.text()
		case ".value_kind":
			kind = m.text()
		case ".type_name":
			typeName = m.text()
		case ".size":
			size = m.size()
		case ".is_const":
			readOnly = m.size() != 0
		default:
			m.skip()
		}
	})
	if bytes.HasPrefix(kind, []byte("hidden_")) {
		return Param{}, true
	}
	param = openCLType(bytes.TrimSuffix(typeName, []byte("*")))
	switch string(kind) {
	case "by_value":
		if param.Size != size {
			param = Param{Size: size}
		}
		param.Kind = ParamValue
	case "global_buffer":
		param.Kind, param.TakesAddress, param.ReadOnly = ParamBuffer, true, readOnly
	case "dynamic_shared_pointer":
		param = Param{Kind: ParamLocal}
	default:
		param = Param{Kind: ParamOpaque}
	}
	if param.Name = p.declare(name); p.full() {
		m.fail("too much is declared")
	}
	return param, false
}

func openCLNumber(name string) Param {
	if i := slim.Index([]string{"char", "short", "int", "long"}, name); i >= 0 {
		return Param{Size: 1 << i, Class: ClassInteger}
	}
	if i := slim.Index([]string{"half", "float", "double"}, name); i >= 0 {
		return Param{Size: 2 << i, Class: ClassFloat}
	}
	return Param{}
}

// openCLType describes a number or a vector, such as uint4, and nothing else. Only
// code objects from OpenCL C name their types.
func openCLType(name []byte) Param {
	if len(name) > len("ushort16") {
		return Param{}
	}
	base := strings.TrimRight(string(name), "0123456789")
	number := openCLNumber(strings.TrimPrefix(base, "u"))
	switch lanes, _ := strconv.Atoi(string(name[len(base):])); {
	case len(base) == len(name) || number.Size == 0:
		return number
	case lanes == 2, lanes == 3, lanes == 4, lanes == 8, lanes == 16:
		lanes += lanes % 2
		return Param{Size: lanes * number.Size, Lanes: lanes, LaneClass: number.Class}
	}
	return Param{}
}

// fitAMD puts a processor's own code before its family's, and then code that
// states more features first. Other names are matched as any machine code is.
func (t *Target) fitAMD(arch string) fit {
	code, known := amdgpu.Parse(arch)
	device, onAMD := amdgpu.Parse(t.Arch)
	switch {
	case !known || !onAMD:
		return t.fitArch(arch, true)
	case !code.RunsOn(device):
		return fit{}
	case code.Processor != device.Processor:
		return fit{tier: tierCompatible, specificity: len(code.Features)}
	}
	return fit{tier: tierExact, specificity: len(code.Features)}
}
