package algo_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/algo"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/kernel"
)

// A referee is a layer that notes the items of each launch, which tell the size of its tiles. It fixes a race by refusing all sizes but one.
type referee struct {
	only  int
	items []int
}

func (*referee) Name() string { return "referee" }

func (l *referee) Start(driver.Env) (*driver.Overlay, error) {
	return &driver.Overlay{Device: func(_ driver.DeviceInfo, next *driver.Device) *driver.Device {
		return driver.Intercept(next, func(c *driver.Call) (func(error), error) {
			if c.Op == driver.OpLaunch {
				if l.items = append(l.items, c.Launch.Size[0]); l.only != 0 && l.only != c.Launch.Size[0] {
					return nil, errors.New("refused")
				}
			}
			return nil, nil
		})
	}}, nil
}

func refereed(t *testing.T, cache string) (*rig, *referee) {
	if testdev.OnlyVulkan() {
		t.Skip("this process has no host device")
	}
	l := new(referee)
	rt := testdev.Runtime(t, gantry.WithLayers(l), gantry.WithEnv(testenv.Settings("GANTRY_CACHE="+cache)))
	return newRig(t, expect.Value(rt.Device("host"))(t)), l
}

func filled[T any](r *rig, rows, cols int, v T) algo.Matrix[T] {
	return algo.Matrix[T]{Data: up(r, slices.Repeat([]T{v}, rows*cols)), Rows: rows, Cols: cols}
}

func TestProductsTakeTheTunedSize(t *testing.T) {
	const n, depth, inSmall, inLarge = 128, 4, 4 * 128, 128
	algo.UseRoomyTiles(t)
	for _, winner := range []int{inSmall, inLarge} { // the estimate is at most one of them
		cache := t.TempDir()
		for _, tunes := range []bool{true, false} {
			r, l := refereed(t, cache)
			c, a, b := filled[float32](r, n, n, 1), filled[float32](r, n, depth, 1), filled[float32](r, depth, n, 1)
			whole, x, y := filled[int32](r, n, n, 0), filled[int8](r, n, depth, 1), filled[int8](r, depth, n, 1)
			if tunes {
				l.only = winner
				r.ok(errors.Join(algo.TuneMatMul(r.Context(), r.s, c, a, b), algo.TuneMatMul(r.Context(), r.s, whole, x, y)))
				l.only, l.items = 0, nil
			}
			add := func(s *gantry.Stream) error {
				return errors.Join(algo.MatMul(s, c, a, b, 1, 1), algo.TuneMatMul(r.Context(), s, c, a, b))
			}
			g := expect.Value(r.s.Record(add))(t)
			r.ok(errors.Join(r.s.Replay(g), g.Close(), add(r.s), algo.MatMulInt8(r.s, whole, x, y, 1, 0)))
			holds(r, "two products", c.Data, slices.Repeat([]float32{1 + 2*depth}, n*n))
			if !slices.Equal(l.items, []int{winner, winner, winner}) {
				t.Errorf("with a winner of %d items, the launches had %v", winner, l.items)
			}
		}
	}
}

func TestTuningLeavesTheResultAlone(t *testing.T) {
	eachProduct(t, func(r *rig) {
		if testdev.Simulated(r.info) && !long {
			r.Skip("it runs each size of tile many times; set GANTRY_TEST_LONG")
		}
		checkProduct(r, sizes{70, 40, 33, 2, false, false}, toFloat16, toFloat16, axpby, func(c, a, b algo.Matrix[kernel.Float16]) error {
			return errors.Join(algo.TuneMatMul(r.Context(), r.s, c, a, b), algo.MatMul(r.s, c, a, b, 2, 3))
		})
	})
}

func TestOnlyTuningTimesAProduct(t *testing.T) {
	algo.UseRoomyTiles(t)
	r, l := refereed(t, "off")
	c, a := filled[float32](r, 8, 8, 0), filled[float32](r, 8, 8, 1)
	if r.ok(algo.MatMul(r.s, c, a, a, 1, 0)); len(l.items) != 1 {
		t.Errorf("a product made %d launches", len(l.items))
	}
	// Each differs from the tuned one in something that the winner depends on.
	r.ok(algo.TuneMatMul(r.Context(), r.s, c, a, a))
	bytes, deep := filled[int8](r, 8, 8, 1), filled[float32](r, 8, 16, 1)
	for i, tune := range []func(*gantry.Stream) error{
		func(s *gantry.Stream) error { return algo.TuneMatMul(r.Context(), s, c, a.T(), a) },
		func(s *gantry.Stream) error { return algo.TuneMatMul(r.Context(), s, c, a, a.T()) },
		func(s *gantry.Stream) error { return algo.TuneMatMul(r.Context(), s, c, bytes, bytes) },
		func(s *gantry.Stream) error {
			return algo.TuneMatMul(r.Context(), s, c, deep, filled[float32](r, 16, 8, 1))
		},
	} {
		if _, err := r.s.Record(tune); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("inside Record, tuning %d gives %v", i, err)
		}
	}
	sides := []int{64, 128}
	if allocs := testing.AllocsPerRun(10, func() { algo.TunedSide(r.s.Device(), sides) }); allocs != 0 {
		t.Errorf("looking for a winner allocates %v times", allocs)
	}
}
