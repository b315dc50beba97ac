package dl

import (
	"sync"

	"github.com/ebitengine/purego"

	"github.com/gantry-go/gantry/internal/handle"
)

// A Callback lets C call a Go function, from any thread, as Func()(Data()).
// Its C type is void (*)(void *data).
type Callback uint64

// A process has 2,000 callback slots, which are never freed. All callbacks share
// one, and the data word tells them apart.
var (
	callbacks  handle.Table[Callback, *func()]
	trampoline = sync.OnceValue(func() Func {
		return Func(purego.NewCallback(func(data uintptr) uintptr {
			if f := callbacks.Get(Callback(data)); f != nil {
				(*f)()
			}
			return 0
		}))
	})
)

// NewCallback returns a callback that runs f until it is closed.
func NewCallback(f func()) Callback { return callbacks.Add(&f) }

// Func returns the function for C to call.
func (Callback) Func() Func { return trampoline() }

// Data returns the argument for C to pass.
func (c Callback) Data() uintptr { return uintptr(c) }

// Close makes later calls do nothing. It does not wait for those under way.
func (c Callback) Close() { callbacks.Remove(c) }
