package opencl

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

const (
	layersVariable    = "OPENCL_LAYERS"
	layerPathVariable = "OPENCL_LAYER_PATH"
)

// layerVariables returns the variables that are set and ask for C layers.
//
//go:noinline
func (s *settings) layerVariables() (names []string) {
	for _, name := range []string{layersVariable, layerPathVariable} {
		if s.get(name) != "" {
			names = append(names, name)
		}
	}
	return names
}

// layers lists the C layers that the variables ask for. A path that holds no
// layer file is no error: that is how people turn the system's layers off.
func (s *settings) layers() (layers []*library, err error) {
	if folder := s.get(layerPathVariable); folder != "" {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".lay") {
				layers = append(layers, vendorFile(filepath.Join(folder, entry.Name())))
			}
		}
		if len(layers) > 0 && !filepath.IsAbs(folder) {
			return nil, errs.Errorf("%s is %s: %w", layerPathVariable, folder, errRelative)
		}
	}
	for _, name := range s.list(layersVariable) {
		layers = append(layers, named(name, layersVariable, nil))
	}
	for _, l := range layers {
		if l.Err == nil && !filepath.IsAbs(l.Name) && filepath.Base(l.Name) != l.Name {
			l.Err = errRelative
		}
		if l.Err != nil {
			return nil, errs.Errorf("the layer %s (from %s): %w", l.Name, l.Source, l.Err)
		}
	}
	return layers, nil
}

// checkLayers finds a layer that a started loader has left out, which no loader
// reports.
func checkLayers(layers []*library) error {
	for _, l := range layers {
		if dl.Loaded(l.Name) {
			continue
		}
		cause := "it is missing, broken or no layer, or this loader knows no layers or had started before the variable was set"
		if l.Source != layersVariable {
			cause = fmt.Sprintf("not every loader knows %s; name the library in %s", layerPathVariable, layersVariable)
		}
		return errs.Errorf("it did not load the layer %s (from %s): %s", l.Name, l.Source, cause)
	}
	return nil
}
