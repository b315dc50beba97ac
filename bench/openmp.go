package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gantry-go/gantry/libomptarget"
)

var builtLibrary = flag.String("libomptarget", "", "a `folder` that gantry libomptarget wrote, for a machine without Go")

// benchOpenMP runs one offloading program on Gantry's libomptarget and on LLVM's.
func benchOpenMP(s *session) error {
	if _, err := exec.LookPath("clang"); err != nil {
		fmt.Fprintln(s.report.out, "  clang is not installed")
		return nil
	}
	info := s.dev.Info()
	offload, small, large := "--offload-arch="+info.Arch, atLeast(2), atLeast(4)
	if info.Driver == "host" {
		offload, small, large = "-fopenmp-targets=x86_64-pc-linux-gnu", atLeast(0.84), atLeast(0.84)
	}
	ourLibrary := filepath.Join(s.dir, "libomptarget")
	program, err := s.build("openmp-"+info.Driver, "clang", "-fopenmp", offload, "openmp.c")
	if err = errors.Join(err, libomptarget.Build(s.ctx, ourLibrary, libomptarget.Options{From: *builtLibrary, Cache: true})); err != nil {
		return err
	}
	run := func(libraries string) (map[string]float64, error) {
		printed, err := s.tool("env", "OMP_TARGET_OFFLOAD=MANDATORY", "LD_LIBRARY_PATH="+libraries, program, fmt.Sprint(s.rounds))
		return peerTimes(printed), err
	}
	theirs, theirsErr := run(os.Getenv("LD_LIBRARY_PATH"))
	ours, oursErr := run(ourLibrary + ":" + os.Getenv("LD_LIBRARY_PATH"))
	if err := errors.Join(theirsErr, oursErr); err != nil {
		return err
	}
	for _, j := range []struct {
		key, name string
		goal      target
	}{
		{"empty", "an empty region", small},
		{"mapped", "a loop that maps 3 arrays", small},
		{"present", "the same with them present", small},
		{"reduction", "a teams reduction", small},
		{"large", "a map of 256 MiB both ways", large},
	} {
		s.report.speed(j.name+", against LLVM", ours[j.key], theirs[j.key], j.goal)
	}
	return nil
}
