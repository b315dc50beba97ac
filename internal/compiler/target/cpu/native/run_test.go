package native

import (
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gantry-go/gantry/internal/compiler/target/cpu"
	"github.com/gantry-go/gantry/internal/work"
	"github.com/gantry-go/gantry/kernel"
)

// ledByGo runs a launch of a kernel whose Go function has won, and so needs no code.
func ledByGo(size work.Dim, dropped *atomic.Bool, item func(x, y, z int)) *work.Fault {
	k := &Kernel{Code: &cpu.Code{Width: 8, GoMayWin: true}}
	k.rivalry.leader.Store(int32(inGo))
	k.rivalry.credit.Store(math.MaxInt64)
	grid := work.Grid{Size: size, Group: work.Dim{X: 1, Y: 1, Z: 1}, Groups: size}
	function := &work.Launch{Grid: grid, Body: func(b work.Batch) {
		for t := range kernel.Batch(b).Threads() {
			item(t.Global().X, t.Global().Y, t.Global().Z)
		}
	}}
	return k.Run(Launch{Grid: grid, InGo: function.RunItems, Dropped: dropped})
}

func TestTheGoFunctionRunsEachItemOnce(t *testing.T) {
	for _, size := range []work.Dim{{X: 1, Y: 1, Z: 1}, {X: 1003, Y: 1, Z: 1}, {X: 21, Y: 37, Z: 5}, {X: 16, Y: 3, Z: 50}} {
		runs := make([]int32, size.Count())
		fault := ledByGo(size, nil, func(x, y, z int) { atomic.AddInt32(&runs[(z*size.Y+y)*size.X+x], 1) })
		if fault != nil || slices.Min(runs) != 1 || slices.Max(runs) != 1 {
			t.Errorf("over %v items have run from %d to %d times, with the fault %v", size, slices.Min(runs), slices.Max(runs), fault)
		}
	}
}

func TestTheGoFunctionFailsAndIsDropped(t *testing.T) {
	endless, bad := work.Dim{X: 21, Y: 1 << 13, Z: 1 << 13}, work.Dim{X: 17, Y: 3}
	fault := ledByGo(endless, nil, func(x, y, z int) {
		if (work.Dim{X: x, Y: y, Z: z}) == bad {
			panic("bad item")
		}
	})
	if fault == nil || fault.Item != bad || fault.Reason != "panic: bad item" || !strings.HasSuffix(fault.File, "run_test.go") {
		t.Errorf("the fault is %+v", fault)
	}

	var dropped atomic.Bool
	if fault := ledByGo(endless, &dropped, func(_, _, z int) {
		if dropped.Store(true); z > 0 {
			panic("it has gone on")
		}
	}); fault != nil {
		t.Errorf("a dropped launch has the fault %+v", fault)
	}
}
