package algo_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/algo"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// long runs each form on each device, and without -short each type too.
var long = os.Getenv("GANTRY_TEST_LONG") != ""

// patient is as long as a group can wait while the launch is still an ordinary one.
const patient = 1<<30 - 1

// A rig is one form of the algorithms on one device.
type rig struct {
	*testing.T
	*rand.Rand
	s       *gantry.Stream
	info    gantry.DeviceInfo
	lengths []int
	// everyType is false where each instance of a kernel takes long to build or to run.
	everyType bool
	lastType  bool // the widest, at least
	guarded   map[any]func()
}

func newRig(t *testing.T, dev *gantry.Device) *rig {
	r := &rig{T: t, Rand: rand.New(rand.NewPCG(1, 2)), info: dev.Info(), guarded: map[any]func(){}}
	var err error
	r.s, err = dev.NewStream()
	r.ok(err)
	t.Cleanup(func() { r.s.Close() })
	r.lengths = []int{0, 1, 2, 33, 255, 5120, 5889, 20_001}
	switch machineCode := r.info.Driver == "host" && !strings.HasPrefix(r.info.Code, "go"); {
	case r.info.Kind != gantry.CPU:
		r.everyType, r.lengths = long, append(r.lengths, 1_000_003)
	case machineCode, long && !testdev.Simulated(r.info):
		r.everyType = true
	case r.info.Driver != "host" && !testdev.Simulated(r.info):
		r.lengths = []int{0, 20_001} // PoCL builds a kernel again for each size of group
	default:
		r.lengths, r.everyType = []int{0, 33, 6001}, long
	}
	r.everyType = r.everyType && !testenv.Sampled()
	return r
}

// each runs f on every device in its own form, and in the others where that is cheap.
func each(t *testing.T, f func(*rig)) {
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) {
		info := dev.Info()
		simulated, host, chains := testdev.Simulated(info), info.Driver == "host", info.Features.Has(devimage.ForwardProgress)
		foreignCPU := info.Kind == gantry.CPU && !host && !simulated
		usual := onRusticl
		if testdev.Is(info, testenv.PoCL) {
			usual = usual[:1]
		}
		if foreignCPU && !long && (testing.Short() || !slices.Contains(usual, strings.Split(t.Name(), "/")[0])) {
			t.Skip("it builds kernels slowly; set GANTRY_TEST_LONG")
		}
		for _, form := range []struct {
			name     string
			wanted   bool
			tiled    bool
			patience int
		}{
			{"own", !simulated || long, false, 0},
			{"runs", host || long, false, 0},
			{"tiles", !foreignCPU && !simulated && !testenv.Sampled() || long, true, 0},
			{"chain", chains, true, patient},
		} {
			if !form.wanted {
				continue
			}
			t.Run(form.name, func(t *testing.T) {
				r := newRig(t, dev)
				if form.name != "own" {
					algo.UseForm(t, form.tiled, form.patience)
					r.everyType, r.lastType = r.everyType && long, r.everyType && form.name == "chain"
				} else if host && len(r.lengths) < 5 && !testenv.Sampled() {
					r.lengths = append(r.lengths, 20_001)
				}
				f(r)
			})
		}
	})
}

// onRusticl lists the tests that always run there, of which the first also runs on PoCL.
var onRusticl = []string{
	"TestRecordedCallsFollowTheirInput", "TestSumsAreThoseOfALoop", "TestScansAreThoseOfALoop", "TestFiltersKeepWhatALoopKeeps",
	"TestSortsAreThoseOfPackageSlices",
}

// types runs one of a generic test's instances, or all of them.
func (r *rig) types(usual func(*rig), others ...func(*rig)) {
	usual(r)
	switch {
	case r.everyType:
	case r.lastType:
		others = others[len(others)-1:]
	default:
		return
	}
	if !long {
		r.lengths = []int{33, 6001}
	}
	for _, f := range others {
		f(r)
	}
}

func lacks[T any](r *rig) bool {
	_, wide := any(new(T)).(*float64)
	return wide && !r.info.Features.Has(devimage.Float64)
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// faults checks that the queued work ends in a fault.
func (r *rig) faults(err error, reason string) {
	r.Helper()
	r.ok(err)
	err = r.s.Sync(r.Context())
	if _, ok := errors.AsType[*gantry.FaultError](err); !ok || !strings.Contains(err.Error(), reason) {
		r.Errorf("got %v, want a fault that says %q", err, reason)
	}
}

func bytesOf[T any](v []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), len(v)*int(unsafe.Sizeof(v[0])))
}

// junk returns elements that no algorithm would write.
func junk[T any](n int) []T {
	v := make([]T, n)
	copy(bytesOf(v), bytes.Repeat([]byte{0xa5}, len(bytesOf(v))))
	return v
}

// up returns a view of a copy of v, often unaligned, and with junk on both sides.
func up[T any](r *rig, v []T) *gantry.Buffer[T] {
	r.Helper()
	skip := []int{0, 0, 1, 3}[r.IntN(4)]
	whole, err := gantry.Upload(r.Context(), r.s, slices.Concat(junk[T](skip), v, junk[T](4)))
	r.ok(err)
	view := whole.Slice(skip, skip+len(v))
	r.guarded[view] = func() {
		r.Helper()
		all := read(r, whole)
		same(r, "the memory around a buffer", slices.Concat(all[:skip], all[skip+len(v):]), junk[T](skip+4))
	}
	return view
}

func blank[T any](r *rig, n int) *gantry.Buffer[T] { return up(r, junk[T](n)) }

func read[T any](r *rig, b *gantry.Buffer[T]) []T {
	r.Helper()
	v := make([]T, b.Len())
	r.ok(b.Read(r.Context(), r.s, v))
	return v
}

// holds checks the bits of a buffer from up, in which junk follows what is wanted.
func holds[T any](r *rig, what string, b *gantry.Buffer[T], want []T) {
	r.Helper()
	same(r, what, read(r, b), slices.Concat(want, junk[T](b.Len()-len(want))))
	r.guarded[b]()
}

func same[T any](r *rig, what string, got, want []T) {
	r.Helper()
	if bytes.Equal(bytesOf(got), bytesOf(want)) {
		return
	}
	for i := range want {
		if !bytes.Equal(bytesOf(got[i:i+1]), bytesOf(want[i:i+1])) {
			r.Fatalf("%s: of %d of type %T, element %d is %v, want %v", what, len(want), want[i], i, got[i], want[i])
		}
	}
}

// anyBits returns elements with random bits.
func anyBits[T any](r *rig, n int) []T {
	v := make([]T, n)
	for i, b := 0, bytesOf(v); i < len(b); i++ {
		b[i] = byte(r.Uint32())
	}
	return v
}

// numbers returns numbers of every sort, among which many are equal.
func numbers[T algo.Number](r *rig, n int) []T {
	v, special := anyBits[T](r, n), []T{0, 1, 2}
	for _, pattern := range [][2]byte{{0xff, 0xff}, {0xff, 0x7f}, {0, 0x80}} { // the ends of the range, -0 and NaNs
		one := make([]T, 1)
		b := bytesOf(one)
		copy(b, append(bytes.Repeat(pattern[:1], len(b)-1), pattern[1]))
		special = append(special, one[0])
	}
	if one := T(1); one/2 != 0 {
		special = append(special, T(math.Inf(1)), T(math.Inf(-1)), -one)
	}
	for i := range v {
		if r.IntN(3) == 0 {
			v[i] = special[r.IntN(len(special))]
		}
	}
	return v
}

// addends returns numbers whose sums are exact in any order.
func addends[T algo.Number](r *rig, n int) []T {
	v := anyBits[T](r, n)
	for i, one := 0, T(1); one/2 != 0 && i < n; i++ {
		v[i] = T(r.IntN(17) - 8)
	}
	return v
}

// A division is a way to cut an input, with the bounds of its parts.
type division struct {
	name    string
	opts    []algo.Option
	offsets []int
}

func (d division) each(f func(lo, hi int)) {
	for i, hi := range d.offsets[1:] {
		f(d.offsets[i], hi)
	}
}

func rowsOf(rows, width int) division {
	d := division{name: "rows", opts: []algo.Option{algo.Rows(rows)}}
	for i := range rows + 1 {
		d.offsets = append(d.offsets, i*width)
	}
	return d
}

// divisions calls f with inputs of each length: whole, in rows and perhaps in segments.
func (r *rig) divisions(segments bool, f func(n int, d division)) {
	for _, n := range r.lengths {
		f(n, division{name: "whole", offsets: []int{0, n}})
		if segments {
			offsets := make([]int, 1+r.IntN(12))
			for i := range offsets {
				if offsets[i] = r.IntN(n + 1); i%3 == 1 {
					offsets[i] = min(offsets[i-1]+r.IntN(3), n)
				}
			}
			slices.Sort(offsets)
			f(n, division{"segments", []algo.Option{algo.Segments(up(r, offsets))}, offsets})
		}
	}
	most := slices.Max(r.lengths)
	for _, shape := range [][2]int{{0, 0}, {5, 1}, {77, 7}, {3, 301}, {2, most | 1}} {
		f(shape[0]*shape[1], rowsOf(shape[0], shape[1]))
	}
}

func indices(n int) []int {
	v := make([]int, n)
	for i := range v {
		v[i] = i
	}
	return v
}

func pick[T any](v []T, at []int) (picked []T) {
	for _, i := range at {
		picked = append(picked, v[i])
	}
	return picked
}

func TestTheAlgorithmsWorkOnVulkan(t *testing.T) {
	if testing.Short() {
		t.Skip("builds slowly")
	}
	tests := []string{"TestScansAreThoseOfALoop"}
	if long {
		tests = append(slices.Clone(onRusticl), "TestMatMulIsThatOfALoop")
	}
	testdev.AgainOnVulkan(t, tests...)
}
