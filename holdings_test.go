package gantry_test

import (
	"fmt"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/fakedriver"
)

func TestAnIdleBufferGoesAtOnceWhileItsStreamIsInsideTheDriver(t *testing.T) {
	f := plain(t)
	idle, busy := f.upload(1), f.upload(1)
	must(t, f.step(f.s, idle, 1))
	must(t, f.step(f.s, busy, 1))
	f.sync()

	arrived, release := f.fake.Block("Launch")
	defer release()
	launched := spawn(func() error { return f.launch("stall", busy) })
	result(t, arrived)
	f.close(idle, busy)
	equal(t, "live buffers", f.fake.Live(fakedriver.Buffer), 1)
	is(t, f.step(f.s, busy, 1), gantry.ErrClosed, "argument 1")

	release()
	must(t, result(t, launched))
	f.stays(fakedriver.Buffer, 1)
	f.fake.Resume()
	f.becomes(fakedriver.Buffer, 0)
}

func TestABufferWaitsForItsOwnLastLaunchAndNoLaterOne(t *testing.T) {
	f := plain(t)
	x := f.upload(1)
	must(t, f.step(f.s, x, 1))
	f.sync()
	f.stall()
	f.close(x)
	equal(t, "live buffers", f.fake.Live(fakedriver.Buffer), 0)
}

func TestBuffersOutliveTheirWorkHoweverManyAStreamUses(t *testing.T) {
	const buffers, rounds = 100, 20
	f := plain(t)
	var all []*buffer
	for range buffers {
		all = append(all, f.upload(0))
	}
	f.stall()
	want := uint32(0)
	for round := range uint32(rounds) {
		want = 3*want + round
		for _, x := range all {
			must(t, f.step(f.s, x, round))
		}
	}
	for _, x := range all[1:] {
		f.close(x)
	}
	f.stays(fakedriver.Buffer, buffers)
	f.fake.Resume()
	f.holds(all[0], want)
	f.becomes(fakedriver.Buffer, 1)
}

func TestABufferOutlivesItsWorkHoweverManyStreamsUseIt(t *testing.T) {
	const streams = 100
	for _, stalled := range []int{0, streams - 1} {
		t.Run(fmt.Sprint(stalled), func(t *testing.T) {
			f := plain(t)
			x := f.upload(0)
			for i := range streams {
				other := f.fork()
				if i == stalled {
					other.stall(x)
					f.close(other.s)
				} else {
					must(t, other.launch("idle", x))
				}
			}
			f.close(x)
			f.stays(fakedriver.Buffer, 1)
			f.fake.Resume()
			f.becomes(fakedriver.Buffer, 0)
		})
	}
}

func TestEachLaunchIsItsOwnAmongManyKernelsAndArgumentTypes(t *testing.T) {
	f := plain(t)
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprint("k", i))
	}
	program, x := gantry.NewProgram(fakedriver.Image(names...)), f.upload(1, 2, 3)
	for i := range 400 {
		name, items := names[i/3%len(names)], 1+i/2%5
		args, want := []any{x, uint32(i % 200)}, "buffer 12, value [%d 0 0 0], "
		if i%7 < 3 {
			args, want = []any{[2]uint8{uint8(i % 200), 9}, x.Slice(1, 3), x}, "value [%d 9], buffer 8, buffer 12, "
		}
		must(t, f.s.Launch(program.Kernel(name), gantry.Over(items), args...))

		l, got := f.fake.Calls("Launch")[i].Launch, ""
		for _, arg := range l.Args {
			if arg.Kind == driver.ArgBuffer {
				got += fmt.Sprintf("buffer %d, ", arg.View.Size)
			} else {
				got += fmt.Sprintf("value %v, ", arg.Value)
			}
		}
		equal(t, "arguments", got, fmt.Sprintf(want, i%200))
		equal(t, "kernel", l.Info.Name, name)
		equal(t, "items", l.Size[0], items)
	}
}
