package tiles

import (
	"fmt"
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

// asOlder is a driver whose devices from some architecture on state that one, and its shared memory. It keeps the code that they load.
type asOlder struct {
	driver.Driver
	number, kib int

	mu   sync.Mutex
	code string
}

func (d *asOlder) Start(env driver.Env) (*driver.Instance, error) {
	in, err := d.Driver.Start(env)
	if err != nil {
		return nil, err
	}
	for i := range in.Devices {
		info := &in.Devices[i]
		if n, _ := strconv.Atoi(strings.TrimPrefix(info.Arch, "sm_")); n >= d.number {
			info.Kind, info.Arch, info.LocalMemory = driver.GPU, fmt.Sprint("sm_", d.number), d.kib<<10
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

// used fails unless the code since its last call is for that architecture, and has an instruction.
func (d *asOlder) used(r rig, instruction string) {
	r.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !strings.Contains(d.code, fmt.Sprintf(".target sm_%d\n", d.number)) || !strings.Contains(d.code, instruction) {
		r.Errorf("no code for sm_%d with %s has run", d.number, instruction)
	}
	d.code = ""
}

// asEarly runs f on a simulator and on a GPU, with the code for an architecture whose groups share that many KiB.
func asEarly(t *testing.T, number, kib int, f func(rig, *asOlder)) {
	if work.RaceEnabled {
		t.Skip("the simulator is too slow")
	}
	arch := fmt.Sprint("sm_", number)
	t.Run("ptxsim", func(t *testing.T) {
		d := &asOlder{Driver: ptxsim.New(arch), number: number, kib: kib}
		f(newRig(t, testdev.Open(t, ptxsim.Name, gantry.WithDrivers(d))), d)
	})
	t.Run("cuda", func(t *testing.T) {
		d := &asOlder{Driver: cuda.New(), number: number, kib: kib}
		dev := testdev.Open(t, testenv.CUDA, gantry.WithDrivers(d))
		if own := dev.Info().Arch; own != arch {
			t.Skipf("%s is older than %s", own, arch)
		}
		f(newRig(t, dev), d)
	})
}

func TestVoltasProductsAreThoseOfALoop(t *testing.T) {
	asEarly(t, 70, 96, func(r rig, d *asOlder) {
		testHalves(r, d, "mma.sync.aligned.m8n8k4.")
		testLauncher(r, crossed{}, number[int8], 8, launchPipelined[int8, int32, crossed], size{9, 7, 40, 16, 0}) // in plain arithmetic
	})
}

func TestTuringsProductsAreThoseOfALoop(t *testing.T) { asEarly(t, 75, 64, testTuring) }

func testTuring(r rig, d *asOlder) {
	const bytes, plainly = "mma.sync.aligned.m8n8k16.", "fma.rn.f32"
	testHalves(r, d, "mma.sync.aligned.m16n8k8.")
	testProduct[int8, int32, plain](r, number[int8])
	d.used(r, bytes)
	testLauncher(r, crossed{}, number[int8], 8, launchPipelined[int8, int32, crossed], size{64, 29, 80, 16, 0}, size{61, 5, 33, 1, 1})
	d.used(r, bytes)
	testLauncher(r, crossed{}, kernel.ToBFloat16, 8, launchPipelined[kernel.BFloat16, float32, crossed], size{9, 7, 20, 16, 0})
	d.used(r, plainly)
	testLauncher(r, crossed{}, number[kernel.TFloat32], 8, launchPipelined[kernel.TFloat32, float32, crossed], size{9, 7, 20, 16, 0})
	d.used(r, plainly)
}

// testHalves has each factor lie both ways.
func testHalves(r rig, d *asOlder, halves string) {
	testProduct[kernel.Float16, float32, plain](r, kernel.ToFloat16)
	d.used(r, halves)
	testLauncher(r, wide{}, kernel.ToFloat16, 16, launchInTwoWarpgroups[kernel.Float16, wide], size{125, 120, 19, 8, 0})
	d.used(r, halves)
	testLauncher(r, tall{}, kernel.ToFloat16, 8, launchInOneWarpgroup[kernel.Float16, tall], size{61, 16, 40, 8, 0})
	d.used(r, halves)
	testLauncher(r, transposed{}, kernel.ToFloat16, 4, launchProduct[kernel.Float16, float32, transposed], size{32, 29, 40, 8, 0})
	d.used(r, halves)
	testRows[kernel.Float16](r)
	d.used(r, halves)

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
