package validate

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
)

// A use is what some work may do to one buffer.
type use struct {
	buffer *buffer
	span
	access   access
	inferred bool   // it writes according to a kernel's parameters, which do not say where in the span
	stray    bool   // the work has no bounds checks
	by       string // the work, such as "kernel blur"
	arg      int    // which argument of a kernel, from 1
	launch   uint64 // the launch's fingerprint, with mayWrite
}

type access int

const (
	reads    access = iota
	mayWrite        // only the buffer's contents can tell
	writes
)

func (d *device) load(img *devimage.Image) (driver.Module, []string, error) {
	m, kernels, err := d.next.Load(img)
	if err == nil && img.ABI != 0 {
		defer slim.Hold(&d.mu)()
		d.compiled[m] = nil
	}
	return m, kernels, err
}

func (d *device) unload(m driver.Module) error {
	d.mu.Lock()
	for _, k := range d.compiled[m] {
		delete(d.exact, k)
	}
	delete(d.compiled, m)
	d.mu.Unlock()
	return d.next.Unload(m)
}

func (d *device) kernel(m driver.Module, name string) (driver.Kernel, driver.KernelInfo, error) {
	k, info, err := d.next.Kernel(m, name)
	defer slim.Hold(&d.mu)()
	if kernels, ok := d.compiled[m]; ok && err == nil && !d.exact[k] {
		d.compiled[m], d.exact[k] = append(kernels, k), true
	}
	return k, info, err
}

func (d *device) launch(s driver.Stream, l *driver.Launch) error {
	d.mu.Lock()
	exact := d.exact[l.Kernel]
	d.mu.Unlock()

	what := "kernel " + l.Info.Name
	shifted := *l
	shifted.Args = slices.Clone(l.Args)
	var uses []use
	var launch uint64
	param := -1
	for i, a := range l.Args {
		if a.Kind != driver.ArgLocal || !l.Info.DynamicLocal {
			param++
		}
		if a.Kind != driver.ArgBuffer || a.View.Buffer == 0 {
			continue
		}
		u := use{buffer: d.buffer(a.View.Buffer), span: spanOf(a.View), stray: !l.Info.Go, by: what, arg: i + 1}
		shifted.Args[i].View = u.buffer.shift(a.View)
		switch {
		case param < len(l.Info.Params) && l.Info.Params[param].ReadOnly:
			u.access = reads
		case exact && param < len(l.Info.Params):
			u.access, u.inferred = writes, true
		default:
			if launch == 0 {
				launch = fingerprint(l)
			}
			u.access, u.launch = mayWrite, launch
		}
		if u.access != reads || u.stray {
			uses = append(uses, u)
		}
	}
	return d.runKernels(s, new(l.Job), what, uses, func() error { return d.next.Launch(s, &shifted) })
}

// fingerprint is the same for launches of one kernel with the same arguments.
func fingerprint(l *driver.Launch) uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, l.Kernel, l.Size, l.Group)
	for _, a := range l.Args {
		fmt.Fprint(h, a.View.Buffer, a.View.Offset, a.View.Size, a.Local, len(a.Value), ":", string(a.Value))
	}
	return cmp.Or(h.Sum64(), 1)
}

func (d *device) beginCapture(h driver.Stream) error {
	err := d.next.BeginCapture(h)
	defer slim.Hold(&d.mu)()
	d.stream(h).capturing = err == nil
	return err
}

func (d *device) endCapture(h driver.Stream) (driver.Graph, error) {
	g, err := d.next.EndCapture(h)
	defer slim.Hold(&d.mu)()
	s := d.stream(h)
	if err == nil {
		d.graphs[g] = s.captured
	}
	s.capturing, s.captured = false, nil
	return g, err
}

// capture adds uses to a graph's, once each.
func (s *stream) capture(uses []use) {
	for _, u := range uses {
		u.by = "a graph's " + u.by
		i := slices.IndexFunc(s.captured, func(old use) bool {
			return old.buffer == u.buffer && old.span == u.span && old.access == u.access && old.by == u.by
		})
		if i < 0 {
			s.captured = append(s.captured, u)
		}
	}
}

func (d *device) launchGraph(s driver.Stream, g driver.Graph) error {
	d.mu.Lock()
	uses, of := d.graphs[g], d.stream(s).graphJob
	d.mu.Unlock()
	return d.runKernels(s, &of, "a graph", uses, func() error { return d.next.LaunchGraph(s, g) })
}

func (d *device) graphJob(s driver.Stream, j driver.Job) {
	d.mu.Lock()
	d.stream(s).graphJob = j
	d.mu.Unlock()
	d.next.GraphJob(s, j)
}

func (d *device) destroyGraph(g driver.Graph) error {
	d.mu.Lock()
	delete(d.graphs, g)
	d.mu.Unlock()
	return d.next.DestroyGraph(g)
}
