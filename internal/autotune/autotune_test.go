package autotune

import (
	"errors"
	"testing"
	"time"

	"github.com/gantry-go/gantry/internal/cache"
	"github.com/gantry-go/gantry/internal/testing/expect"
)

// raceOf has a clock that only its ways and waits move. A negative cost is a way that fails.
func raceOf(costs ...time.Duration) Race {
	var now time.Time
	r := Race{Now: func() time.Time { return now }, Wait: func() error { now = now.Add(20 * time.Microsecond); return nil }}
	for _, cost := range costs {
		r.Ways = append(r.Ways, func() error {
			if cost < 0 {
				return errors.New("too large")
			}
			now = now.Add(cost)
			return nil
		})
	}
	return r
}

func winner(t *testing.T, m *Memory, r Race) (int, error) {
	return m.Winner(t.Context(), noCache, Device{}, "work", r)
}

func noCache() (*cache.Cache, string) { return nil, "" }

func TestAForcedWayReplacesTheWinner(t *testing.T) {
	var m Memory
	for way, want := range []int{0, 1, 1} {
		expect.Value(m.Winner(Force(t.Context(), way), noCache, Device{}, "work", raceOf(-1, -1)))(t)
		if got, ok := m.Known(noCache, Device{}, "work", 2); !ok || got != want {
			t.Errorf("forcing way %d gives %d, %v", way, got, ok)
		}
	}
}

func TestTheQuickestWayThatWorksWins(t *testing.T) {
	for want, r := range []Race{
		raceOf(time.Second), raceOf(4*time.Microsecond, 3*time.Microsecond, -1), raceOf(-1, time.Second, time.Millisecond, 2*time.Millisecond),
	} {
		if got := expect.Value(winner(t, new(Memory), r))(t); got != want {
			t.Errorf("way %d won, not %d", got, want)
		}
	}
}

func TestFailuresAreNamedAndNotRemembered(t *testing.T) {
	var m Memory
	_, err := winner(t, &m, raceOf(-1, -1))
	expect.Names(t, err, "no way works", "way 1: too large")

	fault := errors.New("an earlier fault")
	faulty := raceOf(1, 2)
	faulty.Ways[1] = func() error { fault = errors.New("a fault"); return nil }
	faulty.Wait = func() (err error) { err, fault = fault, nil; return err }
	for _, want := range []string{"an earlier fault", "way 1: a fault"} {
		if _, err = winner(t, &m, faulty); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}

	if got := expect.Value(winner(t, &m, raceOf(2*time.Second, time.Second)))(t); got != 1 {
		t.Errorf("way %d won", got)
	}
}
