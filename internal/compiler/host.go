package compiler

import (
	"errors"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/compiler/opt"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu"
	"github.com/gantry-go/gantry/internal/errs"
)

// ForHost compiles a Stored kernel, which it leaves as it is, to the host's machine
// code. That target keeps its checks, so it takes only the passes up to the Resolved form.
func ForHost(stored *ir.Kernel, o cpu.Options) (*cpu.Code, error) {
	if err := cpu.Admit(stored); err != nil {
		return nil, err
	}
	u := &unit{stored: stored, target: &target.Target{Format: devimage.FormatGo, Named: cpu.Named(o.Scalar && stored.Exact)}, simplify: opt.Simplify}
	if err := u.link(); err != nil {
		return nil, err
	}
	tooLarge := errs.Errorf("%w: it has over %d instructions", errors.ErrUnsupported, cpu.MaxSize)
	if ir.InlinedSize(stored.Body, u.named) > 4*cpu.MaxSize {
		return nil, tooLarge
	}
	for _, p := range resolving() {
		if p.run(u); u.err != nil {
			return nil, u.err
		}
		switch p.name {
		case Inlined:
			cpu.Prepare(u.k)
		case expanded:
			lower.FixedSubGroups(u.k, cpu.SubGroupShift)
		}
	}
	if ir.Size(u.k.Body) > cpu.MaxSize {
		return nil, tooLarge
	}
	opt.SplitOffsets(u.k)
	return cpu.Compile(u.k, stored.Exact, o)
}

// tilesForHost refuses the tiles that other targets do, and lowers the rest in the host's own way.
func tilesForHost(k *ir.Kernel) error {
	err := lower.Tiles(k.Clone(), lower.TileOptions{Strict: true})
	if err == nil {
		cpu.Tiles(k)
	}
	return err
}
