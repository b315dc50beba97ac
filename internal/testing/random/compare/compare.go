// Package compare runs random kernels on each device, and compares what they
// do with what the Go functions themselves do on the host.
package compare

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/driver/opencl"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/native"
	"github.com/gantry-go/gantry/internal/testing/irsim"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// The shape of a launch.
const (
	GroupX = 16 // the group of a kernel that has barriers
	GroupY = 4
	Window = 4  // the elements of each buffer that belong to one item
	Trips  = 20 // the elements that an item of a plain kernel may loop over

	MaxItems = 2 * GroupX * GroupY // of any other kernel

	width  = 7 // of the grid of a kernel with no barriers, which does not fill its groups
	height = 3
	long   = 41 // a width that fills the host's vectors
)

// A Case is one kernel.
type Case struct {
	Seed    uint64
	Grouped bool
	Large   bool              // it has real calls
	Plain   bool              // it works on the elements near its index
	Needs   devimage.Features // at most
	Launch  func(*Run) error
}

// A tally counts the kernels of one device.
type tally struct{ same, faulted, skipped, different int }

// Main is the program that a batch is built into. The kernels of each inner
// slice are those of one package.
func Main(packages ...[]Case) {
	devices := flag.String("devices", "", "selectors, with commas between them (default: all), or ptxsim, or irsim for every pass of the compiler")
	shard := flag.Int("shard", 0, "which share of the kernels to run, from 0")
	shards := flag.Int("shards", 1, "the number of shares")
	seed := flag.Int64("seed", -1, "run only this kernel")
	first := flag.Int("first", math.MaxInt, "run at most this many kernels")
	small := flag.Bool("small", false, "of those, leave out the large ones, which have real calls")
	verbose := flag.Bool("v", false, "name each kernel before it runs")
	format := flag.String("format", "", "load only images of this format, such as spir-v (default: what each device prefers)")
	tuned := flag.Bool("tuned", false, "give OpenCL's devices the code of a GPU, whatever they are")
	flag.Parse()

	var cases []Case
	for i, all := range packages {
		for _, c := range all {
			if len(cases) < *first && i%max(*shards, 1) == *shard && (*seed < 0 || c.Seed == uint64(*seed)) {
				cases = append(cases, c)
			}
		}
	}
	cases = slices.DeleteFunc(cases, func(c Case) bool { return *small && c.Large })
	opts := []gantry.Option{gantry.WithEnv(withHostCode)}
	if strings.Contains(*devices, "ptxsim") {
		opts = append(opts, testdev.WithSimulators())
	}
	if strings.Contains(*devices, irsim.Name) {
		opts = append(opts, gantry.WithDrivers(irsim.New(), host.New()))
	}
	if *tuned {
		opts = append(opts, gantry.WithDrivers(testdev.AsGPU(opencl.New())))
	}
	if *devices == irsim.Name {
		*devices = ""
	}
	if *format != "" {
		opts = append(opts, gantry.WithLayers(testdev.Only(*format)))
	}
	if err := run(cases, *devices, *verbose, opts); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// withHostCode asks for compiled kernels on the host, although this program is built without optimisation.
func withHostCode(name string) (string, bool) {
	value, ok := os.LookupEnv(name)
	if all := native.Machines(); name == "GANTRY_HOST_CODE" && !ok && len(all) > 0 {
		return all[0].Name, true
	}
	return value, ok
}

func run(cases []Case, devices string, verbose bool, opts []gantry.Option) (err error) {
	var inGo fallbacks
	rt, err := gantry.Open(append(opts, gantry.WithLogger(slog.New(&inGo)))...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	reference, err := gantry.Open(gantry.WithDrivers(host.New()), gantry.WithEnv(testenv.Settings("GANTRY_HOST_CODE=go")))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reference.Close()) }()
	selectors := strings.FieldsFunc(devices, func(r rune) bool { return r == ',' })
	if len(selectors) == 0 {
		all, err := rt.Devices()
		if err != nil {
			return err
		}
		for _, d := range all {
			if !strings.HasPrefix(d.Code, "go") {
				selectors = append(selectors, d.Selector)
			}
		}
	}
	if len(selectors) == 0 || len(cases) == 0 {
		return fmt.Errorf("nothing to compare: %d devices and %d kernels", len(selectors), len(cases))
	}
	onHost, err := open(reference, "host")
	if err != nil {
		return err
	}
	var errs []error
	for _, selector := range selectors {
		s, err := open(rt, selector)
		if err == nil {
			err = runOn(onHost, s, cases, verbose)
		}
		errs = append(errs, err)
	}
	inGo.print()
	return errors.Join(errs...)
}

func open(rt *gantry.Runtime, selector string) (*gantry.Stream, error) {
	dev, err := rt.Device(selector)
	if err != nil {
		return nil, err
	}
	return dev.NewStream()
}

func runOn(host, s *gantry.Stream, cases []Case, verbose bool) error {
	info := s.Device().Info()
	var n tally
	for _, c := range cases {
		if verbose {
			fmt.Println("kernel", c.Seed)
		}
		faulted, err := c.compare(host, s)
		switch {
		case errors.Is(err, gantry.ErrNoImage) && !info.Features.Has(c.Needs),
			errors.Is(err, errors.ErrUnsupported) && strings.HasPrefix(info.Name, "llvmpipe"):
			n.skipped++
		case err != nil:
			n.different++
			fmt.Printf("%s: kernel %d: %v\n", info.Selector, c.Seed, err)
		case faulted:
			n.faulted++
		default:
			n.same++
		}
	}
	fmt.Printf("%s (%s): %d agree, %d agree and fault, %d need what it lacks, %d differ\n",
		info.Selector, strings.TrimSpace(info.Name+" "+info.Code), n.same, n.faulted, n.skipped, n.different)
	if n.different > 0 {
		return fmt.Errorf("%s: %d kernels differ from Go", info.Selector, n.different)
	}
	return nil
}

// A launch is what differs between the runs of one kernel.
type launch struct {
	grid       gantry.Grid
	first, far int
	aligned    bool
	width      int  // of the grid of a kernel that has no barriers
	alone      bool // the grid has one item
	tame       bool // as for a Run

	items, length int  // of a plain kernel's grid and buffers
	short         bool // one of those may be too short
}

// compare makes an ordinary launch, which a tuned kernel has a body for, and then
// one that is misaligned, and one with an index out of the ordinary. The last has long rows.
func (c Case) compare(host, s *gantry.Stream) (faulted bool, err error) {
	if c.Plain {
		return c.comparePlain(host, s)
	}
	for _, l := range []launch{{width: width, aligned: true}, {width: width}, {width: width, aligned: true, far: 1 << 40}, {width: long}} {
		fault, err := c.compareItems(host, s, l)
		if faulted = faulted || fault; err != nil {
			return faulted, fmt.Errorf("width %d, aligned %t, far %d: %w", l.width, l.aligned, l.far, err)
		}
	}
	return faulted, nil
}

// comparePlain has rows that bundles fill and rows that they do not, and one grid of
// so many groups that it is launched with fewer.
func (c Case) comparePlain(host, s *gantry.Stream) (faulted bool, err error) {
	for _, l := range []launch{
		{width: 32, items: 32, aligned: true}, {width: 16, items: 48, aligned: true}, {width: 19, items: 38, aligned: true},
		{width: 37, items: 37, aligned: true}, {width: 32, items: 32}, {width: 16, items: 16, aligned: true, far: 1 << 40},
		{width: 32, items: 32, aligned: true, short: true}, {width: 515, items: 515, aligned: c.Seed%4 != 0},
	} {
		if l.grid, l.length = gantry.Over(l.width, l.items/l.width), (2*Trips+1)*l.items; l.items > 100 {
			if c.Seed%5 != 0 {
				continue // it is slow
			}
			l.grid = l.grid.InGroups(1, 1)
		}
		fault, err := c.compareGrid(host, s, l)
		if faulted = faulted || fault; err != nil {
			return faulted, fmt.Errorf("%d items in rows of %d, aligned %t, far %d, short %t: %w", l.items, l.width, l.aligned, l.far, l.short, err)
		}
	}
	return faulted, nil
}

// compareItems runs the whole grid. If that faults, which item's fault is reported
// is a race, so each item then runs alone where it can.
func (c Case) compareItems(host, s *gantry.Stream, l launch) (faulted bool, err error) {
	if c.Grouped {
		l.grid = gantry.Over(GroupX+3, GroupY-1)
		return c.compareGrid(host, s, l)
	}
	l.grid = gantry.Over(l.width, height).InGroups(4, 2)
	faulted, err = c.compareGrid(host, s, l)
	l.grid, l.alone = gantry.Over(1, 1).InGroups(4, 2), true
	for ; faulted && err == nil && l.width == width && l.first < width*height; l.first++ {
		if _, err = c.compareGrid(host, s, l); err != nil {
			err = fmt.Errorf("item %d: %w", l.first, err)
		}
	}
	return faulted, err
}

func (c Case) compareGrid(host, s *gantry.Stream, l launch) (faulted bool, err error) {
	l.tame = s.Device().Info().FlushesSubnormals
	want, wantFault, err := c.run(host, l)
	if err != nil {
		return false, err
	}
	got, gotFault, err := c.run(s, l)
	if err != nil {
		return false, err
	}
	faulted = wantFault != nil
	inGosWords := s.Device().Info().Driver == "host"
	if faulted != (gotFault != nil) || faulted && l.alone && inGosWords && !sameReason(gotFault.Reason, wantFault.Reason) || faulted && l.alone && site(gotFault) != site(wantFault) {
		return faulted, fmt.Errorf("the fault is %s, and in Go %s", fmt.Sprint(gotFault), fmt.Sprint(wantFault))
	}
	for i := range want {
		if diff := want[i].differs(got[i], faulted && !l.alone); diff != "" {
			return faulted, fmt.Errorf("buffer %d%s", i, diff)
		}
	}
	return faulted, nil
}

// sameReason allows for what the IR does not keep: that an index of 2^63 or more has no sign.
func sameReason(got, want string) bool {
	return got == want || strings.Contains(got, "-") && regexp.MustCompile(`\d{19}`).MatchString(want)
}

func site(f *gantry.FaultError) string {
	return fmt.Sprint(f.Kernel, path.Base(f.File), f.Line, f.Callers)
}

func (c Case) run(s *gantry.Stream, l launch) ([]contents, *gantry.FaultError, error) {
	r := newRun(s, l, c.Seed)
	if err := errors.Join(c.Launch(r), r.err); err != nil {
		return nil, nil, err
	}
	err := s.Sync(context.Background())
	fault, ok := errors.AsType[*gantry.FaultError](err)
	if err != nil && !ok {
		return nil, nil, err
	}
	for _, read := range r.reads {
		if err := read(); err != nil {
			return nil, nil, err
		}
	}
	return r.buffers, fault, nil
}
