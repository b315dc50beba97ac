package opencl

import (
	"os"

	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

const loaderVariable = "GANTRY_OPENCL_LOADER"

// loader names the libOpenCL to go through, if any, and the variable that asks.
func (s *settings) loader() (name, variable string) {
	if name := s.get(loaderVariable); name != "" {
		return name, loaderVariable
	}
	if layers := s.layerVariables(); len(layers) > 0 {
		return s.layered, layers[0]
	}
	return s.system.loader, ""
}

// loadLoader opens a libOpenCL, which finds the vendors and the layers. It is
// never unloaded: none says that it can be.
func loadLoader(set *settings, name, variable string) ([]*library, error) {
	for _, layers := range set.layerVariables() {
		if value, _ := set.lookup(layers); value != os.Getenv(layers) {
			return nil, errs.Errorf("%s differs from the process's own environment, which is all that %s reads; set it there", layers, name)
		}
	}
	layers, err := set.layers()
	if err != nil {
		return nil, err
	}
	lib := named(name, variable, nil)
	switch err := lib.load(set); {
	case err == nil:
	case variable == loaderVariable:
		return nil, errs.Errorf("%s names a loader that cannot be loaded: %w", variable, err)
	case variable != "":
		return nil, errs.Errorf("%s is set, and C layers need an OpenCL loader: %w; install one (Debian's ocl-icd-libopencl1), or name it in %s", variable, err, loaderVariable)
	default:
		return nil, errs.Errorf("no OpenCL loader: %w; install your GPU vendor's driver", err)
	}

	lib.start(set, func() error {
		const listName = "clGetPlatformIDs"
		list := newFunction(listName, lib.handle.Func(listName), nil)
		if list.Addr == 0 {
			return errs.Errorf("it is no OpenCL loader: it has no %s; name a vendor's library in OCL_ICD_FILENAMES", listName)
		}
		ids, err := listPlatforms(&list)
		if err != nil {
			return errs.Errorf("%w; %s", err, installHint)
		}
		if err := checkLayers(layers); err != nil {
			return err
		}
		return lib.addPlatforms(ids, func(id platformID) (*platform, error) {
			return lib.newPlatform(id, 0, func(e entry) dl.Func { return lib.handle.Func(e.name) })
		})
	})
	return []*library{lib}, nil
}
