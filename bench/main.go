// Command bench measures Gantry beside plain C and CUDA C++ in one run, on
// every device, and prints each ratio with its target.
//
// It needs a C compiler and the OpenCL headers (see CPATH), and nvcc for CUDA. The group
// openmp needs a clang that offloads, whose libraries are in LD_LIBRARY_PATH.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/gantry-go/gantry"
)

//go:generate go tool gantry gen

// A group is a set of measurements that share their set-up.
type group struct {
	name    string
	drivers []string
	run     func(*session) error
}

func groups() []group {
	return []group{
		{"launch", []string{"cuda", "opencl"}, benchLaunch},
		{"service", []string{"cuda"}, benchService},
		{"copy", []string{"cuda"}, benchCopy},
		{"alloc", []string{"cuda"}, benchAlloc},
		// PoCL 3.1 walks a list of all its buffers in each clCreateBuffer.
		{"scale", []string{"cuda", "host"}, benchScale},
		{"wait", []string{"cuda", "opencl"}, benchWait},
		{"kernels", []string{"cuda"}, benchKernels},
		{"jobs", []string{"cuda"}, benchJobs},
		{"jobs", []string{"opencl"}, besideCUDA(jobsBeside)},
		{"tiles", []string{"cuda"}, benchTiles},
		{"kernels", []string{"host"}, benchHost},
		{"jobs", []string{"host"}, benchJobsOnHost},
		{"divergent", []string{"host"}, benchDivergent},
		{"tiles", []string{"host"}, benchHostProduct},
		{"algo", []string{"cuda"}, benchAlgo},
		{"algo", []string{"host"}, benchAlgoOnHost},
		{"openmp", []string{"cuda", "host"}, benchOpenMP},
		{"launch", []string{"vulkan"}, besideCUDA(launchesBeside)},
		{"copy", []string{"vulkan"}, besideCUDA(copiesBeside)},
		{"kernels", []string{"vulkan"}, besideCUDA(kernelsBeside)},
		{"tiles", []string{"vulkan"}, besideCUDA(productBeside)},
	}
}

// A session is one group's run on one device.
type session struct {
	ctx    context.Context // can be cancelled, as a service's would be
	dev    *gantry.Device
	stream *gantry.Stream
	dir    string // holds the baselines' sources
	rounds int
	report *report

	patience time.Duration // see race
}

func main() {
	devices := flag.String("device", "", "the selectors of the devices to measure, with commas; all by default")
	only := flag.String("only", "", "the groups to run, with commas; all by default")
	rounds := flag.Int("rounds", 15, "how often to time each side")
	jsonFile := flag.String("json", "", "also write the rows to this `file`")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	r := &report{out: os.Stdout}
	err := profiled(*profile, func() error { return run(ctx, r, list(*devices), list(*only), *rounds) })
	stop()
	if *jsonFile != "" {
		err = errors.Join(err, r.save(*jsonFile))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func profiled(file string, f func() error) error {
	if file == "" {
		return f()
	}
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(out); err == nil {
		err = f()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, out.Close())
}

func list(s string) []string { return strings.FieldsFunc(s, func(r rune) bool { return r == ',' }) }

func run(ctx context.Context, r *report, selectors, only []string, rounds int) (err error) {
	if rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	chosen, err := chooseGroups(only)
	if err != nil {
		return err
	}
	dir, err := unpackSources()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	rt, err := gantry.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()

	if len(selectors) == 0 {
		infos, err := rt.Devices()
		if err != nil {
			return err
		}
		for _, info := range infos {
			selectors = append(selectors, info.Selector)
		}
	}
	var errs []error
	for _, selector := range selectors {
		dev, err := rt.Device(selector)
		if err != nil {
			return err
		}
		r.begin(dev.Info())
		for _, g := range chosen {
			if slices.Contains(g.drivers, dev.Info().Driver) && ctx.Err() == nil {
				s := &session{ctx: ctx, dir: dir, rounds: rounds, report: r}
				if err := s.run(rt, selector, g); err != nil {
					errs = append(errs, fmt.Errorf("%s on %s: %w", g.name, selector, err))
				}
			}
		}
		errs = append(errs, dev.Close())
	}
	return errors.Join(append(errs, ctx.Err())...)
}

func chooseGroups(only []string) ([]group, error) {
	var chosen []group
	var names []string
	for _, g := range groups() {
		names = append(names, g.name)
		if len(only) == 0 || slices.Contains(only, g.name) {
			chosen = append(chosen, g)
		}
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("no group is named %q; the groups are %s", name, strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", "))
		}
	}
	return chosen, nil
}

// run gives a group a handle of its own, whose Close frees all that it made.
func (s *session) run(rt *gantry.Runtime, selector string, g group) (err error) {
	if s.dev, err = rt.Device(selector); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.dev.Close()) }()
	if s.stream, err = s.dev.NewStream(); err != nil {
		return err
	}
	return g.run(s)
}
