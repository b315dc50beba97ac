package host_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/driver/host"
	"github.com/gantry-go/gantry/internal/compiler/target/cpu/native"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// A bed is a stream on a host with one kind of code, and that host's log.
type bed struct {
	*gantry.Stream
	log *bytes.Buffer // to be read after a wait
}

func newBed(t *testing.T, code string) bed {
	b := bed{log: &bytes.Buffer{}}
	rt := must(gantry.Open(gantry.WithDrivers(host.New()), gantry.WithEnv(testenv.Settings("GANTRY_HOST_CODE="+code)),
		gantry.WithLogger(slog.New(slog.NewTextHandler(b.log, &slog.HandlerOptions{Level: slog.LevelDebug})))))
	t.Cleanup(func() { check(t, rt.Close()) })
	b.Stream = must(must(rt.Device("host")).NewStream())
	return b
}

// eachCode runs a test with each kind of code that the processor has, and requires that it compiles what it runs.
func eachCode(t *testing.T, f func(*testing.T, bed)) {
	if len(native.Machines()) == 0 {
		t.Skip(native.ErrNoMachine)
	}
	codes := []string{"scalar"}
	for _, m := range native.Machines() {
		codes = append(codes, m.Name)
	}
	for _, code := range codes {
		t.Run(code, func(t *testing.T) {
			b := newBed(t, code)
			f(t, b)
			if log := b.log.String(); !strings.Contains(log, "has compiled") || strings.Contains(log, "why=") {
				t.Errorf("not all the kernels were compiled:\n%s", log)
			}
		})
	}
}

func upload[T any](t *testing.T, b bed, x []T) *gantry.Buffer[T] {
	return must(gantry.Upload(t.Context(), b.Stream, x))
}

func download[T any](t *testing.T, b bed, buf *gantry.Buffer[T]) []T {
	t.Helper()
	x := make([]T, buf.Len())
	check(t, buf.Read(t.Context(), b.Stream, x))
	return x
}

func random[T uint8 | uint32 | uint64 | float32](n int) []T {
	r, x := rand.New(rand.NewPCG(1, 2)), make([]T, n)
	for i := range x {
		x[i] = T(r.Uint64())
	}
	return x
}

// agree runs a kernel over random elements, and compares them with the Go function's.
func agree[T uint8 | uint32 | uint64 | float32](t *testing.T, b bed, k *gantry.Kernel, items, elements int) {
	t.Helper()
	var results [2][]T
	for i, b := range []bed{b, newBed(t, "go")} {
		x := upload(t, b, random[T](elements+1)).Slice(1, elements+1)
		check(t, b.Launch(k, gantry.Over(items), x))
		results[i] = download(t, b, x)
	}
	for i, want := range results[1] {
		if got := results[0][i]; got != want {
			t.Fatalf("%s over %d: element %d is %#v, and in Go %#v", k.Name(), items, i, got, want)
		}
	}
}

func TestCompiledKernelsGiveGosBits(t *testing.T) {
	eachCode(t, func(t *testing.T, b bed) {
		for _, n := range []int{13, 8191} {
			for _, k := range []*gantry.Kernel{
				kernel_integers, kernel_conversions, kernel_halves, kernel_collatz, kernel_weigh, kernel_byConstants, kernel_ownMaths, kernel_switches,
				kernel_shortLoops, kernel_floatBranches, kernel_carries, kernel_chains,
			} {
				agree[uint64](t, b, k, n, n)
			}
			agree[uint8](t, b, kernel_narrowRows, n, 2*n)
			agree[uint8](t, b, kernel_narrowFields, n, 5*n-1)
			agree[uint32](t, b, kernel_blocks, n, 11*n)
			agree[float32](t, b, kernel_pairs, n, 7*n-4)
			agree[uint32](t, b, kernel_fields, n, 6*n-4)
		}
		agree[uint64](t, b, kernel_subGroups, 640, 640)
		agree[uint64](t, b, kernel_oddGroup, 50, 200)
	})
}

func TestCompiledKernelsFailInGosWords(t *testing.T) {
	eachCode(t, func(t *testing.T, b bed) {
		reference := newBed(t, "go")
		fault := func(b bed, args [4]int) string {
			check(t, launchOutOfBounds(b.Stream, gantry.Over(100), args[0], args[1], args[2], args[3], upload(t, b, make([]int, 10))))
			return fmt.Sprint(b.Sync(t.Context()))
		}
		for _, args := range [][4]int{
			{0, 1}, {0, -40}, {1, 11}, {1, -1}, {2, 11}, {2, -1}, {3, 1, 11}, {3, 5, 4}, {3, -1, 4}, {4, 1, 2, 11}, {4, 1, 2, -1}, {4, 1, 5, 4}, {4, 1, -1, 4},
			{4, 3, 2, 4}, {4, -1, 2, 4}, {5, 7}, {6, 7}, {6, 8, 8}, {7, 1, 0}, {7, 1, 1, -1}, {8},
			{9, 6}, {9, 0}, {10, 1, 7}, {10, 3, 2}, {11, 6}, {11, 1, 7},
		} {
			if got, want := fault(b, args), fault(reference, args); got != want || !strings.Contains(want, "kernels_test.go") {
				t.Errorf("%v: the fault is %q, and in Go %q", args, got, want)
			}
		}
	})
}

func TestLongDivergentWorkIsAlsoTriedWithoutVectors(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	eachCode(t, func(t *testing.T, b bed) {
		if b.Device().Info().Code == "scalar" {
			agree[uint64](t, b, kernel_lonely, 1000, 1000)
			return
		}
		scalarCodes := func(want int, why string) {
			t.Helper()
			if got := strings.Count(b.log.String(), "lanes=1\n"); got != want {
				t.Errorf("%s, %d kernels have scalar code, not %d:\n%s", why, got, want, b.log)
			}
		}
		agree[uint64](t, b, kernel_collatz, 100, 100)
		agree[uint64](t, b, kernel_halves, 1<<20, 1<<20)
		scalarCodes(0, "after a small launch and a regular one")
		agree[uint64](t, b, kernel_lonely, 200_001, 200_001)
		scalarCodes(1, "after a long launch")
		agree[uint64](t, b, kernel_collatz, 5, 5)
		scalarCodes(2, "after a launch whose vectors would leave a core idle")
	})
}

func TestSharedSlicesTakeEachLaunchsSizes(t *testing.T) {
	eachCode(t, func(t *testing.T, b bed) {
		for _, items := range []int{32, 4096, 96} {
			agree[uint64](t, b, kernel_sizedShared, items, items+5)
		}
		check(t, launchSizedShared(b.Stream, gantry.Over(32), must(gantry.Alloc[uint64](b.Stream, 1<<17+1))))
		expect.Names(t, b.Sync(t.Context()), "bytes of shared memory")
	})
}

func TestWorkersCombineTheirAtomics(t *testing.T) {
	eachCode(t, func(t *testing.T, b bed) {
		for _, n := range []int{100, 100_000} {
			x, wantCounts, wantMost, wantTotal := random[uint32](n), slices.Repeat([]uint32{7}, 16), make([]uint32, 16), []float32{1}
			counts, most, total := upload(t, b, wantCounts), upload(t, b, wantMost), upload(t, b, wantTotal)
			check(t, launchHistogram(b.Stream, gantry.Over(n), upload(t, b, x), counts, most, total))
			for _, v := range x {
				wantCounts[v%16]++
				wantMost[v%16], wantTotal[0] = max(wantMost[v%16], v), wantTotal[0]+float32(v%4)
			}
			if got, want := fmt.Sprint(download(t, b, counts), download(t, b, most), download(t, b, total)), fmt.Sprint(wantCounts, wantMost, wantTotal); got != want {
				t.Errorf("%d items give %s, want %s", n, got, want)
			}
		}
		count, seen := upload(t, b, []uint32{0}), upload(t, b, make([]uint32, 5000))
		check(t, launchCountAndSee(b.Stream, gantry.Over(seen.Len()), count, count, seen))
		if slices.Contains(download(t, b, seen), 0) {
			t.Error("an item has missed its own addition, through another parameter")
		}
	})
}

func TestItemsCanTakeALock(t *testing.T) {
	eachCode(t, func(t *testing.T, b bed) {
		x := upload(t, b, make([]uint32, 2))
		check(t, launchLocked(b.Stream, gantry.Over(3200), x))
		if got := download(t, b, x); got[1] != 3200 {
			t.Errorf("%d of 3200 items have had the lock", got[1])
		}
	})
}

func TestOffsetsMayPassFourGigabytes(t *testing.T) {
	if bits.UintSize < 64 || testing.Short() {
		t.Skip("needs 64 bits, and no -short")
	}
	eachCode(t, func(t *testing.T, b bed) {
		items, step := 9, 1<<29
		x, err := gantry.Alloc[uint8](b.Stream, (items-1)*step+1)
		if errors.Is(err, gantry.ErrOutOfMemory) {
			t.Skip(err)
		}
		check(t, errors.Join(err, launchFarApart(b.Stream, gantry.Over(items), step, x)))
		for i := range items {
			if got := download(t, b, x.Slice(i*step, i*step+1))[0]; int(got) != i+1 {
				t.Errorf("item %d has left %d", i, got)
			}
		}
	})
}

// With one thread, nothing else would run if the kernel did not give way.
func TestAnEndlessKernelStallsNeitherTheCollectorNorProfiles(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	eachCode(t, func(t *testing.T, b bed) {
		x := must(gantry.Alloc[uint32](b.Stream, 2, gantry.Pinned()))
		var flags []uint32
		check(t, x.Map(t.Context(), b.Stream, func(mapped []uint32) error { flags = mapped; return nil }))
		if pprof.StartCPUProfile(io.Discard) == nil {
			defer pprof.StopCPUProfile()
		}
		check(t, launchSpin(b.Stream, gantry.Over(1), x))
		for atomic.LoadUint32(&flags[0]) == 0 {
			runtime.Gosched()
		}
		runtime.GC()
		var goroutines strings.Builder
		check(t, pprof.Lookup("goroutine").WriteTo(&goroutines, 1))
		atomic.StoreUint32(&flags[1], 1)
		check(t, b.Sync(t.Context()))
		if !strings.Contains(goroutines.String(), `"kernel":"spin"`) {
			t.Errorf("no goroutine has the kernel's label:\n%s", &goroutines)
		}
	})
}

func TestCodeIsNeverWritableAndGoesAtClose(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	mapped := func(permissions string) int {
		return len(regexp.MustCompile(`(?m) `+permissions+` 0+ 00:00 0 *$`).FindAll(must(os.ReadFile("/proc/self/maps")), -1))
	}
	eachCode(t, func(t *testing.T, b bed) {
		before, writable := mapped("r-xp"), mapped("rwxp")
		agree[uint64](t, b, kernel_collatz, 10, 10)
		running := mapped("r-xp")
		if mapped("rwxp") != writable {
			t.Error("some code is writable")
		}
		check(t, b.Device().Close())
		if after := mapped("r-xp"); running <= before || after != before {
			t.Errorf("%d mappings of code, then %d, and %d after Close", before, running, after)
		}
	})
}

func TestTheGoFunctionRunsWhereCodeWouldDiffer(t *testing.T) {
	all := native.Machines()
	if len(all) == 0 {
		t.Skip(native.ErrNoMachine)
	}
	b := newBed(t, all[len(all)-1].Name)
	agree[uint64](t, b, kernel_standardMaths, 1000, 1000)

	check(t, launchPanicsWithValue(b.Stream, gantry.Over(9), upload(t, b, make([]uint64, 42))))
	expect.Names(t, b.Sync(t.Context()), "panic: 42")
	for _, why := range []string{"package math", "only Go can make"} {
		if !strings.Contains(b.log.String(), why) {
			t.Errorf("the log lacks %q:\n%s", why, b.log)
		}
	}
}

func TestTheSettingNamesItsChoices(t *testing.T) {
	if got := newBed(t, "go").Device().Info().Code; got != "go (GANTRY_HOST_CODE says so)" {
		t.Errorf("the code is %q", got)
	}
	rt := must(gantry.Open(gantry.WithDrivers(host.New()), gantry.WithEnv(testenv.Settings("GANTRY_HOST_CODE=mmx"))))
	defer rt.Close()
	_, err := rt.Device("host")
	expect.Names(t, err, "GANTRY_HOST_CODE", `"mmx"`, "can be go")
}

func TestToolsStaleCodeAndChangedTablesGetTheGoFunction(t *testing.T) {
	if len(native.Machines()) == 0 {
		t.Skip("needs a processor that has code")
	}
	testenv.OnlyInFull(t, "it builds four programs")
	goTool, dir := testenv.Program(t, testenv.Go, "go"), t.TempDir()
	root, source := must(filepath.Abs("../..")), string(must(os.ReadFile("testdata/answer/deep/deep.go")))
	write := func(name, text string) { check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	write("go.mod", strings.Replace(string(must(os.ReadFile("../../go.mod"))), "module github.com/gantry-go/gantry", "module answer", 1)+
		fmt.Sprintf("require github.com/gantry-go/gantry v0.0.0\nreplace github.com/gantry-go/gantry => %q\n", root))
	write("go.sum", string(must(os.ReadFile("../../go.sum"))))
	check(t, os.CopyFS(dir, os.DirFS("testdata/answer")))
	testenv.Run(t, goTool, "tool", "-C", dir, "gantry", "gen", "./deep")
	t.Setenv("GOCOVERDIR", t.TempDir())
	t.Setenv("GANTRY_HOST_CODE", "")
	prints := func(want, flag string) {
		program := filepath.Join(dir, "answer.exe")
		testenv.Run(t, goTool, "build", "-C", dir, flag, "-o", program)
		if got := testenv.Run(t, program); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("built with %s, the program prints %q", flag, got)
		}
	}
	prints(`^42 52 go \(built with -cover\)`, "-cover")
	prints(`^42 52 go \(built for a debugger\)`, "-gcflags=-N -l")
	prints(`^42 52 (avx|neon)`, "-ldflags=-s")
	write("deep/deep.go", strings.Replace(source, "= 40", "= 41", 1))
	prints(`^43 53 (avx|neon)`, "-ldflags=-s")
}
