package cuda

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/privilege"
)

// location reads a setting that says where a library is.
func location(env driver.Env, setting string) string {
	if privilege.Raised() {
		return ""
	}
	value, _ := env.Lookup(setting)
	return value
}

// openDriver loads libcuda.
func openDriver(env driver.Env) (*dl.Library, driver.Library, error) {
	if path := location(env, librarySetting); path != "" {
		lib, err := dl.Open(path)
		if err != nil {
			err = fmt.Errorf("%s: %w", librarySetting, err)
		}
		return lib, driver.Library{Name: path, Source: librarySetting}, err
	}
	var names []string
	switch runtime.GOOS {
	case "darwin":
		return nil, driver.Library{}, errors.New("NVIDIA makes no CUDA driver for macOS")
	case "windows":
		names = []string{"nvcuda.dll"}
	default:
		// WSL and some containers mount the driver where the linker does not look.
		names = []string{"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1"}
	}
	lib, path, err := openFirst(names)
	if err != nil {
		err = fmt.Errorf("%w; install NVIDIA's driver, or name its library in %s", err, librarySetting)
	}
	return lib, driver.Library{Name: path}, err
}

// openFirst loads the first library that it can, or gives the first failure.
func openFirst(names []string) (lib *dl.Library, name string, first error) {
	for _, name := range names {
		lib, err := dl.Open(name)
		if err == nil {
			return lib, name, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, "", first
}
