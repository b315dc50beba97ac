package vulkan

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/relay"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A submit costs as much as a dozen launches, so a stream gathers its commands.
// It also keeps back what its queue is not yet about to need, which gives the
// queue's other streams their turn.
const (
	batchSize = 64                     // commands in a full batch
	window    = 3 * batchSize          // a stream submits no more once its queue has so many of them
	gathering = 100 * time.Microsecond // after a submit, during which commands wait for company
)

// A stream is a sequence of runs, each of which ends by raising its line by one.
//
// A run is submitted only when all that it waits for has been. So no queue ever
// holds a wait for work that is behind it, and streams that share one cannot deadlock.
type stream struct {
	dev      *device
	queue    *queue
	line     *line
	imported bool // others submit to the queue too
	relay    relay.Relay

	mu           sync.Mutex // guards the fields below
	open         run        // what is being recorded; it has no batch if nothing is
	held, flying []run      // not yet submitted, and not yet seen to end
	load         int        // the commands of flying
	lastSubmit   time.Time
	fed          bool   // the feeder has the stream
	graph        *graph // while it captures
}

// A run is one submit.
type run struct {
	value uint64
	count int
	batch *batch // its own
	graph *graph // or else this
	contents

	after point        // of the same device, or zero
	gate  *atomic.Bool // or nil; true once the run may start
}

func (d *device) newStream() (driver.Stream, error) {
	s, err := d.streamOn(nil)
	if err != nil {
		return 0, err
	}
	return d.streams.Add(s), nil
}

// streamOn makes a stream on q or, if that is nil, on the queue that has fewest.
func (d *device) streamOn(q *queue) (*stream, error) {
	l, err := d.takeLine()
	if err != nil {
		return nil, err
	}
	s := &stream{dev: d, queue: q, line: l, imported: q != nil}
	defer slim.Hold(&d.mu)()
	if q == nil {
		s.queue = slices.MinFunc(d.queues[:d.ownQueues], func(a, b *queue) int { return a.streams - b.streams })
	}
	s.queue.streams++
	return s, nil
}

func (d *device) destroyStream(h driver.Stream) error {
	s := d.streams.Remove(h)
	if s == nil {
		return native.Stale("stream")
	}
	s.relay.Wait()
	s.destroy()
	return nil
}

func (s *stream) destroy() {
	_ = s.Finish() // whoever waited has had the error
	d := s.dev
	s.mu.Lock()
	for _, r := range slices.Concat(s.held, s.flying, []run{s.open}) { // only a lost device has any
		if r.batch != nil {
			r.batch.destroy()
		}
		if r.rest != nil {
			r.rest.destroy()
		}
	}
	if s.graph != nil {
		s.graph.destroy()
	}
	s.open, s.held, s.flying, s.graph = run{}, nil, nil, nil
	s.mu.Unlock()

	defer slim.Hold(&d.mu)()
	s.queue.streams--
	d.lines = append(d.lines, s.line)
}

func (d *device) drain(h driver.Stream) error {
	s := d.streams.Get(h)
	if s == nil {
		return native.Stale("stream")
	}
	return cmp.Or(s.Finish(), s.relay.Failure())
}

// whileIdle needs no barrier: each batch ends with one for the host, and a submit
// shows the device what the host has written.
func (d *device) whileIdle(h driver.Stream, f func()) bool {
	s := d.streams.Get(h)
	if s == nil || s.imported || s.relay.Failure() != nil {
		return false
	}
	defer slim.Hold(&s.mu)()
	if s.graph != nil || s.open.batch != nil || s.queue.borrower.Load() != 0 {
		return false
	}
	idle, _ := point{s.line, s.line.issued.Load()}.ended() // the device keeps its failure
	if idle {
		f()
	}
	return idle
}

// record has add record one command.
func (d *device) record(h driver.Stream, add func(*batch) error) error {
	s := d.streams.Get(h)
	if s == nil {
		return native.Stale("stream")
	}
	return s.record(add)
}

func (s *stream) record(add func(*batch) error) error {
	return s.change(func() error { return s.add(add) })
}

// change runs f under the lock, and then gives the queue what it should have.
func (s *stream) change(f func() error) error {
	if err := s.dev.failure(); err != nil {
		return err
	}
	s.mu.Lock()
	err := f()
	if next := s.advance(); err == nil {
		err = next
	}
	s.mu.Unlock()
	if err == nil && s.queue.isMine() {
		return s.flush() // the borrower's next submit must come after it
	}
	return err
}

// add records a command, which is only a barrier if f is nil. The caller holds mu.
func (s *stream) add(f func(*batch) error) error {
	err := s.addTo(&s.open.batch, f)
	if err == nil && f != nil {
		s.addToRest(f)
	}
	return err
}

func (s *stream) addTo(to **batch, f func(*batch) error) (err error) {
	b := *to
	if b == nil {
		usage := uint32(vk.CommandBufferUsageOneTimeSubmitBit)
		if s.graph != nil {
			usage = vk.CommandBufferUsageSimultaneousUseBit
		}
		if b, err = s.dev.begin(usage); err != nil {
			return err
		}
		*to = b
	} else if b.count > 0 {
		b.barrier(ownStages, ownStages, &b.between)
	}
	if f != nil {
		err = f(b)
		b.count++
	}
	b.makeCalls()
	return err
}

// seal ends the open batch, if there is one. The caller holds mu.
func (s *stream) seal() error {
	r := s.open
	if r.batch == nil {
		return nil
	}
	s.open, r.count = run{}, max(r.batch.count, 1)
	if err := r.batch.end(); err != nil {
		r.batch.destroy()
		r.fix()
		return s.dev.lose(err)
	}
	s.hold(r)
	return nil
}

func (s *stream) hold(r run) {
	r.value = s.line.issued.Add(1)
	s.held = append(s.held, r)
}

// wait makes the stream's later work wait as r says. The caller holds mu.
func (s *stream) wait(r run) error {
	err := s.seal()
	if err == nil {
		err = s.add(nil)
	}
	if err == nil {
		s.open.after, s.open.gate = r.after, r.gate
	}
	return err
}

func (s *stream) hasRoom() bool { return s.load < window || len(s.flying) < 2 || s.queue.isMine() }

// advance submits what it can, and leaves the rest to the feeder. The caller holds mu.
func (s *stream) advance() error {
	if s.graph != nil {
		return nil
	}
	if b := s.open.batch; b != nil && (b.count >= batchSize || len(s.held) == 0 && s.hasRoom() && s.isDue()) {
		if err := s.seal(); err != nil {
			return err
		}
	}
	for len(s.held) > 0 && s.held[0].isReady() {
		if s.retire(); !s.hasRoom() {
			break
		}
		r := s.held[0]
		if taken, err := s.queue.submit(s.dev, s.line, r); err != nil {
			return s.dev.lose(err)
		} else if !taken {
			break
		}
		r.fix()
		s.held[0] = run{}
		s.held, s.flying, s.load, s.lastSubmit = s.held[1:], append(s.flying, r), s.load+r.count, time.Now()
	}
	if !s.fed && s.isBehind() {
		s.fed = true
		s.dev.feed(s)
	}
	return nil
}

func (s *stream) isBehind() bool { return s.graph == nil && (len(s.held) > 0 || s.open.batch != nil) }

// isDue reports whether to submit a batch that is not full: the stream has been
// seen to stand idle, or its last submit was a while ago.
func (s *stream) isDue() bool {
	return s.line.reached.Load() == s.line.issued.Load() || time.Since(s.lastSubmit) > gathering
}

func (r *run) isReady() bool {
	return (r.gate == nil || r.gate.Load()) && (r.after.line == nil || r.after.line.submitted.Load() >= r.after.value)
}

// retire takes back the batches of runs that have ended. The caller holds mu.
func (s *stream) retire() {
	n := 0
	for ; n < len(s.flying); n++ {
		r := s.flying[n]
		if ended, _ := (point{s.line, r.value}).ended(); !ended { // the device keeps its failure
			break
		}
		if s.load -= r.count; r.batch != nil {
			r.batch.recycle()
		}
	}
	s.flying = slices.Delete(s.flying, 0, n)
}

// end seals the stream's work so far, and returns where it ends. The caller holds mu.
func (s *stream) end() (point, error) {
	var err error
	if s.imported || s.queue.isMine() { // it must cover what others have submitted
		err = s.add(nil)
	}
	if err == nil && s.graph == nil {
		err = s.seal()
	}
	return point{s.line, s.line.issued.Load()}, err
}

// flush returns once all the stream's work so far has been submitted.
func (s *stream) flush() error {
	s.mu.Lock()
	var err error
	if s.graph == nil {
		err = errs.Join(s.seal(), s.advance())
	}
	last := s.line.issued.Load()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return s.dev.awaitSubmit(point{s.line, last})
}

// Finish blocks until the stream's work has ended, or can never run.
func (s *stream) Finish() error {
	err := s.change(func() error { _, err := s.end(); return err })
	if err == nil {
		err = s.flush()
	}
	last := point{s.line, s.line.submitted.Load()}
	for ended := false; !ended; {
		var failed error
		if ended, failed = s.dev.await(time.Second, last); failed != nil {
			return failed
		}
	}
	defer slim.Hold(&s.mu)()
	s.retire()
	return cmp.Or(err, s.dev.failure())
}
