// Package worklist runs functions in the background, in order.
package worklist

import (
	"sync"

	"github.com/gantry-go/gantry/internal/slim"
)

// A List runs functions that may block, in order, on one goroutine that exists
// only while there are any. The zero List is ready, and safe for any goroutine.
type List struct {
	mu      sync.Mutex // guards the fields below
	pending []func()
	idle    chan struct{} // closed when the goroutine ends; nil while there is none
}

// Add has f run after those added before it, and does not wait.
func (w *List) Add(f func()) {
	defer slim.Hold(&w.mu)()
	w.pending = append(w.pending, f)
	if w.idle == nil {
		w.idle = make(chan struct{})
		go w.run()
	}
}

func (w *List) run() {
	for {
		w.mu.Lock()
		batch := w.pending
		w.pending = nil
		if len(batch) == 0 {
			close(w.idle)
			w.idle = nil
			w.mu.Unlock()
			return
		}
		w.mu.Unlock()
		for i, f := range batch {
			batch[i] = nil // what f holds may be large, and the next may wait long
			f()
		}
	}
}

// Wait returns once the list is empty and its last function has returned.
func (w *List) Wait() {
	w.mu.Lock()
	idle := w.idle
	w.mu.Unlock()
	if idle != nil {
		<-idle
	}
}
