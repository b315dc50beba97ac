package language

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/kernel"
)

const (
	across, down = 9, 5
	members      = across * down // a multiple of no usual width
)

type collected struct {
	first                                       int // of its sub-group
	sum, before, least, most, peers             int64
	groupSum, groupBefore, total, all, greatest int64
	sent                                        pair
	half                                        float32
}

func member(i int) int64 { return int64(i*i%23 - 9) }

//gantry:kernel group=across,members/across
func collect(t kernel.Thread, out []collected) {
	i := t.Local().Y*across + t.Local().X
	v, c := member(i), &out[i]
	c.first, c.sum, c.before = i-t.Lane(), kernel.ScanAdd(t, v), int64(kernel.ExclusiveScanAdd(t, int32(v)))
	c.least, c.most, c.peers = kernel.ScanMin(t, v), kernel.ScanMax(t, v), int64(kernel.Match(t, v&3))
	c.groupSum, c.greatest = kernel.GroupScanAdd(t, v), int64(kernel.GroupScanMax(t, float32(v)))
	c.groupBefore, c.total = kernel.GroupExclusiveScanAdd(t, v)
	// A reduction is the same for the group, so it may decide about barriers.
	for range kernel.GroupReduceMax(t, uint32(i%3)) {
		c.all += kernel.GroupReduceMin(t, v+c.all)
	}
	c.half, c.sent = kernel.GroupReduceAdd(t, float32(v)/2), kernel.GroupBroadcast(t, pair{v, 7}, 13)
}

func TestScansAndReductionsOverSubGroupsAndGroups(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		out := upload(t, d, make([]collected, members))
		must(t, launchCollect(d.Stream, gantry.Over(across, down), out))
		all, values := download(t, d, out), make([]int64, members)
		for i := range values {
			values[i] = member(i)
		}
		sum := func(x []int64) (total int64) {
			for _, v := range x {
				total += v
			}
			return total
		}
		for i, got := range all {
			want := collected{
				first: got.first, sum: sum(values[got.first : i+1]), before: sum(values[got.first:i]), least: slices.Min(values[got.first : i+1]),
				groupSum: sum(values[:i+1]), groupBefore: sum(values[:i]), total: sum(values), all: 3 * slices.Min(values), greatest: slices.Max(values[:i+1]),
				sent: pair{values[13], 7}, half: float32(sum(values)) / 2, most: slices.Max(values[got.first : i+1]),
			}
			for j := got.first; j < members && all[j].first == got.first; j++ {
				want.peers |= bit(values[j]&3 == values[i]&3) << (j - got.first)
			}
			if got != want {
				t.Fatalf("item %d has\n%+v, want\n%+v", i, got, want)
			}
		}
		if d.SubGroupSize == 32 && all[31].first != 0 {
			t.Error("the device's warps are not used")
		}
	})
}

// mirrored asks for its own shared memory, which is new and zero at each call.
func mirrored(t kernel.Thread, v int32) int32 {
	row := kernel.Shared[[8]int32](t)
	row[t.Local().X] += v
	t.Barrier()
	return row[7-t.Local().X]
}

//gantry:kernel group=8
func sharing(t kernel.Thread, rounds, n int, x []int32) {
	v := x[t.Global().X]
	for range rounds {
		v = mirrored(t, v+1)
	}
	// Each of these conditions is the same throughout a group.
	if i := t.Global().X; i/8 < len(x) && i-t.Local().X >= 0 && i&^7 != -8 && i>>4 < n {
		long, short := kernel.SharedSlice[int32](t, n), kernel.SharedSliceUnzeroed[uint8](t, len(x)+1)
		long[n-1-t.Local().X] += v
		short[len(x)-t.Local().X] = 100
		t.Barrier()
		x[i] = long[n-8+t.Local().X] + long[0] + int32(short[len(x)]) + int32(len(long)-n)
	}
}

func TestSharedMemoryComesFromHelpersAndIsSizedAtLaunch(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		longest := min(d.LocalMemory, 256<<10)/4 - 64
		for _, c := range []struct{ rounds, n int }{{1, 9}, {41, 1000}, {3, 1001}, {1, longest}} {
			if testdev.Is(d.DeviceInfo, testenv.Rusticl) && c.n == longest {
				continue // past its limit on loops
			}
			start := []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
			x := upload(t, d, start)
			must(t, launchSharing(d.Stream, gantry.Over(16), c.rounds, c.n, x))
			for i, got := range download(t, d, x) {
				if want := start[i] + int32(c.rounds) + 100; got != want {
					t.Fatalf("%+v: item %d has %d, want %d", c, i, got, want)
				}
			}
		}
		x := upload(t, d, make([]int32, 8))
		err := errors.Join(launchSharing(d.Stream, gantry.Over(8), 0, 1<<40, x), d.Sync(t.Context()))
		if err == nil || !strings.Contains(err.Error(), "bytes of shared memory") {
			t.Errorf("too long a slice gave %v", err)
		}
	})
}

// The arrays of a strip stay in memory, and take its other fields there.
type strip struct {
	cols    int
	weights [40]int32
	pad     int8
	data    []int32
}

func (s strip) row(t kernel.Thread) []int32 {
	return kernel.SharedSlice[int32](t, s.cols+int(s.pad)+len(s.data))
}

//gantry:kernel group=4
func striped(t kernel.Thread, s strip) {
	i := t.Local().X
	s.weights[s.data[i]]++
	row := s.row(t)
	row[len(row)-1-i] = s.weights[s.data[i]]
	t.Barrier()
	s.data[i] = row[len(row)-4+i] + int32(len(row))
}

func TestAFieldSizesSharedMemoryBesideAnArrayThatDataIndexes(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		x := upload(t, d, []int32{0, 1, 2, 39})
		must(t, launchStriped(d.Stream, gantry.Over(4), stripArg{cols: 1999, weights: [40]int32{10, 20, 30, 39: 40}, pad: -3, data: x}))
		if got := download(t, d, x); !slices.Equal(got, []int32{2041, 2031, 2021, 2011}) {
			t.Errorf("got %v", got)
		}
	})
}

//gantry:kernel group=32
func largeTile(t kernel.Thread, x []int32) {
	tile := kernel.SharedUnzeroed[[16 << 10]int32](t)
	tile[t.Local().X<<9] = x[t.Local().X]
	t.Barrier()
	x[t.Local().X] = tile[(31-t.Local().X)<<9]
}

func TestSharedMemoryIsAsLargeAsTheDeviceAllows(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		x := upload(t, d, append(make([]int32, 31), 5))
		switch err := launchLargeTile(d.Stream, gantry.Over(32), x); {
		case d.LocalMemory < 65<<10:
			if d.LocalMemory < 64<<10 && (!errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "needs 65552 bytes of shared memory")) {
				t.Errorf("got %v", err)
			}
		case err != nil || download(t, d, x)[0] != 5:
			t.Errorf("got %v and %v", download(t, d, x), err)
		}
	})
}

type mailbox struct {
	ticket, ready, mixed, old int32
	weight                    float32
	letters                   [64]int32
}

// The group that comes last reads what all the others have published.
//
//gantry:kernel
func publish(t kernel.Thread, m []mailbox) {
	i, box := t.Global().X, &m[0]
	box.letters[i] = int32(i + 1)
	kernel.AtomicXor(&box.mixed, 1<<(i%3))
	kernel.AtomicStoreRelease(&box.ready, 1)
	for seen := kernel.AtomicLoad(&box.ticket); ; {
		old := kernel.AtomicCompareExchange(&box.ticket, seen, seen+1)
		if old == 63 && seen == 63 && kernel.AtomicLoadAcquire(&box.ready) == 1 {
			var sum int32
			for j := range box.letters {
				sum += kernel.AtomicLoad(&box.letters[j])
			}
			kernel.AtomicStore(&box.weight, kernel.AtomicLoad(&box.weight)+float32(sum))
		}
		if old == seen {
			kernel.AtomicAdd(&box.old, old)
			return
		}
		seen = old
	}
}

func TestAtomicLoadsStoresAndExchanges(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		m := upload(t, d, []mailbox{{weight: 0.5}})
		must(t, launchPublish(d.Stream, gantry.Over(64).InGroups(4), m))
		got := download(t, d, m)[0]
		if got.letters = [64]int32{}; got != (mailbox{ticket: 64, ready: 1, mixed: 6, old: 63 * 32, weight: 65*32 + 0.5}) {
			t.Errorf("got %+v", got)
		}
	})
}
