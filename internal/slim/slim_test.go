package slim_test

import (
	"sync"
	"testing"

	"github.com/gantry-go/gantry/internal/slim"
)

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
