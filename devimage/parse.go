package devimage

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/gantry-go/gantry/internal/csource"
	"github.com/gantry-go/gantry/internal/errs"
)

// Parse recognises device code by its content, and returns its images in the
// order of the file. It takes PTX, a cubin, a fatbin, SPIR-V, a zebin, an AMD
// code object, LLVM offload binaries, clang offload bundles, or an ELF file with such sections.
//
// The images may share memory with data. A file that is cut short or states
// false sizes is refused, as is one of 2 GiB or more, with more than 65,536
// images or 4 levels of containers, whose bundles unpack to over 256 MiB, or with
// over 1,048,576 kernels and parameters or 64 MiB of their names. A fatbin past
// one of the last three limits is accepted, and its kernels are left unknown.
func Parse(data []byte) ([]Image, error) {
	if len(data) == 0 {
		return nil, errors.New("devimage: the file is empty")
	}
	if len(data) > maxInput {
		return nil, errs.Errorf("devimage: the file has %d bytes; the limit is 2 GiB", len(data))
	}
	p := parser{budget: budget{credit: maxPasses * int64(len(data))}}
	if err := p.parse(data); err != nil {
		return nil, errs.Errorf("devimage: %w", err)
	}
	if len(p.images) == 0 {
		return nil, errors.New("devimage: the container holds no device code")
	}
	return p.images, nil
}

var (
	errUnknown = errors.New("not PTX, a cubin, a fatbin, SPIR-V, an AMD code object, an LLVM offload binary, a clang offload bundle, " +
		"or an ELF file that holds one; for source code use OpenCLC, CUDAC or HIPC")
	errNoDeviceCode = errors.New("no section holds device code")
)

// A parser gathers the images of one file, and keeps to the limits.
type parser struct {
	budget
	images []Image
	depth  int // containers around the current position
}

//go:noinline
func (p *parser) add(img Image) error {
	img.Data = img.Data[:len(img.Data):len(img.Data)]
	p.images = append(p.images, img)
	return p.countImage()
}

//go:noinline
func hasMagic(data []byte, magic string) bool {
	return len(data) >= len(magic) && string(data[:len(magic)]) == magic
}

// in prefixes an error with the thing that it was found in.
//
//go:noinline
func in(what string, err error) error {
	if err == nil {
		return nil
	}
	return errs.Errorf("%s: %w", what, err)
}

// parse adds the images in data.
func (p *parser) parse(data []byte) error {
	if err := p.spend(len(data)); err != nil {
		return err
	}
	var img Image
	var err error
	switch {
	case p.container(data) != nil:
		return p.parseContainers(data)
	case hasMagic(data, elfMagic):
		return p.parseELF(data)
	case isTextBundle(data):
		return in("clang offload bundle", p.parseTextBundle(data))
	case hasMagic(data, spirvMagic), hasMagic(data, spirvMagicSwapped):
		img, err = p.parseSPIRV(data)
		err = in("SPIR-V", err)
	case hasMagic(data, "BC\xc0\xde"), hasMagic(data, "\xde\xc0\x17\x0b"):
		img = Image{Format: FormatBitcode, Data: data}
	case isPTX(data):
		img, err = p.parsePTX(data)
		err = in("PTX", err)
	case p.depth == 0 && (hasMagic(data, "\xff\xfe") || hasMagic(data, "\xfe\xff")):
		err = errors.New("the file is UTF-16 text; save it as UTF-8")
	case p.depth == 0 && bytes.Contains(data, []byte("\r.version")) && csource.Check(data) != nil:
		err = in("PTX", csource.Check(data))
	default:
		err = errUnknown
	}
	if err != nil {
		return err
	}
	return p.add(img)
}

// A container is a format that states its own length, so that linkers and cat
// can join several.
type container struct {
	name  string
	parse func(data []byte) (length uint64, err error)
}

func (p *parser) container(data []byte) *container {
	switch {
	case hasMagic(data, fatbinMagic):
		return &container{"fatbin", p.parseFatbin}
	case hasMagic(data, offloadMagic):
		return &container{"LLVM offload binary", p.parseOffload}
	case hasMagic(data, bundleMagic):
		return &container{"clang offload bundle", p.parseBundle}
	case hasMagic(data, compressedBundleMagic):
		return &container{"compressed clang offload bundle", p.parseCompressedBundle}
	}
	return nil
}

// parseContainers reads containers that follow each other, with zeros between.
func (p *parser) parseContainers(data []byte) error {
	for len(data) > 0 {
		c := p.container(data)
		if c == nil {
			return errs.Errorf("the last %d bytes belong to no container", len(data))
		}
		length, err := c.parse(data)
		if err != nil {
			return in(c.name, err)
		}
		data = bytes.TrimLeft(data[length:], "\x00")
	}
	return nil
}

// parseEntry adds the images in a container's entry. Content of another kind
// is listed as unknown, so that it does not stand in the way of the rest. The
// container's word on the architecture counts only where the code is silent.
func (p *parser) parseEntry(data []byte, arch string) error {
	if len(data) == 0 {
		return nil
	}
	if p.depth == maxDepth {
		return errs.Errorf("containers are nested more than %d deep", maxDepth)
	}
	if len(arch) > maxArchBytes {
		return errs.Errorf("the architecture %.40q has a name of more than %d bytes", arch, maxArchBytes)
	}
	first := len(p.images)
	p.depth++
	err := p.parse(data)
	p.depth--
	if errors.Is(err, errUnknown) || errors.Is(err, errNoDeviceCode) {
		err = p.add(Image{Format: FormatUnknown, Data: data})
	}
	for i := first; i < len(p.images); i++ {
		if img := &p.images[i]; img.Format != FormatSPIRV && img.Format != FormatVulkan && img.Format != FormatFatbin {
			img.Arch = cmp.Or(img.Arch, arch)
		}
	}
	return err
}
