package gokernel

import (
	"bytes"
	"errors"
	"slices"
	"sync"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
)

// A module is a loaded image of Go kernels.
type module struct {
	kernels map[string]*devimage.Kernel
	symbols map[string]string
	folded  bool
	bundle  int

	mu      sync.Mutex // guards handles
	handles []driver.Kernel
}

// A Kernel is a loaded Go kernel.
type Kernel struct {
	layer     *layer
	handle    driver.Kernel
	name      string
	params    []devimage.Param
	layout    goabi.Layout
	slots     []slot
	firstSite uint32
	prints    []string // if it has any, its last slice is the log, which is not among params
	gated     bool     // its very last slice, after any log, is a goabi.Gate
	dynamic   int      // the bytes of shared memory that each launch passes
	folded    bool
	bundle    int // the items that one thread can run; 0 is one
	below     driver.KernelInfo
}

func (l *layer) load(img *devimage.Image) (driver.Module, []string, error) {
	if img.ABI == 0 {
		return l.next.Load(img)
	}
	bundle := max(0, img.ABI-goabi.Bundled)
	if img.ABI != goabi.Version && img.ABI != goabi.Folded && (bundle == 0 || bundle > goabi.MaxBundle) {
		return 0, nil, errs.Errorf("the kernels were generated for calling convention %d, and this Gantry has %d: run gantry gen again", img.ABI, goabi.Version)
	}
	foreign := *img
	foreign.ABI = 0
	foreign.Kernels = make([]devimage.Kernel, len(img.Kernels))
	names := make([]string, len(img.Kernels))
	byName := make(map[string]*devimage.Kernel, len(img.Kernels))
	symbols := make(map[string]string, len(img.Kernels))
	for i, k := range slices.Backward(img.Kernels) {
		symbols[k.Name] = symbolIn(&foreign, k.Name)
		foreign.Kernels[i], names[i], byName[k.Name] = lower(k, symbols[k.Name]), k.Name, &img.Kernels[i]
	}
	m, err := l.build(&foreign)
	if err != nil {
		return 0, nil, err
	}
	l.modules.add(m, &module{kernels: byName, symbols: symbols, folded: img.ABI == goabi.Folded, bundle: bundle})
	return m, names, nil
}

// symbolIn returns a kernel's symbol. If an image of an older format has one that
// is too long, it shortens it in OpenCL C, whose drivers make files of symbols.
func symbolIn(img *devimage.Image, name string) string {
	short, full := goabi.Symbol(name), goabi.FullSymbol(name)
	switch {
	case short == full || bytes.Contains(img.Data, []byte(short)):
	case img.Format == devimage.FormatOpenCLC:
		img.Data = bytes.Replace(img.Data, []byte("void "+full+"("), []byte("void "+short+"("), 1)
	default:
		return full
	}
	return short
}

// build asks for correct rounding, and does without if the driver rejects that.
func (l *layer) build(img *devimage.Image) (driver.Module, error) {
	if asking := rounded(img); asking != nil {
		m, _, err := l.next.Load(asking)
		if rejected := new(*driver.BuildError); !errors.As(err, rejected) {
			return m, err
		}
	}
	m, _, err := l.next.Load(img)
	return m, err
}

// lower describes the entry point of a Go kernel as a driver sees it.
func lower(k devimage.Kernel, symbol string) devimage.Kernel {
	var params []devimage.Param
	for _, p := range k.Params {
		if p.Kind == devimage.ParamBuffer {
			params = append(params, devimage.Param{Name: p.Name, Kind: p.Kind, ReadOnly: p.ReadOnly})
		}
	}
	params = append(params,
		devimage.Param{Name: "cell", Kind: devimage.ParamBuffer},
		devimage.Param{Name: "block", Kind: devimage.ParamValue, Size: goabi.LayoutOf(k.Params).Size})
	return devimage.Kernel{Name: symbol, Params: params, Group: k.Group}
}

func (l *layer) unload(h driver.Module) error {
	if m := l.modules.remove(h); m != nil {
		m.mu.Lock()
		for _, k := range m.handles {
			l.kernels.remove(k)
		}
		m.mu.Unlock()
	}
	return l.next.Unload(h)
}

func (l *layer) kernel(h driver.Module, name string) (driver.Kernel, driver.KernelInfo, error) {
	m := l.modules.get(h)
	if m == nil {
		return l.next.Kernel(h, name)
	}
	if m.kernels[name] == nil {
		return 0, driver.KernelInfo{}, errs.Errorf("%w: %s", driver.ErrNoKernel, name)
	}
	handle, below, err := l.next.Kernel(h, m.symbols[name])
	if err != nil {
		return 0, driver.KernelInfo{}, err
	}
	desc := *m.kernels[name]
	if desc.Params == nil {
		desc.Params = []devimage.Param{}
	}
	k := &Kernel{layer: l, handle: handle, name: name, params: desc.Params, layout: goabi.LayoutOf(desc.Params), firstSite: l.sites.number(desc), below: below}
	if n := len(desc.Params); n > 0 && desc.Params[n-1].Name == goabi.Gate {
		if err := l.makeGates(); err != nil {
			return 0, driver.KernelInfo{}, err
		}
		desc.Params = desc.Params[:n-1]
		k.params, k.gated = desc.Params, true
	}
	if k.prints = desc.Prints; k.prints != nil {
		desc.Params = desc.Params[:len(desc.Params)-1]
		k.params = desc.Params
	}
	k.slots, k.folded, k.bundle = slotsOf(k.params, k.layout), m.folded, m.bundle
	if below.DynamicLocal && desc.SharedMemory > goabi.MaxStaticShared {
		k.dynamic = desc.SharedMemory
	}
	if l.kernels.add(handle, k) == k {
		m.mu.Lock()
		m.handles = append(m.handles, handle)
		m.mu.Unlock()
	}
	return handle, driver.KernelInfo{Kernel: desc, Go: true, MaxGroupSize: below.MaxGroupSize}, nil
}
