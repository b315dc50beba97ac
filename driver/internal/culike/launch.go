package culike

import (
	"errors"
	"runtime"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
)

const (
	pointerSize = 8
	// maxParamBytes is more than any kernel's parameters take.
	maxParamBytes = 32 << 10
	// usualStack is the bytes of locals that each thread has room for from the start.
	usualStack = 1 << 10
)

// params holds a launch's arguments in the form that LaunchKernel reads.
type params struct {
	pointers []unsafe.Pointer // to each value, wherever it lies
	sizes    []int            // of each value
	words    []uintptr        // the values that lie nowhere else
	padding  *padding
	imported bool // one of them is an imported buffer
}

// padding makes a launch safe where the library has not said which parameters it will
// read: whatever lies beyond the arguments reads as zeros.
type padding struct {
	pointers [maxParamBytes]uintptr
	values   [2 * maxParamBytes]byte // the second half stays zero
	used     int                     // the pointers into the first half
}

// resize makes room for n arguments, each of which must then be set.
//
//go:noinline
func (p *params) resize(n int) {
	if len(p.words) < n {
		p.pointers, p.sizes, p.words = make([]unsafe.Pointer, n), make([]int, n), make([]uintptr, n)
	}
	p.pointers, p.sizes = p.pointers[:n], p.sizes[:n]
}

func (p *params) setWord(i int, word uintptr) {
	p.words[i], p.pointers[i], p.sizes[i] = word, unsafe.Pointer(&p.words[i]), pointerSize
}

func aligned(size int) int { return (size + pointerSize - 1) &^ (pointerSize - 1) }

// list returns the address of the list of pointers, for parameters of the given
// sizes, or of unknown sizes if want is nil.
func (p *params) list(want []int) (uintptr, error) {
	if want == nil {
		return p.paddedList()
	}
	if len(p.sizes) != len(want) {
		return 0, errs.Errorf("the kernel takes %d arguments, not %d", len(want), len(p.sizes))
	}
	for i, size := range p.sizes {
		if size != want[i] {
			return 0, errs.Errorf("parameter %d takes %d bytes, not %d", i+1, want[i], size)
		}
	}
	return uintptr(unsafe.Pointer(unsafe.SliceData(p.pointers))), nil
}

func (p *params) paddedList() (uintptr, error) {
	total := 0
	for _, size := range p.sizes {
		total += aligned(size)
	}
	if total > maxParamBytes || len(p.sizes) > maxParamBytes {
		return 0, errs.Errorf("the arguments take more than %d bytes", maxParamBytes)
	}
	if p.padding == nil {
		p.padding = &padding{used: maxParamBytes}
	}
	pad := p.padding
	rest, zeros := pad.values[:], native.Address(pad.values[maxParamBytes:])
	for i, size := range p.sizes {
		pad.pointers[i] = native.Address(rest)
		clear(rest[size:aligned(size)])
		copy(rest, unsafe.Slice((*byte)(p.pointers[i]), size))
		rest = rest[aligned(size):]
	}
	for i := len(p.sizes); i < pad.used; i++ {
		pad.pointers[i] = zeros
	}
	pad.used = len(p.sizes)
	return uintptr(unsafe.Pointer(&pad.pointers)), nil
}

func (d *Device) launch(h driver.Stream, l *driver.Launch) error {
	s, k := d.streams.Get(h), d.kernels.Get(l.Kernel)
	if s == nil || k == nil {
		return native.Stale("stream or kernel")
	}
	f := d.takeFrame()
	defer d.frames.Put(f)
	shared, err := d.collect(&f.params, l.Args, k)
	if err != nil {
		return err
	}
	if shared > int(k.sharedAllowed.Load()) {
		if err := d.allowShared(k, shared); err != nil {
			return err
		}
	}
	g, capturing := s.gatherer, s.capturing.Load()
	if capturing && k.overlaps {
		if geo := geometryOf(k, l, shared); k.mayStartEarly(&geo) {
			return d.captureOverlapping(f, s.native, k, &geo)
		}
	}
	if g != nil && !capturing && g.offer(k, l, &f.params, shared) {
		return nil
	}
	if err = d.run(f, s.native, k, &l.Groups, &l.Group, shared); err != nil {
		return d.refused(k, err)
	}
	if g != nil {
		g.lastAt.Store(d.now())
	}
	return nil
}

// refused names the likely cause where the library's result does not. Only locals beyond
// a thread's usual stack make a launch allocate.
func (d *Device) refused(k *Kernel, err error) error {
	if s := StatusOf(err); k.locals > usualStack && (s == ErrOutOfMemory || s == ErrInvalidValue) {
		return errs.Errorf("%w; the kernel has %d bytes of local variables, which %s reserves for every item that the GPU can run at once", err, k.locals, d.Title)
	}
	return err
}

// run launches k with the arguments in f.
func (d *Device) run(f *frame, stream Handle, k *Kernel, groups, group *[3]int, shared int) error {
	list, err := f.params.list(k.sizes)
	if err != nil {
		return err
	}
	return d.callWith(f, &d.API.LaunchKernel, k.native,
		uintptr(groups[0]), uintptr(groups[1]), uintptr(groups[2]),
		uintptr(group[0]), uintptr(group[1]), uintptr(group[2]),
		uintptr(shared), stream, list, 0)
}

// LaunchOwn launches a driver's own kernel, whose parameters are all words.
func (d *Device) LaunchOwn(stream Handle, k *Kernel, groups, group int, words ...uintptr) error {
	f := d.takeFrame()
	defer d.frames.Put(f)
	f.params.resize(len(words))
	for i, word := range words {
		f.params.setWord(i, word)
	}
	return d.run(f, stream, k, &[3]int{groups, 1, 1}, &[3]int{group, 1, 1}, 0)
}

// Misplaced reports whether a function is of another context than the current
// one. It launches it on an empty grid: CUDA always refuses, but objects to the
// context first.
func (api *API) Misplaced(fn Handle) (misplaced bool, err error) {
	err = api.withStream(func(s Handle) error {
		none := new(params)
		list, _ := none.list(nil)
		defer runtime.KeepAlive(none.padding)
		err := api.LaunchKernel.Call(fn, 0, 0, 0, 1, 1, 1, 0, s, list, 0)
		if misplaced = StatusOf(err) == errInvalidHandle; misplaced || StatusOf(err) == ErrInvalidValue {
			return nil
		}
		return err
	})
	return misplaced, err
}

// collect puts the arguments in p, and returns the bytes of dynamic shared memory.
func (d *Device) collect(p *params, args []driver.Arg, k *Kernel) (shared int, err error) {
	p.resize(len(args))
	n := 0
	p.imported = false
	for i := range args {
		switch a := &args[i]; a.Kind {
		case driver.ArgValue:
			p.pointers[n], p.sizes[n] = unsafe.Pointer(unsafe.SliceData(a.Value)), len(a.Value)
		case driver.ArgBuffer:
			var at uintptr
			if b := d.buffers.Get(a.View.Buffer); b != nil {
				at, p.imported = b.at(a.View.Offset), p.imported || b.imported
			} else if a.View.Buffer != 0 {
				return 0, native.Stale("buffer")
			}
			p.setWord(n, at)
		case driver.ArgLocal:
			if shared > 0 {
				return 0, errors.New("a " + d.Title + " kernel has one block of dynamic shared memory, so it takes one Local at most")
			}
			if shared = a.Local; k.info.DynamicLocal {
				p.resize(len(args) - 1)
				continue
			}
			p.setWord(n, 0)
		}
		n++
	}
	return shared, nil
}

// allowShared lifts the kernel's default limit of 48 KiB. It asks for all there
// is, so that no launch lowers the limit under another.
func (d *Device) allowShared(k *Kernel, shared int) error {
	if shared > k.sharedLimit {
		return errs.Errorf("the kernel has room for %d bytes of dynamic shared memory, not %d", k.sharedLimit, shared)
	}
	err := d.Call(&d.API.FuncSetAttribute, k.native, uintptr(functionDynamicShared), uintptr(k.sharedLimit))
	if err == nil {
		k.sharedAllowed.Store(int32(k.sharedLimit))
	}
	return err
}
