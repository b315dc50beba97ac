package vulkan_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/driver/vulkan"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
)

const uncached, cached = vulkan.OnDevice | vulkan.Visible, vulkan.OnDevice | vulkan.Visible | vulkan.Cached

// A meter is the driver on lavapipe, posing as another device. It counts the bytes that its
// Write and Read get, which are those that are staged, and small writes.
type meter struct {
	vulkan.Spy
	unified       bool
	types         []uint32
	written, read atomic.Int64
	onIdle        func() // runs before each WhileIdle
}

func (m *meter) Start(env driver.Env) (*driver.Instance, error) {
	in, err := m.Spy.Start(env)
	if err != nil {
		return nil, err
	}
	m.Pretend(m.unified, m.types...)
	in.Devices[0].Kind = driver.GPU // which has a pool
	open := in.Open
	in.Open = func(index int) (*driver.Device, error) {
		d, err := open(index)
		if err != nil {
			return nil, err
		}
		next := *d
		d.Write = func(s driver.Stream, dst driver.View, src []byte) error {
			m.written.Add(int64(dst.Size))
			return next.Write(s, dst, src)
		}
		d.Read = func(s driver.Stream, dst []byte, src driver.View) error {
			m.read.Add(int64(src.Size))
			return next.Read(s, dst, src)
		}
		if m.onIdle != nil {
			d.WhileIdle = func(s driver.Stream, f func()) bool { m.onIdle(); return next.WhileIdle(s, f) }
		}
		return d, nil
	}
	return in, nil
}

func (m *meter) stream(t *testing.T, layers ...driver.Layer) *gantry.Stream {
	t.Helper()
	if !testdev.Lavapipe(open(t).Info()) {
		t.Skip("only lavapipe can pose as any device")
	}
	return stream(t, expect.Value(testdev.Runtime(t, gantry.WithDrivers(m), gantry.WithLayers(layers...)).Device("vulkan:0"))(t))
}

func (m *meter) staged(t *testing.T, written, read int) {
	t.Helper()
	if w, r := m.written.Swap(0), m.read.Swap(0); w != int64(written) || r != int64(read) {
		t.Errorf("%d bytes were staged to write and %d to read, want %d and %d", w, r, written, read)
	}
}

func integrated() *meter { return &meter{unified: true, types: []uint32{cached}} }

func noise(seed byte, n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b)
	return b
}

func holdsBytes(t *testing.T, s *gantry.Stream, b *gantry.Buffer[byte], want []byte) {
	t.Helper()
	got := make([]byte, b.Len())
	if must(t, b.Read(t.Context(), s, got)); !bytes.Equal(got, want) {
		t.Errorf("the %d bytes are wrong", len(got))
	}
}

// A watcher is a layer that sees every call.
type watcher struct{}

func (watcher) Name() string { return "watcher" }

func (watcher) Start(driver.Env) (*driver.Overlay, error) {
	return &driver.Overlay{Device: func(_ driver.DeviceInfo, next *driver.Device) *driver.Device {
		return driver.Intercept(next, func(*driver.Call) (func(error), error) { return nil, nil })
	}}, nil
}

func TestTransfersAreStagedOnlyWhereTheyMustBe(t *testing.T) {
	for name, c := range map[string]struct {
		*meter
		layers        []driver.Layer
		writes, reads int // 1 if they are staged
	}{
		"cached":             {meter: integrated()},
		"nothing is cached":  {meter: &meter{unified: true, types: []uint32{uncached}}},
		"staging is cached":  {meter: &meter{unified: true, types: []uint32{uncached, vulkan.Visible | vulkan.Cached}}, reads: 1},
		"discrete":           {meter: &meter{types: []uint32{cached}}, writes: 1, reads: 1},
		"under a full layer": {meter: integrated(), layers: []driver.Layer{watcher{}}, writes: 1, reads: 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.stream(t, c.layers...)
			for _, n := range []int{5000, 5000, 17<<20 + 1} { // the pool lends the first again
				want := noise(1, n+8)
				b := upload(t, s, want)
				holdsBytes(t, s, b, want)
				copy(want[3:], noise(2, n))
				must(t, errors.Join(b.Slice(3, n+3).Write(t.Context(), s, want[3:n+3]), b.Slice(0, 2).Fill(s, 7)))
				want[1] = 7
				holdsBytes(t, s, b.Slice(1, n+8), want[1:])
				c.staged(t, c.writes*(2*n+8), c.reads*(2*n+15))
				must(t, b.Close())
			}
		})
	}
}

func TestASmallWriteToAnIdleStreamSubmitsNothing(t *testing.T) {
	s := integrated().stream(t)
	b := upload(t, s, []byte{1, 2, 3})
	must(t, b.Slice(1, 2).Write(t.Context(), s, []byte{9}))
	holds(t, s, b, []byte{1, 9, 3})
	e := expect.Value(s.Mark())(t)
	must(t, s.Lend(func(n gantry.Native) error {
		_, submits, err := n.Handle(e)
		if submits != 1 {
			t.Errorf("the event is submit %d, want the first", submits)
		}
		return err
	}, e))
}

func TestAWriteFollowsWorkThatHasNotEnded(t *testing.T) {
	const n = 5000
	m := integrated()
	s := m.stream(t)
	other := stream(t, s.Device())
	old, fresh := noise(1, n), noise(2, n)
	b, saved := upload(t, s, old), upload(t, s, fresh)
	release := guest{t, m.Funcs(), stream(t, s.Device())}.hold(s)
	late, src := expect.Value(gantry.Alloc[byte](s, n))(t), slices.Clone(fresh)
	// The other stream is idle, but the zeroing is still to come.
	err := errors.Join(gantry.Copy(s, saved, b), b.Write(t.Context(), s, src), late.Write(t.Context(), other, src))
	clear(src)
	release()
	must(t, err)
	holdsBytes(t, s, saved, old)
	holdsBytes(t, s, b, fresh)
	holdsBytes(t, other, late, fresh)
	m.staged(t, 2*n, 0)
}

func TestATransferInPlaceStopsForItsContextAndForOtherWork(t *testing.T) {
	const piece, rest = 16 << 20, 5000
	m := integrated()
	var second func()
	var pieces int
	m.onIdle = func() {
		if pieces++; pieces == 2 && second != nil {
			second()
		}
	}
	s, want := m.stream(t), noise(1, 2*piece+rest)
	b := expect.Value(gantry.Alloc[byte](s, len(want), gantry.Uninitialized()))(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	second = cancel
	expect.Is(t, b.Write(ctx, s, make([]byte, len(want))), context.Canceled)
	m.staged(t, 0, 0)

	// The rest follows the fill, whether or not that has ended by then.
	pieces, second = 0, func() { must(t, b.Slice(piece, len(want)).Fill(s, 7)) }
	must(t, b.Write(t.Context(), s, want))
	holdsBytes(t, s, b, want)
}

func TestTransfersOnASharedStreamStayWhole(t *testing.T) {
	const n = 256 << 10
	s := integrated().stream(t)
	b := upload(t, s, make([]byte, n))
	var wg sync.WaitGroup
	for g := range byte(3) {
		wg.Go(func() {
			mine, got := bytes.Repeat([]byte{g}, n), make([]byte, n)
			for range 40 {
				err := errors.Join(b.Write(t.Context(), s, mine), b.Fill(s, g+3), b.Read(t.Context(), s, got))
				if err != nil || bytes.Count(got, got[:1]) != n {
					t.Errorf("the bytes are mixed, or the error is %v", err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestOnlyAUnifiedDeviceTakesBuffersThatTheHostCanReach(t *testing.T) {
	const hidden, incoherent = vulkan.OnDevice, cached &^ vk.MemoryPropertyHostCoherentBit
	for _, c := range []struct {
		unified bool
		types   []uint32
		want    uint32
		mapped  bool
	}{
		{true, []uint32{hidden, uncached, cached}, cached, true},
		{true, []uint32{hidden, incoherent, uncached}, uncached, true},
		{true, []uint32{hidden, incoherent, vulkan.Visible | vulkan.Cached}, hidden, false},
		{false, []uint32{cached, uncached, hidden}, hidden, false},
		{false, []uint32{uncached}, uncached, false},
	} {
		if got, mapped := vulkan.BufferMemory(c.unified, c.types...); got != c.want || mapped != c.mapped {
			t.Errorf("%+v: got the type %d, mapped: %v", c, got, mapped)
		}
	}
}
