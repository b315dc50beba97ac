package quick

import (
	"errors"
	"slices"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/kernel"
)

//gantry:kernel
func lookUp(t kernel.Thread, table, in, out []uint8) {
	i := t.Global().Y*t.Size().X + t.Global().X
	out[i] += table[in[i]]
}

func onEachDevice(t *testing.T, f func(*testing.T, *gantry.Stream)) {
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) { f(t, expect.Value(dev.NewStream())(t)) })
}

func count[T uint8 | int32](n, below int) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = T(i * 7 % below)
	}
	return all
}

func upload[T any](t *testing.T, s *gantry.Stream, values []T) *gantry.Buffer[T] {
	return expect.Value(gantry.Upload(t.Context(), s, values))(t)
}

func download[T any](t *testing.T, s *gantry.Stream, b *gantry.Buffer[T]) []T {
	values := make([]T, b.Len())
	expect.OK(t, b.Read(t.Context(), s, values))
	return values
}

// Grids of over 512 groups are launched with fewer.
func TestEachItemRunsOnceWhateverTheGridAndTheAlignment(t *testing.T) {
	onEachDevice(t, func(t *testing.T, s *gantry.Stream) {
		table := count[uint8](200, 251)
		for _, c := range []struct{ width, height, group, start int }{
			{64, 1, 32, 0}, {67, 1, 32, 0}, {64, 1, 32, 1}, {48, 3, 16, 0}, {50, 3, 16, 0},
			{2112, 1, 4, 0}, {2112, 1, 4, 3}, {2111, 1, 3, 0}, {1040, 2, 2, 16},
		} {
			n := c.width * c.height
			want := count[uint8](c.start+n+20, 200)
			x := upload(t, s, want)
			view := x.Slice(c.start, c.start+n)
			expect.OK(t, launchLookUp(s, gantry.Over(c.width, c.height).InGroups(c.group, 1), upload(t, s, table), view, view))
			for i := c.start; i < c.start+n; i++ {
				want[i] += table[want[i]]
			}
			if got := download(t, s, x); !slices.Equal(got, want) {
				t.Errorf("%+v: the result differs from Go's", c)
			}
		}
	})
}

func TestAFaultEndsOneItemOfABundle(t *testing.T) {
	onEachDevice(t, func(t *testing.T, s *gantry.Stream) {
		const width, group, bad = 2112, 4, 2112 + 1029
		table, in := count[uint8](200, 251), count[uint8](2*width, 200)
		in[bad] = 200
		out := upload(t, s, make([]uint8, len(in)))
		expect.OK(t, launchLookUp(s, gantry.Over(width, 2).InGroups(group, 1), upload(t, s, table), upload(t, s, in), out))
		fault, ok := errors.AsType[*gantry.FaultError](s.Sync(t.Context()))
		if !ok || fault.Item != [3]int{bad - width, 1, 0} {
			t.Fatalf("the fault is %v", fault)
		}
		goesOn := s.Device().Info().Driver != "host" // which cuts the launch short
		for i, got := range download(t, s, out) {
			if i == bad && got != 0 || goesOn && i/group != bad/group && got != table[in[i]] {
				t.Fatalf("item %d has left %d", i, got)
			}
		}
	})
}

//gantry:kernel
func runningSum(t kernel.Thread, n int, in, out []int32) {
	for i := range n {
		out[i] += in[i] + int32(t.Global().X)
	}
}

func TestALoopSeesItsOwnStoresAndStopsAtItsFault(t *testing.T) {
	onEachDevice(t, func(t *testing.T, s *gantry.Stream) {
		const n = 37
		for _, c := range []struct{ in, out, room int }{{0, 40, n}, {0, 0, n}, {0, 1, n}, {4, 0, n}, {0, 4, n}, {1, 41, n}, {0, 40, 21}} {
			want := count[int32](80, 100)
			x := upload(t, s, want)
			expect.OK(t, launchRunningSum(s, gantry.Over(1), n, x.Slice(c.in, c.in+n), x.Slice(c.out, c.out+c.room)))
			for i := range c.room {
				want[c.out+i] += want[c.in+i]
			}
			if _, faulted := errors.AsType[*gantry.FaultError](s.Sync(t.Context())); faulted != (c.room < n) {
				t.Errorf("%+v: faulted is %t", c, faulted)
			}
			if got := download(t, s, x); !slices.Equal(got, want) {
				t.Errorf("%+v:\n got %v\nwant %v", c, got, want)
			}
		}
	})
}

func TestKernelsMeanTheSameOnVulkan(t *testing.T) { testdev.AllAgainOnVulkan(t) }
