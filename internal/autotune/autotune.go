// Package autotune times several ways to do some work, and remembers the quickest.
package autotune

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/gantry-go/gantry/internal/errs"
)

// A Race is between ways that each queue the same work.
type Race struct {
	Ways []func() error
	Wait func() error // for all that is queued
	Now  func() time.Time
}

type forced struct{}

// Force returns a context in which that way wins each race untimed, for the runtime but not its cache. It is for tests,
// and for the programs that a sanitizer watches: they must check the result of every way, and a race shows only the winner's.
func Force(ctx context.Context, way int) context.Context {
	return context.WithValue(ctx, forced{}, way)
}

// forcedWay returns that way, or -1.
func forcedWay(ctx context.Context) int {
	if way, ok := ctx.Value(forced{}).(int); ok {
		return way
	}
	return -1
}

const (
	rounds  = 3
	enough  = time.Millisecond // for one timing, beside which a wait takes little
	mostRun = 1 << 10          // times in one timing
)

// run returns the index of the quickest way. The ways take turns, so that a clock that speeds up favours none.
func (r Race) run() (winner int, _ error) {
	if err := r.Wait(); err != nil { // no way is to blame for this, and none has run
		return 0, err
	}
	failures := make([]error, len(r.Ways))
	for i, way := range r.Ways { // this loads their kernels too
		if err := way(); err != nil {
			failures[i] = errs.Errorf("way %d: %w", i, err)
		}
		if err := r.Wait(); err != nil {
			return 0, errs.Errorf("way %d: %w", i, err)
		}
	}
	winner, best := -1, time.Duration(math.MaxInt64)
	for range rounds {
		for i, way := range r.Ways {
			if failures[i] != nil {
				continue
			}
			took, err := r.time(way)
			if err != nil {
				return 0, errs.Errorf("way %d: %w", i, err)
			}
			if took < best {
				winner, best = i, took
			}
		}
	}
	if winner < 0 {
		return 0, errs.Join(append([]error{errors.New("no way works")}, failures...)...)
	}
	return winner, nil
}

// time returns how long one run of a way takes, among many.
func (r Race) time(way func() error) (time.Duration, error) {
	for runs := 1; ; runs *= 4 {
		start := r.Now()
		for range runs {
			if err := way(); err != nil {
				return 0, err
			}
		}
		if err := r.Wait(); err != nil {
			return 0, err
		}
		if took := r.Now().Sub(start); took >= enough || runs >= mostRun {
			return took / time.Duration(runs), nil
		}
	}
}
