package levelzero

import (
	"cmp"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/relay"
	"github.com/gantry-go/gantry/internal/errs"
)

func (d *device) copy(h driver.Stream, dst, src driver.View) error {
	to, from := d.buffers.Get(dst.Buffer), d.buffers.Get(src.Buffer)
	if to == nil || from == nil {
		return native.Stale("buffer")
	}
	s, err := d.enter(h)
	if err != nil {
		return err
	}
	defer s.mu.Unlock()
	if d.shares(to.dev) && d.shares(from.dev) {
		return s.copy(to.at(dst.Offset), from.at(src.Offset), src.Size)
	}
	source, target := &shore{stream: s}, &shore{stream: s}
	release := func() error { return errs.Join(source.release(), target.release()) }
	if err := cmp.Or(source.prepare(from.dev, src.Size), target.prepare(to.dev, src.Size)); err != nil {
		return errs.Join(err, release())
	}
	read := func(offset, n int) error { return source.list.copy(source.bounce.at(0), from.at(src.Offset+offset), n) }
	write := func(offset, n int) error { return target.list.copy(to.at(dst.Offset+offset), target.bounce.at(0), n) }
	return s.relay.Copy(s, target.side(write), source.side(read), src.Size, release)
}

// copy queues a copy within the stream's context. The caller has claimed it.
func (s *stream) copy(dst, src uintptr, size int) error {
	return s.submit(&s.dev.ze.CommandListAppendMemoryCopy, uintptr(s.native), dst, src, uintptr(size), 0, 0, 0)
}

// A shore is one side of a copy between contexts. A list reaches only the host
// memory of its own context, so each side has some.
type shore struct {
	stream *stream // the one that copies
	list   *stream // that one too, or one made for the copy
	bounce *buffer
}

func (sh *shore) prepare(d *device, size int) (err error) {
	if sh.stream.dev.shares(d) {
		sh.list = sh.stream
	} else if sh.list, err = d.newList(); err != nil {
		return err
	}
	sh.bounce, err = d.allocHost(min(size, relay.Piece))
	return err
}

func (sh *shore) side(move func(offset, n int) error) relay.Side {
	return relay.Side{Queue: sh.list, Bounce: sh.bounce.host, Move: move}
}

func (sh *shore) release() (err error) {
	if sh.list != nil && sh.list != sh.stream {
		err = sh.list.destroy()
	}
	if sh.bounce != nil {
		err = errs.Join(err, sh.bounce.free())
	}
	return err
}
