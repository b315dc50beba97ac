package native

import (
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/handle"
	"github.com/gantry-go/gantry/internal/slim"
)

// Stale is the error for a handle that the driver never gave, or has taken back.
//
//go:noinline
func Stale(kind string) error { return errs.Errorf("the %s is %w", kind, driver.ErrClosed) }

// Pick returns the device that Instance.Open asks for.
func Pick[P any](api string, devices []P, index int) (none P, err error) {
	if index < 0 || index >= len(devices) {
		return none, errs.Errorf("%w: %s has %d, so none is number %d", driver.ErrNoDevice, api, len(devices), index)
	}
	return devices[index], nil
}

// Kernels are those of one module that have been asked for. Each is made once,
// and lives as long as the module. The zero Kernels is empty. K is a pointer type.
type Kernels[K any] struct {
	mu     sync.Mutex // guards byName, and is held while a kernel is made
	byName map[string]driver.Kernel
}

// Find returns the kernel of that name. The first time, it adds what create
// returns to the instance's table.
func (ks *Kernels[K]) Find(table *handle.Table[driver.Kernel, K], name string, create func() (K, error)) (driver.Kernel, K, error) {
	defer slim.Hold(&ks.mu)()
	if h, ok := ks.byName[name]; ok {
		return h, table.Get(h), nil
	}
	k, err := create()
	if err != nil {
		return 0, k, err
	}
	if ks.byName == nil {
		ks.byName = map[string]driver.Kernel{}
	}
	ks.byName[name] = table.Add(k)
	return ks.byName[name], k, nil
}

// Remove takes all the kernels out of the table, for the caller to destroy.
func (ks *Kernels[K]) Remove(table *handle.Table[driver.Kernel, K]) (removed []K) {
	defer slim.Hold(&ks.mu)()
	for _, h := range ks.byName {
		removed = append(removed, table.Remove(h))
	}
	ks.byName = nil
	return removed
}
