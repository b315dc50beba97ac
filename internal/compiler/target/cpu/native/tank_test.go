package native

import (
	"testing"
	"time"

	"github.com/gantry-go/gantry/internal/finetime"
)

func TestWorkThatLastsIsLongWhateverItsFuel(t *testing.T) {
	tank := tank{size: firstFuel}
	if tank.refill(0); tank.isLong() {
		t.Error("the first fuel is long")
	}
	tank.filled = finetime.Now().Add(-slice / 5)
	if tank.refill(0); !tank.isLong() {
		t.Error("a fifth of a slice is not long")
	}
}

func TestSlowCodeGetsLessFuel(t *testing.T) {
	tank := tank{size: tankful, filled: finetime.Now().Add(-time.Hour)}
	if got := tank.refill(-5); got != leastFuel || tank.used(got-1) != tankful+6 {
		t.Errorf("after an hour the fuel is %d, and %d have been spent", got, tank.spent)
	}
	for range 4 {
		tank.filled = finetime.Now().Add(time.Hour)
		tank.refill(0)
	}
	if tank.size != tankful {
		t.Errorf("code that takes no time gets %d", tank.size)
	}
}
