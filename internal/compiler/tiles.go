package compiler

import (
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/library"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/compiler/opt"
)

func hasTiles(stored *ir.Kernel) bool {
	return slices.ContainsFunc(ir.Callees(stored.Body), (*ir.Func).IsTile)
}

// tiles lowers the kernel's tiles. It needs their shapes, and which is which, as constants.
func (u *unit) tiles() (err error) {
	if !hasTiles(u.stored) {
		return nil
	}
	opt.Simplify(u.k)
	t := u.target
	for in := range ir.Walk(u.k.Body) {
		if in.TileOp() == ir.TileNew && !t.Tensor && len(in.Args) > 1 && in.Args[1].Is(int64(ir.TFloat32)) {
			in.Args[1] = ir.Const(ir.I64, int64(ir.Float32))
		}
	}
	if t.Format == devimage.FormatGo {
		return tilesForHost(u.k)
	}
	err = lower.Tiles(u.k, lower.TileOptions{
		Strict: t.Format == "", Unroll: t.Tuning.Kernel > 0, Shuffles: t.SubGroupSize >= 16, Extremes: t.Extremes,
		Matrices: t.Matrices, Tensor: t.Tensor, Early: t.Early, Warpgroups: t.Warpgroups, Room: t.Room,
	})
	if err != nil {
		return err
	}
	named, err := library.Bodies(u.k.Body, t.Named)
	if err == nil {
		u.k.Body = ir.InlineHere(u.k.Body, named)
	}
	return err
}
