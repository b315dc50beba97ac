package native

import (
	"cmp"
	"errors"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/discovery"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/privilege"
)

// Location reads a setting that says where a library is. It is empty in a
// set-uid program, whose caller must not choose code.
func Location(env driver.Env, setting string) string {
	if privilege.Raised() {
		return ""
	}
	value, _ := env.Lookup(setting)
	return value
}

// A Search says where a vendor's library may be on this system.
type Search struct {
	Setting string   // names the library, and then nothing else is tried
	Names   []string // best first; none on a system that the vendor does not serve
	Remedy  string   // what to do if none loads
}

// Open loads the first library that it can. Its error has the first failure.
func (s Search) Open(env driver.Env) (*dl.Library, driver.Library, error) {
	var source string
	if path := Location(env, s.Setting); path != "" {
		source, s.Names, s.Remedy = s.Setting, []string{path}, "correct "+s.Setting
	}
	var first error
	for _, name := range s.Names {
		if err := discovery.Check(Location(env, discovery.SkipSetting), name); err != nil {
			return nil, driver.Library{}, err // the other names may lead to the same file
		}
		discovery.Announce(env.Logger, discovery.Loading, name)
		lib, err := dl.Open(name)
		if err == nil {
			discovery.Announce(env.Logger, discovery.Starting, name)
			return lib, driver.Library{Name: name, Source: source}, nil
		}
		first = cmp.Or(first, err)
	}
	if first == nil {
		return nil, driver.Library{}, errors.New(s.Remedy)
	}
	return nil, driver.Library{}, errs.Errorf("%w; %s", first, s.Remedy)
}
