package gen

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/amdgpu"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/front"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/target"
)

// Emits lists the values of Options.Emit.
func Emits() []string { return []string{"ptx", "opencl", "spirv", "vulkan", "hip", "ir"} }

// A printFunc writes some text for the kernels of one unit.
type printFunc func(io.Writer, []*front.Kernel) error

// printer returns what the options ask to be printed, or nil.
func printer(opts Options) (printFunc, error) {
	if opts.Explain {
		return explainer(opts)
	}
	format := map[string]devimage.Format{"opencl": devimage.FormatOpenCLC, "spirv": devimage.FormatSPIRV, "vulkan": devimage.FormatVulkan}[opts.Emit]
	if opts.Emit == "hip" {
		opts.Arch = cmp.Or(opts.Arch, "gfx942")
	}
	_, amd := amdgpu.Parse(opts.Arch)
	switch {
	case opts.Emit != "" && opts.Check:
		return nil, errors.New("--check and --emit do not go together")
	case amd && (opts.Emit == "hip" || opts.Emit == "ir"):
		format = devimage.FormatOpenCLC
	case opts.Emit == "hip":
		return nil, fmt.Errorf("unknown architecture %q; name one of AMD's, such as gfx942", opts.Arch)
	case opts.Arch != "" && (opts.Emit == "" || format != ""):
		return nil, errors.New("--arch goes with --emit ptx, hip or ir; all other output is the same for every device")
	case opts.Arch != "" && checkNVIDIA(opts.Arch) != nil:
		return nil, checkNVIDIA(opts.Arch)
	case opts.Emit == "":
		return nil, nil
	case !slices.Contains(Emits(), opts.Emit):
		return nil, fmt.Errorf("cannot emit %q; choose one of %s", opts.Emit, strings.Join(Emits(), ", "))
	}
	t := compiler.TargetFor(cmp.Or(format, devimage.FormatPTX), devimage.Target{Arch: opts.Arch, Features: devimage.SubGroups})
	return func(w io.Writer, kernels []*front.Kernel) error {
		if opts.Emit == "ir" {
			return printIR(w, kernels, t, opts.Arch != "")
		}
		return printCode(w, kernels, t)
	}, nil
}

// explainer speaks of the code for a GPU: by default, NVIDIA's sm_90.
func explainer(opts Options) (printFunc, error) {
	if opts.Emit != "" || opts.Check {
		return nil, errors.New("--explain goes with neither --check nor --emit")
	}
	format, device := devimage.FormatPTX, devimage.Target{Arch: cmp.Or(opts.Arch, "sm_90"), Features: devimage.SubGroups}
	if _, amd := amdgpu.Parse(device.Arch); amd {
		format = devimage.FormatOpenCLC
	} else if err := checkNVIDIA(device.Arch); err != nil {
		return nil, err
	}
	return func(w io.Writer, kernels []*front.Kernel) error {
		var text strings.Builder
		for _, k := range kernels {
			remarks, err := compiler.Explain(k.Kernel.Kernel, compiler.TargetFor(format, device))
			if err != nil {
				return err
			}
			fmt.Fprintf(&text, "kernel %s\n", k.Name)
			for _, r := range remarks {
				fmt.Fprintf(&text, "  %v: %s\n", &r.Pos, r.Text)
			}
		}
		_, err := io.WriteString(w, text.String())
		return err
	}, nil
}

func checkNVIDIA(arch string) error {
	if !regexp.MustCompile(`^sm_([5-9][0-9]|[1-9][0-9]{2})[af]?$`).MatchString(arch) {
		return fmt.Errorf("unknown architecture %q; name one of NVIDIA's from sm_50 on, such as sm_90", arch)
	}
	return nil
}

func printUnits(w io.Writer, units []*unit, show printFunc) error {
	units = slices.DeleteFunc(units, func(u *unit) bool { return len(u.kernels) == 0 })
	if len(units) == 0 {
		return errors.New("no kernels; mark a function with //gantry:kernel")
	}
	for _, u := range units {
		if err := show(w, u.kernels); err != nil {
			return err
		}
	}
	return nil
}

// printIR prints the stored form and, if it is wanted, what each pass makes of it.
func printIR(w io.Writer, kernels []*front.Kernel, t *target.Target, passes bool) error {
	for _, k := range kernels {
		_, err := fmt.Fprintln(w, k.Text())
		if err == nil && passes {
			_, err = compiler.Lower(k.Kernel.Kernel, t, func(pass string, _ ir.Form, k *ir.Kernel) error {
				_, err := fmt.Fprintf(w, "; after %s\n%s\n", pass, k.Text())
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func printCode(w io.Writer, kernels []*front.Kernel, t *target.Target) (err error) {
	lowered := make([]*ir.Kernel, len(kernels))
	for i, k := range kernels {
		if lowered[i], err = compiler.Lower(k.Kernel.Kernel, t, nil); err != nil {
			return err
		}
	}
	if t.List != nil {
		_, err = w.Write(t.List(lowered))
	} else {
		_, err = w.Write(t.Emit(lowered).Data)
	}
	return err
}
