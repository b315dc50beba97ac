package gantry

import (
	"context"
	"sync"
)

// A teardown runs once, on a goroutine of its own, so that a caller can stop
// waiting for it.
type teardown struct {
	once sync.Once
	done chan struct{}
	err  error
}

func newTeardown() teardown { return teardown{done: make(chan struct{})} }

func (t *teardown) begin(f func() error) {
	t.once.Do(func() {
		go func() {
			defer close(t.done)
			t.err = f()
		}()
	})
}

func (t *teardown) wait(ctx context.Context) error {
	if err := await(ctx, t.done); err != nil {
		return err
	}
	return t.err
}
