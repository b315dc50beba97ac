package levelzero

import (
	"errors"

	"github.com/gantry-go/gantry/driver"
)

// bounceSize bounds the host memory that a copy between contexts takes in each.
const bounceSize = 8 << 20

func (d *device) copy(h driver.Stream, dst, src driver.View) error {
	to, from := d.buffers.Get(dst.Buffer), d.buffers.Get(src.Buffer)
	if to == nil || from == nil {
		return stale("buffer")
	}
	s, err := d.enter(h)
	if err != nil {
		return err
	}
	defer s.mu.Unlock()
	if d.shares(to.dev) && d.shares(from.dev) {
		return s.copy(to.at(dst.Offset), from.at(src.Offset), src.Size)
	}
	c := &crossing{stream: s, from: shore{start: from.at(src.Offset)}, to: shore{start: to.at(dst.Offset)}}
	if err = c.prepare(&c.from, from.dev, src.Size); err == nil {
		if err = c.prepare(&c.to, to.dev, src.Size); err == nil {
			err = c.run(src.Size)
		}
	}
	if err != nil {
		// The caller will take it that nothing is in flight, so make that true.
		s.relay.jobs.Wait()
		err = errors.Join(err, await(s.ended), c.release())
	}
	return err
}

// copy queues a copy within the stream's context. The caller has claimed it.
func (s *stream) copy(dst, src uintptr, size int) error {
	return s.submit(&s.dev.ze.CommandListAppendMemoryCopy, uintptr(s.native), dst, src, uintptr(size), 0, 0, 0)
}

// A crossing is a copy between contexts. Each piece goes to host memory of the
// one, from there to host memory of the other, and on to its place. All is
// queued at once and in order, so no gate holds up what it waits for, even where
// two lists share an engine.
type crossing struct {
	stream   *stream
	from, to shore
}

// A shore is one side of a crossing.
type shore struct {
	start  uintptr
	list   *stream // the crossing's stream, or one made for it
	bounce *buffer
}

func (c *crossing) prepare(side *shore, d *device, size int) (err error) {
	if c.stream.dev.shares(d) {
		side.list = c.stream
	} else if side.list, err = d.newList(); err != nil {
		return err
	}
	side.bounce, err = d.allocHost(min(size, bounceSize))
	return err
}

func (c *crossing) run(size int) error {
	relay, at := &c.stream.relay, c.stream
	for done := 0; done < size; done += bounceSize {
		n := min(size-done, bounceSize)
		if at != c.from.list {
			if err := relay.handOver(at, c.from.list, func() error { return nil }); err != nil {
				return err
			}
		}
		if err := c.from.list.copy(c.from.bounce.at(0), c.from.start+uintptr(done), n); err != nil {
			return err
		}
		carry := func() error {
			copy(c.to.bounce.host, c.from.bounce.host[:n])
			return nil
		}
		if err := relay.handOver(c.from.list, c.to.list, carry); err != nil {
			return err
		}
		if err := c.to.list.copy(c.to.start+uintptr(done), c.to.bounce.at(0), n); err != nil {
			return err
		}
		at = c.to.list
	}
	// The other devices may be closed as soon as the stream goes on.
	return relay.handOver(at, c.stream, c.release)
}

func (c *crossing) release() (err error) {
	for _, side := range []shore{c.from, c.to} {
		if side.list != nil && side.list != c.stream {
			err = errors.Join(err, side.list.destroy())
		}
		if side.bounce != nil {
			err = errors.Join(err, side.bounce.free())
		}
	}
	return err
}
