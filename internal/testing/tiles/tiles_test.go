package tiles

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/archive"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/target"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/internal/work"
	"github.com/gantry-go/gantry/kernel"
)

var long = os.Getenv("GANTRY_TEST_LONG") != ""

type rig struct {
	*testing.T
	*rand.Rand
	s *gantry.Stream
}

func newRig(t *testing.T, dev *gantry.Device) rig {
	s, err := dev.NewStream()
	expect.OK(t, err)
	return rig{t, rand.New(rand.NewPCG(1, 2)), s}
}

// each runs f on every device, as Go functions, and on a simulator that has tensor cores. A driver
// that builds slowly for the CPU gets only the essential tests.
func each(t *testing.T, essential bool, f func(rig)) {
	on := func(t *testing.T, dev *gantry.Device) {
		if info := dev.Info(); info.Kind == gantry.CPU && info.Driver != "host" && !testdev.Simulated(info) && !essential && !long {
			t.Skip("it builds kernels slowly; set GANTRY_TEST_LONG")
		} else if testdev.Simulated(info) && info.Arch == "" && !essential && !long {
			t.Skip("the host has the same arithmetic; set GANTRY_TEST_LONG")
		}
		f(newRig(t, dev))
	}
	testdev.Each(t, on)
	if work.RaceEnabled || os.Getenv("GANTRY_TEST_FORMAT") != "" {
		return
	}
	t.Run("sm_80", func(t *testing.T) { on(t, testdev.Simulator(t, "sm_80")) })
	t.Run("go", func(t *testing.T) {
		dev, err := testdev.Runtime(t, gantry.WithEnv(testenv.Settings("GANTRY_HOST_CODE=go"))).Device("host")
		expect.OK(t, err)
		on(t, dev)
	})
}

// A matrix has small integers, whose sums are exact in any order, also between its rows.
type matrix[T any] struct {
	MatrixArg[T]
	values []float64
}

func newMatrix[T any](r rig, rows, cols, stride, skip int, from func(float32) T) matrix[T] {
	values := make([]float64, max(0, (rows-1)*stride+cols))
	data := make([]T, skip, skip+len(values)+1)
	for i := range values {
		values[i] = float64(r.IntN(15) - 7)
		data = append(data, from(float32(values[i])))
	}
	buffer, err := gantry.Upload(r.Context(), r.s, data)
	expect.OK(r, err)
	return matrix[T]{MatrixArg[T]{Data: buffer.Slice(skip, len(data)), Rows: rows, Cols: cols, Stride: stride}, values}
}

func (m matrix[T]) at(row, col int, transposed bool) float64 {
	if transposed {
		row, col = col, row
	}
	if row >= m.Rows || col >= m.Cols {
		return 0
	}
	return m.values[row*m.Stride+col]
}

func holds[S kernel.SumElement](r rig, m matrix[S]) {
	r.Helper()
	got := make([]S, m.Data.Len())
	expect.OK(r, m.Data.Read(r.Context(), r.s, got))
	for i, want := range m.values {
		if float64(got[i]) != want {
			r.Fatalf("of %dx%d, element (%d, %d) is %v, want %v", m.Rows, m.Cols, i/m.Stride, i%m.Stride, got[i], want)
		}
	}
}

func number[T kernel.SumElement | int8 | kernel.TFloat32](x float32) T { return T(x) }

func testProduct[T kernel.Element, S kernel.SumElement, F form](r rig, from func(float32) T) {
	var f F
	testLauncher(r, f, from, 4, launchProduct[T, S, F], everySize...)
}

// A size has strides that are multiples of round, from the element skip on. Those decide which copies a GPU makes.
type size struct{ m, n, k, round, skip int }

var everySize = []size{{32, 16, 64, 16, 0}, {67, 21, 139, 16, 0}, {5, 35, 33, 1, 0}, {9, 7, 40, 16, 1}, {3, 3, 0, 16, 0}}

// testLauncher is for a kernel whose groups are 16 items by height.
func testLauncher[T kernel.Element, S kernel.SumElement](r rig, f form, from func(float32) T, height int,
	launch func(*gantry.Stream, gantry.Grid, MatrixArg[S], MatrixArg[T], MatrixArg[T], int) error, sizes ...size,
) {
	tileRows, tileCols, _ := f.sides()
	ta, tb := f.transposed()
	for _, size := range sizes {
		factor := func(rows, cols int, transposed bool) matrix[T] {
			if transposed {
				rows, cols = cols, rows
			}
			return newMatrix(r, rows, cols, (cols+size.round-1)/size.round*size.round, size.skip, from)
		}
		a, b, c := factor(size.m, size.k, ta), factor(size.k, size.n, tb), newMatrix(r, size.m, size.n, size.n+4-size.n%2, 0, number[S])
		grid := gantry.Over((size.n+tileCols-1)/tileCols*16, (size.m+tileRows-1)/tileRows*height)
		expect.OK(r, launch(r.s, grid, c.MatrixArg, a.MatrixArg, b.MatrixArg, size.k))
		for i := range size.m * size.n {
			for k := range size.k {
				c.values[i/size.n*c.Stride+i%size.n] += a.at(i/size.n, k, ta) * b.at(k, i%size.n, tb)
			}
		}
		holds(r, c)
	}
}

func TestProductsAreThoseOfALoop(t *testing.T) {
	for name, f := range map[string]func(rig){
		"float16":             func(r rig) { testProduct[kernel.Float16, float32, plain](r, kernel.ToFloat16) },
		"float16 tall":        func(r rig) { testProduct[kernel.Float16, float32, tall](r, kernel.ToFloat16) },
		"bfloat16 transposed": func(r rig) { testProduct[kernel.BFloat16, float32, transposed](r, kernel.ToBFloat16) },
		"int8":                func(r rig) { testProduct[int8, int32, plain](r, number[int8]) },
		"int8 transposed":     func(r rig) { testProduct[int8, int32, transposed](r, number[int8]) },
		"int8 tall":           func(r rig) { testProduct[int8, int32, tall](r, number[int8]) },
		"float32":             func(r rig) { testProduct[float32, float32, plain](r, number[float32]) },
		"TFloat32":            func(r rig) { testProduct[kernel.TFloat32, float32, plain](r, number[kernel.TFloat32]) },
		"float64 tall": func(r rig) {
			if !r.s.Device().Info().Features.Has(devimage.Float64) {
				r.Skip("the device has no float64")
			}
			testProduct[float64, float64, tall](r, number[float64])
		},
	} {
		t.Run(name, func(t *testing.T) { each(t, false, f) })
	}
}

func TestWarpgroupsMultiplyAsALoopDoes(t *testing.T) {
	if work.RaceEnabled {
		t.Skip("the simulator is too slow")
	}
	on := func(t *testing.T, dev *gantry.Device) {
		r := newRig(t, dev)
		testLauncher(r, wide{}, kernel.ToFloat16, 16, launchInTwoWarpgroups[kernel.Float16, wide], size{125, 127, 35, 8, 0})
		testLauncher(r, wide{}, kernel.ToBFloat16, 8, launchInOneWarpgroup[kernel.BFloat16, wide], size{128, 128, 17, 1, 0})
		testLauncher(r, deep{}, kernel.ToFloat16, 8, launchInOneWarpgroup[kernel.Float16, deep], size{64, 32, 300, 8, 0})
		testLauncher(r, tall{}, kernel.ToFloat16, 8, launchInOneWarpgroup[kernel.Float16, tall], size{64, 16, 40, 8, 0})
	}
	t.Run("sm_90a", func(t *testing.T) { on(t, testdev.Simulator(t, "sm_90a")) })
	t.Run("cuda", func(t *testing.T) { on(t, testdev.Open(t, testenv.CUDA)) })
}

func TestPipelinesMultiplyAsALoopDoes(t *testing.T) {
	if work.RaceEnabled {
		t.Skip("the simulator is too slow")
	}
	// The first has whole tiles, and trips enough to come round the stages. The others have fewer than there are stages.
	sizes := func(f form) []size {
		m, n, k := f.sides()
		return []size{{m, n, 5*k + 3, 16, 0}, {m - 3, 5, k + 1, 1, 1}, {3, 3, 0, 16, 0}}
	}
	halves := func(r rig) {
		testLauncher(r, broad{}, kernel.ToFloat16, 8, launchPipelined[kernel.Float16, float32, broad], sizes(broad{})...)
		testLauncher(r, crossed{}, kernel.ToBFloat16, 8, launchPipelined[kernel.BFloat16, float32, crossed], sizes(crossed{})...)
	}
	all := func(r rig) {
		halves(r)
		testLauncher(r, tall{}, number[float32], 8, launchPipelined[float32, float32, tall], sizes(tall{})...)
		testLauncher(r, crossed{}, number[int8], 8, launchPipelined[int8, int32, crossed], sizes(crossed{})...)
		testLauncher(r, crossed{}, number[kernel.TFloat32], 8, launchPipelined[kernel.TFloat32, float32, crossed], sizes(crossed{})...)
	}
	on := func(name string, open func(*testing.T) *gantry.Device, f func(rig)) {
		t.Run(name, func(t *testing.T) { f(newRig(t, open(t))) })
	}
	on("sm_80", func(t *testing.T) *gantry.Device { return testdev.Simulator(t, "sm_80") }, all)
	on("sm_90a", func(t *testing.T) *gantry.Device { return testdev.Simulator(t, "sm_90a") }, halves)
	for _, settings := range []string{"GANTRY_WGMMA=0", "GANTRY_WGMMA=1"} {
		on("cuda "+settings, func(t *testing.T) *gantry.Device {
			return testdev.Open(t, testenv.CUDA, gantry.WithEnv(testenv.Settings(settings)))
		}, all)
	}
}

func TestLoadingAheadKeepsALoopsMeaning(t *testing.T) {
	each(t, false, func(r rig) {
		run := func(echo bool, starts ...int) (matrix[float32], error) {
			x, out := newMatrix(r, 40, 16, 16, 0, number[float32]), newMatrix(r, 32, 16, 16, 0, number[float32])
			list, err := gantry.Upload(r.Context(), r.s, starts)
			expect.OK(r, err)
			launch := launchGathered[[0]byte]
			if echo {
				launch = launchGathered[[1]byte]
			}
			expect.OK(r, launch(r.s, gantry.Over(32), out.MatrixArg, x.MatrixArg, list))
			if err := r.s.Sync(r.Context()); err != nil {
				return out, err
			}
			clear(out.values)
			for sums := range slices.Chunk(out.values, 256) {
				for _, start := range starts[:slices.Index(starts, -1)] {
					for i := range 256 * 16 {
						sums[i/16] += x.at(start+i/256, i%16, false) * x.at(start+i%16, i/16%16, false)
					}
					for i := 256; echo && i < 512; i++ {
						x.values[i] = -x.values[i]
					}
				}
			}
			return out, nil
		}
		for _, echo := range []bool{false, true} {
			out, err := run(echo, 3, 30, 9, 40, 0, 21, 8, -1, 99)
			expect.OK(r, err)
			holds(r, out)
		}
		for reason, starts := range map[string][]int{"tile out of range": {1, 2, 3, 4, 5, 41}, "index out of range": {1, 2}} {
			out, err := run(false, starts...)
			if fault, ok := errors.AsType[*gantry.FaultError](err); !ok || !strings.Contains(fault.Error(), reason) {
				r.Errorf("%v gives %v, want %s", starts, err, reason)
			}
			holds(r, out)
		}
	})
}

func TestAnyNumberOfStagesGivesTheHostsResult(t *testing.T) {
	if work.RaceEnabled {
		t.Skip("the simulator is too slow")
	}
	const trips = 5
	run := func(dev *gantry.Device, launch func(s *gantry.Stream, out, x MatrixArg[kernel.Float16]) error) []kernel.Float16 {
		r, got := newRig(t, dev), make([]kernel.Float16, 64*16)
		x, out := newMatrix(r, 66, 64, 64, 0, kernel.ToFloat16), newMatrix(r, 64, 16, 16, 0, kernel.ToFloat16)
		expect.OK(t, launch(r.s, out.MatrixArg, x.MatrixArg))
		expect.OK(t, out.Data.Read(t.Context(), r.s, got))
		return got
	}
	host, err := testdev.Runtime(t).Device("host")
	expect.OK(t, err)
	want := run(host, func(s *gantry.Stream, out, x MatrixArg[kernel.Float16]) error {
		return launchChained(s, gantry.Over(128), out, x, trips)
	})
	for _, c := range []struct {
		arch, wait string
		stages     int
	}{
		{"sm_80", "cp.async.wait_group 2", 4}, {"sm_90a", "cp.async.wait_group 0", 2}, {"sm_90a", "cp.async.wait_group 1", 3},
		{"sm_90a", "wgmma.wait_group.sync.aligned 1", 4},
	} {
		device := ptxFor(c.arch)
		if c.stages < 4 {
			device.Room = 7<<10 + c.stages*(9<<10) // the first pipeline then has no room for more
		}
		img := image(t, device, "chained")
		got := run(testdev.Simulator(t, c.arch), func(s *gantry.Stream, out, x MatrixArg[kernel.Float16]) error {
			return s.Launch(gantry.NewProgram(img).Kernel("chained"), gantry.Over(128), out.Data, out.Rows, out.Cols, out.Stride, x.Data, x.Rows, x.Cols, x.Stride, trips)
		})
		if text := string(img.Data); !slices.Equal(got, want) || !strings.Contains(text, c.wait) || strings.Count(text, "_ahead;\n\t.reg") != 2 {
			t.Errorf("%s with %d stages differs from the host, or lacks %s or a pipeline", c.arch, c.stages, c.wait)
		}
	}
}

// TestTheSimulatorMissesNoFenceOrWait takes each out of right code in turn.
func TestTheSimulatorMissesNoFenceOrWait(t *testing.T) {
	if work.RaceEnabled {
		t.Skip("the simulator is too slow")
	}
	r := newRig(t, testdev.Simulator(t, "sm_90a"))
	m, n, k := crossed{}.sides()
	a, b := newMatrix(r, 6*k, m, m, 0, kernel.ToBFloat16), newMatrix(r, n, 6*k, 6*k, 0, kernel.ToBFloat16)
	var right []float32
	for _, c := range [][2]string{
		{}, {"fence.proxy.async.shared::cta;", ""}, {"wgmma.fence.sync.aligned;", ""}, {"wgmma.commit_group.sync.aligned;", ""},
		{"wait_group.sync.aligned 1", "wait_group.sync.aligned 2"}, {"wait_group.sync.aligned 0", "wait_group.sync.aligned 1"},
		{"cp.async.wait_group 1", "cp.async.wait_group 2"}, {"bar.sync 0;", ""},
	} {
		img := image(t, ptxFor("sm_90a"), "pipelined", "BFloat16")
		img.Data = []byte(strings.ReplaceAll(string(img.Data), c[0], c[1]))
		out, got := newMatrix(r, m, n, n, 0, number[float32]), make([]float32, m*n)
		expect.OK(t, out.Data.Fill(r.s, 0))
		expect.OK(t, r.s.Launch(gantry.NewProgram(img).Kernel(img.Kernels[0].Name), gantry.Over(16, 8),
			out.Data, m, n, n, a.Data, a.Rows, a.Cols, a.Stride, b.Data, b.Rows, b.Cols, b.Stride, 6*k))
		switch err := errors.Join(r.s.Sync(r.Context()), out.Data.Read(r.Context(), r.s, got)); {
		case right == nil:
			expect.OK(t, err)
			right = got
		case err == nil && slices.Equal(got, right):
			t.Errorf("%q may become %q", c[0], c[1])
		}
	}
}

func TestOperationsOnSumsAreThoseOfALoop(t *testing.T) { each(t, true, testRows[kernel.BFloat16]) }

func testRows[T anyHalf](r rig) {
	x, out := newMatrix(r, 33, 21, 24, 0, toHalf[T]), newMatrix(r, 31, 16, 19, 0, number[float32])
	expect.OK(r, launchRows(r.s, gantry.Over(64), out.MatrixArg, x.MatrixArg, 3, 8))
	a := func(row, col int) float64 { return x.at(3+row, 8+col, false) }
	for i := range out.Rows {
		var s [32]float64
		for j := range s {
			for k := range 16 {
				s[j] += a(i, k) * a(j, k)
			}
			s[j] += float64(i - 2*j)
		}
		row, most := out.values[i*out.Stride:][:out.Cols], slices.Max(s[:])
		clear(row[1:])
		for j, v := range s {
			v = max(v-most, -100)
			row[0] += v
			for k := range row[1:] {
				row[1+k] += 2 * v * a(j, k)
			}
		}
	}
	holds(r, out)
}

func TestALoadHasEndedAfterABarrier(t *testing.T) {
	each(t, false, func(r rig) {
		x := newMatrix(r, 16, 16, 16, 0, number[float32])
		expect.OK(r, launchOverwrite(r.s, gantry.Over(32), x.MatrixArg))
		square := make([]float64, 256)
		for i := range 256 * 16 {
			square[i/16] += x.at(i/256, i%16, false) * x.at(i%16, i/16%16, false)
		}
		x.values = square
		holds(r, x)
	})
}

func TestATileOutOfRangeIsAFault(t *testing.T) {
	each(t, true, func(r rig) {
		x, out := newMatrix(r, 8, 8, 8, 0, kernel.ToBFloat16), newMatrix(r, 32, 17, 17, 0, number[float32])
		for _, bad := range []struct {
			rows, cols, stride, row, col int
			reason                       string
		}{
			{8, 8, 8, 9, 0, "tile out of range"}, {8, 8, 8, 0, 9, "tile out of range"}, {8, 8, 8, -1, 0, "tile out of range"}, {8, 8, 8, 0, -1, "tile out of range"},
			{9, 8, 8, 0, 0, "does not fit"}, {8, 8, 9, 0, 0, "does not fit"}, {8, 8, 7, 0, 0, "does not fit"}, {1, 65, 65, 0, 0, "does not fit"},
			{-1, 8, 8, 0, 0, "does not fit"}, {8, -1, 8, 0, 0, "does not fit"}, {9, 8, math.MaxInt/4 + 1, 0, 0, "does not fit"},
		} {
			x.Rows, x.Cols, x.Stride = bad.rows, bad.cols, bad.stride
			expect.OK(r, launchRows(r.s, gantry.Over(64), out.MatrixArg, x.MatrixArg, bad.row, bad.col))
			fault, ok := errors.AsType[*gantry.FaultError](r.s.Sync(r.Context()))
			if !ok || !strings.Contains(fault.Error(), bad.reason) || !strings.Contains(fault.Error(), "kernels_test.go") {
				r.Errorf("%v gives %v", bad, fault)
			}
		}
		holds(r, out)
	})
}

func TestTilesWorkInSPIRVAndOnVulkan(t *testing.T) {
	if testing.Short() || work.RaceEnabled {
		t.Skip("builds slowly")
	}
	tests := []string{"TestOperationsOnSumsAreThoseOfALoop"}
	if long {
		tests = append(tests, "TestProductsAreThoseOfALoop", "TestATileOutOfRangeIsAFault")
		t.Run("SPIR-V", func(t *testing.T) { testdev.AgainInSPIRV(t, tests...) })
	}
	t.Run("Vulkan", func(t *testing.T) { testdev.AgainOnVulkan(t, tests...) })
}

func ptxFor(arch string) *target.Target {
	return compiler.TargetFor(devimage.FormatPTX, devimage.Target{Arch: arch})
}

// image returns the PTX of the first kernel whose name has all the words.
func image(t *testing.T, device *target.Target, words ...string) devimage.Image {
	data, err := os.ReadFile("gantry_gen_test.txt")
	if err != nil {
		t.Skip(err)
	}
	file, err := stored.Open(string(data))
	expect.OK(t, err)
	records, err := archive.Read(string(data))
	expect.OK(t, err)
	for _, record := range records {
		if name := record.Name; record.Kind == archive.Kernel && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(name, w) }) {
			k, _, err := file.Kernel(name)
			expect.OK(t, err)
			lowered, err := compiler.Lower(k.Kernel, device, func(string, ir.Form, *ir.Kernel) error { return nil })
			expect.OK(t, err)
			return device.Emit([]*ir.Kernel{lowered})
		}
	}
	t.Fatalf("no kernel has the words %q", words)
	return devimage.Image{}
}

func TestPtxasKeepsEachArchitecturesSumsInRegisters(t *testing.T) {
	if work.RaceEnabled {
		t.Skip("has nothing to race")
	}
	type check struct{ arch, kernel, want string }
	checks := []check{
		{"sm_70", "pipelined .Float16", "mma.sync.aligned.m8n8k4.row.row.f32.f16"},
		{"sm_72", "rows .Float16", "mma.sync.aligned.m8n8k4.row.col.f32.f16"},
		{"sm_75", "overwrite", "fma.rn.f32"},
		{"sm_75", "pipelined .Float16", "mma.sync.aligned.m16n8k8.row.col.f32.f16"},
		{"sm_75", "product int8 transposed", "mma.sync.aligned.m8n8k16"},
		{"sm_80", "product .Float16 tall", "cp.async.wait_group 2"},
		{"sm_86", "product int8 transposed", "mma.sync.aligned.m16n8k32"},
		{"sm_89", "gathered [0]", "cp.async.wait_group 2"},
		{"sm_80", "pipelined TFloat32", "m16n8k8.row.col.f32.tf32"},
		{"sm_90a", "pipelined .Float16", "wgmma.wait_group.sync.aligned 1"},
		{"sm_90", "rows BFloat16", "mma.sync.aligned.m16n8k16.row.col.f32.bf16"},
		{"sm_90a", "inOneWarpgroup deep", "wgmma.mma_async.sync.aligned.m64n32k16.f32.f16.f16"},
	}
	if !testenv.Sampled() {
		for _, arch := range strings.Fields("sm_50 sm_52 sm_53 sm_60 sm_61 sm_62") {
			checks = append(checks, check{arch, "overwrite", "fma.rn.f32"})
		}
		for _, arch := range strings.Fields("sm_87 sm_100 sm_103 sm_110 sm_120 sm_121") {
			checks = append(checks, check{arch, "rows .Float16", "mma.sync.aligned.m16n8k16.row.col.f32.f16"})
		}
	}
	for _, c := range checks {
		t.Run(c.arch+" "+c.kernel, func(t *testing.T) {
			t.Parallel()
			ptxas, file := testenv.Program(t, testenv.CUDATools, "ptxas"), filepath.Join(t.TempDir(), "k.ptx")
			if len(c.arch) == len("sm_75") && c.arch < "sm_75" { // where CUDA 13 starts
				ptxas = testenv.File(t, testenv.CUDATools, testenv.Tools("cuda12", "bin", "ptxas"))
			}
			text := string(image(t, ptxFor(c.arch), strings.Fields(c.kernel)...).Data)
			expect.OK(t, os.WriteFile(file, []byte(text), 0o666))
			report := testenv.Run(t, ptxas, "-arch="+c.arch, "-Werror", "-v", "-o", file+".cubin", file)
			if !strings.Contains(text, c.want) || strings.Contains(text, ".local") || strings.Contains(report, "serialized") {
				t.Errorf("the code lacks %s, uses local memory, or has its products serialised:\n%s", c.want, report)
			}
		})
	}
}
