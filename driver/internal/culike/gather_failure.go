package culike

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// failures are why held launches of one stream did not run: the first of each job.
type failures struct {
	some atomic.Bool // list is not empty

	mu   sync.Mutex // guards list
	list []failure
}

type failure struct {
	job driver.Job
	err error
}

func (f *failures) index(j driver.Job) int {
	for i := range f.list {
		if f.list[i].job == j {
			return i
		}
	}
	return -1
}

func (f *failures) add(j driver.Job, err error) {
	defer slim.Hold(&f.mu)()
	if f.index(j) < 0 {
		f.list = append(f.list, failure{j, errs.Errorf("an earlier launch did not run: %w", err)})
		f.some.Store(true)
	}
}

func (f *failures) forget() {
	defer slim.Hold(&f.mu)()
	f.list = nil
	f.some.Store(false)
}

func (f *failures) take(j driver.Job) (err error) {
	if !f.some.Load() {
		return nil
	}
	defer slim.Hold(&f.mu)()
	if i := f.index(j); i >= 0 {
		err = f.list[i].err
		f.list = slices.Delete(f.list, i, i+1)
		f.some.Store(len(f.list) > 0)
	}
	return err
}

// lateFailure returns a job's failure, once.
func (d *Device) lateFailure(h driver.Stream, j driver.Job) error {
	switch s := d.streams.Get(h); {
	case s == nil:
		return native.Stale("stream")
	case s.gatherer != nil:
		return s.gatherer.failures.take(j)
	}
	return nil
}

// discard leaves the held launches to be sent, since Go kernels drop themselves.
func (d *Device) discard(h driver.Stream, j driver.Job) error {
	if g := d.gathererOf(h); g != nil && j == 0 {
		g.failures.forget()
	} else if g != nil {
		_ = g.failures.take(j) // to forget it
	}
	return nil
}
