package gantry_test

import (
	"errors"
	"os"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/fakedriver"
)

func TestTheFastestWayIsRememberedByNameAcrossRuntimes(t *testing.T) {
	folder := settings("GANTRY_CACHE=" + t.TempDir())
	race := func(f *fixture, name string) (runs int) {
		b := f.alloc(4)
		winner, err := f.s.Fastest(t.Context(), name,
			func() error { return f.s.Launch(nil, gantry.Over(1)) },
			func() error { runs++; return b.Fill(f.s, 1) })
		if expect.OK(t, err); winner != 1 {
			t.Errorf("way %d won, which does not work", winner)
		}
		return runs
	}
	first, second := setUp(t, fakedriver.Config{}, folder), setUp(t, fakedriver.Config{}, folder)
	if runs := [...]int{race(first, "a"), race(first, "a"), race(second, "a"), race(second, "b")}; runs[0] == 0 || runs[1]+runs[2] != 0 || runs[3] == 0 {
		t.Errorf("the runs were %v", runs)
	}

	_, err := first.s.Fastest(t.Context(), "none")
	expect.Names(t, err, "none", "no way")
	first.close(first.s)
	if _, err = first.s.Fastest(t.Context(), "a", func() error { return nil }); !errors.Is(err, gantry.ErrClosed) {
		t.Errorf("on a closed stream: %v", err)
	}
}

func TestAKnownWinnerCostsOneLookAtTheCache(t *testing.T) {
	dir := t.TempDir()
	open := func() *fixture { return setUp(t, fakedriver.Config{}, settings("GANTRY_CACHE="+dir)) }
	knows := func(f *fixture, name string, ways int, want bool) {
		t.Helper()
		if winner, known := f.s.Device().KnownFastest(name, ways); known != want || known != (winner == 1) {
			t.Errorf("%s of %d ways gives %d, %v", name, ways, winner, known)
		}
	}
	race := func(f *fixture) (runs int) {
		expect.Value(f.s.Fastest(t.Context(), "a", func() error { return errors.New("refused") }, func() error { runs++; return nil }))(t)
		return runs
	}
	racer, early, late := open(), open(), open()
	knows(racer, "a", 2, false)
	knows(early, "a", 2, false)
	race(racer)
	knows(racer, "a", 2, true)
	knows(late, "a", 2, true)
	knows(late, "b", 2, false)
	for _, ways := range []int{-1, 0, 1, 3} {
		knows(late, "a", ways, false)
	}
	knows(early, "a", 2, false) // it does not look again, though Fastest does
	if runs := race(early); runs != 0 {
		t.Errorf("a winner in the cache ran %d times more", runs)
	}
	knows(early, "a", 2, true)
	expect.OK(t, os.RemoveAll(dir))
	knows(late, "a", 2, true)
	if _, known := (*gantry.Device)(nil).KnownFastest("a", 2); known {
		t.Error("a nil device knows a winner")
	}
}
