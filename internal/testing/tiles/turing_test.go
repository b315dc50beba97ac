package tiles

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/algo"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/cuda"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/ptxsim"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/internal/work"
	"github.com/gantry-go/gantry/kernel"
)

// asTuring is a driver whose devices from sm_75 on state that architecture, and its shared memory. It keeps the code that they load.
type asTuring struct {
	driver.Driver
	mu   sync.Mutex
	code string
}

func (d *asTuring) Start(env driver.Env) (*driver.Instance, error) {
	in, err := d.Driver.Start(env)
	if err != nil {
		return nil, err
	}
	for i := range in.Devices {
		info := &in.Devices[i]
		if n, _ := strconv.Atoi(strings.TrimPrefix(info.Arch, "sm_")); n >= 75 {
			info.Kind, info.Arch, info.LocalMemory = driver.GPU, "sm_75", 64<<10
		}
	}
	open := in.Open
	in.Open = func(index int) (*driver.Device, error) {
		dev, err := open(index)
		if err != nil {
			return nil, err
		}
		load := dev.Load
		dev.Load = func(img *devimage.Image) (driver.Module, []string, error) {
			d.mu.Lock()
			d.code += string(img.Data)
			d.mu.Unlock()
			return load(img)
		}
		return dev, nil
	}
	return in, nil
}

// used fails unless the code since its last call is for sm_75, and has an instruction.
func (d *asTuring) used(r rig, instruction string) {
	r.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !strings.Contains(d.code, ".target sm_75\n") || !strings.Contains(d.code, instruction) {
		r.Errorf("no code for sm_75 with %s has run", instruction)
	}
	d.code = ""
}

func TestTuringsProductsAreThoseOfALoop(t *testing.T) {
	if work.RaceEnabled {
		t.Skip("the simulator is too slow")
	}
	t.Run("ptxsim", func(t *testing.T) {
		d := &asTuring{Driver: ptxsim.New("sm_75")}
		testTuring(newRig(t, testdev.Open(t, ptxsim.Name, gantry.WithDrivers(d))), d)
	})
	t.Run("cuda", func(t *testing.T) {
		d := &asTuring{Driver: cuda.New()}
		dev := testdev.Open(t, testenv.CUDA, gantry.WithDrivers(d))
		if arch := dev.Info().Arch; arch != "sm_75" {
			t.Skipf("%s is older than Turing", arch)
		}
		testTuring(newRig(t, dev), d)
	})
}

func testTuring(r rig, d *asTuring) {
	const halves, bytes, plainly = "mma.sync.aligned.m16n8k8.", "mma.sync.aligned.m8n8k16.", "fma.rn.f32"
	testProduct[kernel.Float16, float32, plain](r, kernel.ToFloat16)
	d.used(r, halves)
	testLauncher(r, wide{}, kernel.ToFloat16, 16, launchInTwoWarpgroups[kernel.Float16, wide], size{125, 120, 19, 8, 0})
	d.used(r, halves)
	testLauncher(r, tall{}, kernel.ToFloat16, 8, launchInOneWarpgroup[kernel.Float16, tall], size{61, 16, 40, 8, 0})
	d.used(r, halves)
	testProduct[int8, int32, plain](r, number[int8])
	d.used(r, bytes)
	testLauncher(r, crossed{}, number[int8], 8, launchPipelined[int8, int32, crossed], size{64, 29, 80, 16, 0}, size{61, 5, 33, 1, 1})
	d.used(r, bytes)
	testLauncher(r, crossed{}, kernel.ToBFloat16, 8, launchPipelined[kernel.BFloat16, float32, crossed], size{9, 7, 20, 16, 0})
	d.used(r, plainly)
	testLauncher(r, crossed{}, number[kernel.TFloat32], 8, launchPipelined[kernel.TFloat32, float32, crossed], size{9, 7, 20, 16, 0})
	d.used(r, plainly)

	host, err := testdev.Runtime(r).Device("host")
	expect.OK(r, err)
	onHost := newRig(r.T, host)
	for _, f := range []func(rig) *gantry.Buffer[kernel.Float16]{
		func(r rig) *gantry.Buffer[kernel.Float16] {
			x, out := newMatrix(r, 66, 64, 64, 0, kernel.ToFloat16), newMatrix(r, 64, 16, 16, 0, kernel.ToFloat16)
			expect.OK(r, launchChained(r.s, gantry.Over(128), out.MatrixArg, x.MatrixArg, 2))
			return out.Data
		},
		func(r rig) *gantry.Buffer[kernel.Float16] { // b's rows are copied, to align them
			matrix := func(rows, cols int) algo.Matrix[kernel.Float16] {
				return algo.Matrix[kernel.Float16]{Data: newMatrix(r, rows, cols, cols, 0, kernel.ToFloat16).Data, Rows: rows, Cols: cols}
			}
			c := matrix(61, 67)
			expect.OK(r, algo.MatMul(r.s, c, matrix(61, 136), matrix(136, 67), 2, 3))
			return c.Data
		},
	} {
		result := func(r rig) []kernel.Float16 {
			r.Rand = rand.New(rand.NewPCG(3, 4))
			out := f(r)
			all := make([]kernel.Float16, out.Len())
			expect.OK(r, out.Read(r.Context(), r.s, all))
			return all
		}
		if !slices.Equal(result(r), result(onHost)) {
			r.Error("the result differs from the host's")
		}
		d.used(r, halves)
	}
}
