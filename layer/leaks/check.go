package leaks

import (
	"strings"
	"sync"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
)

// TB is the part of testing.TB that Check needs.
type TB interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
}

// Check returns a layer that fails the test, once it has ended, if an object
// leaked or a runtime with the layer is still open.
//
//	rt, err := gantry.Open(gantry.WithLayers(leaks.Check(t)))
func Check(t TB) driver.Layer {
	t.Helper()
	c := new(checker)
	t.Cleanup(func() {
		t.Helper()
		defer slim.Hold(&c.mu)()
		if c.reports.Len() > 0 {
			t.Errorf("%s", &c.reports)
		}
		if c.open > 0 {
			t.Errorf("gantry leaks: the test ended without closing its runtime")
		}
	})
	return c
}

type checker struct {
	mu      sync.Mutex // guards the fields below
	open    int
	reports strings.Builder
}

func (*checker) Name() string { return "leaks" }

func (c *checker) Start(env driver.Env) (*driver.Overlay, error) {
	overlay, err := New(c).Start(env)
	if err != nil {
		return nil, err
	}
	c.addOpen(1)
	stop := overlay.Stop
	overlay.Stop = func() error {
		defer c.addOpen(-1)
		return stop()
	}
	return overlay, nil
}

func (c *checker) addOpen(n int) {
	defer slim.Hold(&c.mu)()
	c.open += n
}

func (c *checker) Write(p []byte) (int, error) {
	defer slim.Hold(&c.mu)()
	return c.reports.Write(p)
}
