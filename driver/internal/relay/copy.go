package relay

import (
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// Piece is the most that a copy between contexts holds in host memory on a side.
const Piece = 8 << 20

// A Side is one end of a copy between contexts.
type Side struct {
	// Queue is where the buffer lives: the stream's own, or one made for the copy.
	Queue Queue
	// Bounce is host memory that the queue can use. Both sides have as much, and
	// may have the same.
	Bounce []byte
	// Move queues a copy between the start of Bounce and the n bytes at an offset
	// in the buffer's view.
	Move func(offset, n int) error
}

// Copy has the stream's queue copy size bytes, piece by piece through the host.
// All is queued at once and in order, so no gate holds up what it waits for, even
// where two queues share an engine.
//
// It calls release once, whether it fails or not, when the sides are no longer
// used. The stream goes on only after that, since the other devices may be closed
// as soon as it does. The caller starts the stream.
func (r *Relay) Copy(stream Queue, dst, src Side, size int, release func() error) error {
	defer slim.Hold(&r.order)()
	err := r.copy(stream, dst, src, size, release)
	if err == nil {
		return nil
	}
	// The caller will take it that nothing is in flight, so make that true.
	err = errs.Join(err, src.Queue.Finish(), dst.Queue.Finish(), stream.Finish())
	r.Wait()
	return errs.Join(err, release())
}

func (r *Relay) copy(stream Queue, dst, src Side, size int, release func() error) error {
	at, shared := stream, &dst.Bounce[0] == &src.Bounce[0]
	for done := 0; done < size; done += len(src.Bounce) {
		n := min(size-done, len(src.Bounce))
		if at != src.Queue {
			if err := r.handOver(at, src.Queue, func() error { return nil }); err != nil {
				return err
			}
		}
		if err := src.Move(done, n); err != nil {
			return err
		}
		if src.Queue != dst.Queue || !shared {
			carry := func() error {
				if !shared {
					copy(dst.Bounce, src.Bounce[:n])
				}
				return nil
			}
			if err := r.handOver(src.Queue, dst.Queue, carry); err != nil {
				return err
			}
		}
		if err := dst.Move(done, n); err != nil {
			return err
		}
		at = dst.Queue
	}
	return r.handOver(at, stream, release)
}
