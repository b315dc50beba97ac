package validate

import (
	"math/bits"
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A pool keeps the probes' staging memory until the device closes, because
// freeing any may wait for all streams.
type pool struct {
	next *driver.Device

	mu   sync.Mutex // guards the fields below
	all  []driver.Staging
	free [bits.UintSize][]slot // by the logarithm of the size
}

type slot struct {
	class  int
	memory []byte
}

func (p *pool) get(size int) (slot, error) {
	class := bits.Len(uint(max(size, guardSize) - 1))
	p.mu.Lock()
	if free := p.free[class]; len(free) > 0 {
		defer p.mu.Unlock()
		p.free[class] = free[:len(free)-1]
		return free[len(free)-1], nil
	}
	p.mu.Unlock()

	h, memory, err := p.next.AllocStaging(1 << class)
	if err != nil {
		return slot{}, err
	}
	defer slim.Hold(&p.mu)()
	p.all = append(p.all, h)
	return slot{class, memory}, nil
}

func (p *pool) put(slots []slot) {
	defer slim.Hold(&p.mu)()
	for _, s := range slots {
		p.free[s.class] = append(p.free[s.class], s)
	}
}

func (p *pool) close() error {
	var failures []error
	for _, h := range p.all {
		failures = append(failures, p.next.FreeStaging(h))
	}
	return errs.Join(failures...)
}
