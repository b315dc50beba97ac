package opencl

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/csource"
	"github.com/gantry-go/gantry/internal/errs"
)

const roundingOption = "-cl-fp32-correctly-rounded-divide-sqrt"

// withOptions calls build with an image's options as this device's compiler reads them.
func (d *device) withOptions(options []csource.Option, build func(line string) error) (err error) {
	var links string // a folder, once there is one
	for i, o := range options {
		// PoCL 3 finds no folder with a space in its name, quoted or not.
		if d.name != pocl || o.Flag != "-I" || o.Value == "" || !strings.HasPrefix(d.info.DriverVersion, "3.") {
			continue
		}
		if links == "" {
			if links, err = os.MkdirTemp("", "gantry-include-"); err != nil {
				return err
			}
			defer os.Remove(links)
		}
		link := filepath.Join(links, strconv.Itoa(i))
		defer os.Remove(link)
		folder, err := filepath.Abs(o.Value)
		if err = errs.Join(err, os.Symlink(folder, link)); err != nil {
			return err
		}
		options[i] = csource.Option{Flag: "-I " + link}
	}
	return build(csource.Join(options))
}

// readOptions returns an image's options, less any form that would crash the compiler.
func (d *device) readOptions(list []string) ([]csource.Option, error) {
	options, err := csource.Split(list)
	// These hand every word to clang, and crash if it takes one for a second source.
	if err == nil && (d.name == rusticl || d.name == oclgrind) {
		options, err = csource.Regular(options)
	}
	// The specification asks for this refusal, and Go kernels count on it to
	// learn whether they must round by themselves. Not every driver makes it.
	if err == nil && !d.rounds && slices.Contains(options, csource.Option{Flag: roundingOption}) {
		err = errors.New("the device cannot do " + roundingOption)
	}
	return options, err
}
