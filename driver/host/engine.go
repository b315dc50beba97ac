package host

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/compiler/jit"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/native"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/work"
)

const (
	codeSetting = "GANTRY_HOST_CODE"
	scalar      = "scalar" // the code with one item in a gang
)

// An engine is how an instance runs the kernels that have IR.
type engine struct {
	options  cpu.Options
	compiler *jit.Host
	log      *slog.Logger
	off      error // why only Go functions run
}

func newEngine(env driver.Env) (*engine, error) {
	if env.Lookup == nil { // a driver that wraps this one may pass the zero Env
		env.Lookup = func(string) (string, bool) { return "", false }
	}
	e := &engine{options: cpu.Options{Machines: native.Machines(), Fuse: native.Fuses()}, compiler: jit.NewHost(env.Lookup), log: cmp.Or(env.Logger, slog.New(slog.DiscardHandler))}
	choices := []string{"go"}
	for _, m := range e.options.Machines {
		choices = append(choices, m.Name)
	}
	if len(e.options.Machines) > 0 {
		choices = append(choices, scalar)
	}
	switch want, _ := env.Lookup(codeSetting); {
	case want == "go":
		e.off = errors.New(codeSetting + " says so")
	case want == scalar && len(e.options.Machines) > 0:
		e.options.Scalar = true
	case slim.Contains(choices, want):
		e.options.Machines = e.options.Machines[slim.Index(choices, want)-1:]
	case want != "":
		return nil, errs.Errorf("%s is %q, and on this processor it can be %s", codeSetting, want, strings.Join(choices, " or "))
	case len(e.options.Machines) == 0:
		e.off = native.ErrNoMachine
	default:
		e.off = toolInUse()
	}
	if e.off == nil {
		e.off = native.Probe()
	}
	return e, nil
}

// toolInUse returns an error if the program was built for a tool that must see the Go function run.
func toolInUse() error {
	if work.RaceEnabled {
		return errors.New("built with -race")
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil
	}
	for _, s := range info.Settings {
		flags := strings.FieldsFunc(s.Value, func(r rune) bool { return r == ' ' || r == '=' })
		switch {
		case s.Key == "-cover", s.Key == "-asan", s.Key == "-msan":
			return errors.New("built with " + s.Key)
		case s.Key == "-gcflags" && slim.Contains(flags, "-N"):
			return errors.New("built for a debugger")
		}
	}
	return nil
}

func (e *engine) String() string {
	if e.off != nil {
		return fmt.Sprintf("go (%v)", e.off)
	}
	if e.options.Scalar {
		return scalar
	}
	return e.options.Machines[0].Name
}
