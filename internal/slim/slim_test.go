package slim_test

import (
	"errors"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/gantry-go/gantry/internal/slim"
)

func TestInsertIsThatOfPackageSlices(t *testing.T) {
	old, added := []int{1, 2, 3}, []int{7, 8, 9, 10}
	for room := range len(added) + 1 {
		for n := range len(added) + 1 {
			for i := range len(old) + 1 {
				got := slim.Insert(append(make([]int, 0, len(old)+room), old...), i, added[:n]...)
				if want := slices.Insert(slices.Clone(old), i, added[:n]...); !slices.Equal(got, want) {
					t.Errorf("with room for %d: %v, want %v", room, got, want)
				}
			}
		}
	}
}

func TestNamesAreThoseOfReadDir(t *testing.T) {
	for _, path := range []string{".", "..", "slim.go", "missing"} {
		entries, wantErr := os.ReadDir(path)
		got, err := slim.Names(path)
		if !slices.EqualFunc(got, entries, func(name string, e os.DirEntry) bool { return name == e.Name() }) ||
			(err == nil) != (wantErr == nil) || errors.Is(err, os.ErrNotExist) != errors.Is(wantErr, os.ErrNotExist) {
			t.Errorf("%s: %q and %v, want %v and %v", path, got, err, entries, wantErr)
		}
	}
}

func TestHoldLocksUntilTheReturnAndAllocatesNothing(t *testing.T) {
	var mu sync.Mutex
	allocations := testing.AllocsPerRun(10, func() {
		defer slim.Hold(&mu)()
		if mu.TryLock() {
			t.Error("the lock is free")
		}
	})
	if free := mu.TryLock(); allocations != 0 || !free {
		t.Errorf("%v allocations; free afterwards: %t", allocations, free)
	}
}
