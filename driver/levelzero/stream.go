package levelzero

import (
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/relay"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A stream is an immediate command list, which takes one thread at a time.
type stream struct {
	dev    *device
	native zeList
	owned  bool
	// unordered is set for an import: no call tells whether a list is in order,
	// so a barrier goes before each command.
	unordered bool
	relay     relay.Relay

	mu       sync.Mutex // guards the list and the fields below; taken before a kernel's
	borrower uintptr    // the thread that has the list in a Lend, or 0
	returned sync.Cond  // a Lend has ended, or its deferred marks are queued
	deferred []*event   // marks that other threads made during the Lend
	batch    native.Batch
	values   []byte // what the batch's arguments point to
}

func (d *device) wrapList(list zeList) *stream {
	s := &stream{dev: d, native: list}
	s.returned.L = &s.mu
	return s
}

// newList spreads streams over the device's queues, so that they can overlap.
func (d *device) newList() (*stream, error) {
	desc := queueDesc{
		base: base{stype: typeQueueDesc}, flags: queueInOrder, mode: queueAsynchronous,
		ordinal: uint32(d.gpu.ordinal), index: (d.lists.Add(1) - 1) % d.gpu.groups[d.gpu.ordinal].numQueues,
	}
	var list zeList
	err := d.ze.CommandListCreateImmediate.Call(uintptr(d.context), uintptr(d.gpu.native), uintptr(unsafe.Pointer(&desc)), uintptr(unsafe.Pointer(&list)))
	if err != nil {
		return nil, err
	}
	s := d.wrapList(list)
	s.owned = true
	// A driver from before in-order lists ignores the flag, and reports an API
	// version that later ones report too. This query is newer than the flag.
	if _, err := d.isImmediate(list); err != nil {
		return nil, errs.Join(err, s.destroy())
	}
	return s, nil
}

func (d *device) isImmediate(list zeList) (bool, error) {
	var is uint8
	err := get(&d.ze.CommandListIsImmediate, list, &is)
	if s := statusOf(err); s == errUnsupported || s == errUninitialized {
		err = errs.Errorf("%w; the GPU's driver is older than Level Zero 1.9, so update it or use opencl", err)
	}
	return is != 0, err
}

func (d *device) newStream() (driver.Stream, error) {
	s, err := d.newList()
	if err != nil {
		return 0, err
	}
	return d.streams.Add(s), nil
}

func (d *device) destroyStream(h driver.Stream) error {
	s := d.streams.Remove(h)
	if s == nil {
		return native.Stale("stream")
	}
	return s.destroy()
}

func (s *stream) destroy() error {
	s.relay.Wait()
	if !s.owned {
		return nil
	}
	// The last event may be signalled a moment before the list has let go of it.
	return errs.Join(s.Finish(), s.dev.ze.CommandListDestroy.Call(uintptr(s.native)))
}

// enter returns the stream of h, locked, once no other thread has it on loan.
func (d *device) enter(h driver.Stream) (*stream, error) {
	s := d.streams.Get(h)
	if s == nil {
		return nil, native.Stale("stream")
	}
	s.mu.Lock()
	for !s.claim() {
		s.returned.Wait()
	}
	return s, nil
}

// claim reports whether the calling thread may use the list, and if so queues
// the marks that had to wait. The caller holds s.mu.
func (s *stream) claim() bool {
	if s.borrower != 0 && s.borrower != dl.Thread() {
		return false
	}
	for _, e := range s.deferred {
		if err := s.signal(e); err != nil {
			// Its waiters must wake, but not before the work has ended.
			s.relay.Note(errs.Join(err, s.Finish()))
			s.relay.Open(e.open)
		}
	}
	if s.deferred != nil {
		s.deferred = nil
		s.returned.Broadcast()
	}
	return true
}

// submit runs the batch with one more call, which appends a command to the list.
// The caller has claimed the stream.
func (s *stream) submit(command *function, args ...uintptr) error {
	if s.unordered {
		s.batch.Add(&s.dev.ze.CommandListAppendBarrier, uintptr(s.native), 0, 0, 0)
	}
	return s.batch.Call(command, args...)
}

// reserve returns n bytes that C may read until the batch has run.
func (s *stream) reserve(n int) []byte {
	if len(s.values) < n {
		s.values = make([]byte, max(2*n, 64))
	}
	return s.values[:n]
}

// ended asks the list whether its work has ended. The caller has claimed the stream.
func (s *stream) ended() (bool, error) {
	return s.batch.Poll(int32(notReady), &s.dev.ze.CommandListHostSynchronize, uintptr(s.native), 0)
}

// idle is ended for any thread. A list that is on loan is busy.
func (s *stream) idle() (bool, error) {
	defer slim.Hold(&s.mu)()
	if !s.claim() {
		return false, nil
	}
	return s.ended()
}

func (d *device) idle(h driver.Stream) (bool, error) {
	s := d.streams.Get(h)
	if s == nil {
		return false, native.Stale("stream")
	}
	return d.output.Deliver(s.relay.Verdict(s.idle()))
}

func (d *device) drain(h driver.Stream) error {
	s := d.streams.Get(h)
	if s == nil {
		return native.Stale("stream")
	}
	defer d.output.Flush()
	if err := relay.Await(s.idle); err != nil {
		return err
	}
	return s.relay.Failure()
}
