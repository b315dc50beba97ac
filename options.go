package gantry

import (
	"log/slog"
	"os"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/privilege"
	"github.com/gantry-go/gantry/internal/slim"
)

// An Option changes how [Open] sets up a runtime.
type Option func(*config)

type config struct {
	drivers []driver.Driver
	layers  []driver.Layer
	lookup  func(string) (string, bool)
	logger  *slog.Logger
}

// WithDrivers replaces the default drivers, which are cuda, opencl, levelzero,
// host, hip and vulkan. No two may have the same name.
func WithDrivers(ds ...driver.Driver) Option {
	ds = slim.Clone(ds)
	return func(c *config) { c.drivers = ds }
}

// WithLayers adds layers, of which the first is outermost. Those that
// GANTRY_LAYERS names go outside them all.
func WithLayers(ls ...driver.Layer) Option {
	ls = slim.Clone(ls)
	return func(c *config) { c.layers = append(c.layers, ls...) }
}

// WithEnv replaces os.LookupEnv as the source of all the runtime's settings.
// lookup may be called from any goroutine, until the runtime has closed. Vendor
// libraries still read the real environment.
func WithEnv(lookup func(string) (string, bool)) Option {
	return func(c *config) { c.lookup = lookup }
}

// WithLogger gives the runtime a logger. Without one it logs nothing. Failures
// that have no caller are errors, ignored settings are warnings, and the rest is
// at the debug level.
func WithLogger(l *slog.Logger) Option {
	return func(c *config) { c.logger = l }
}

func newConfig(opts []Option) config {
	c := config{drivers: defaultDrivers()}
	for _, opt := range opts {
		if opt != nil {
			opt(&c)
		}
	}
	if lookup := c.lookup; lookup == nil {
		c.lookup = processSettings()
	} else {
		c.lookup = func(name string) (string, bool) {
			if value, set := lookup(name); set {
				return value, true
			}
			return "", false // most readers look only at the value
		}
	}
	if c.logger == nil {
		c.logger = slog.New(slog.DiscardHandler)
	}
	return c
}

// processSettings returns the default source of settings. Settings name
// libraries to load and files to write, so a program that runs with more rights
// than the user who started it has none.
func processSettings() func(string) (string, bool) {
	if privilege.Raised() || privilege.Switched() {
		return func(string) (string, bool) { return "", false }
	}
	return os.LookupEnv
}
