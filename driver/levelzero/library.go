package levelzero

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/privilege"
)

func openLoader(env driver.Env) (*dl.Library, driver.Library, error) {
	found := driver.Library{Name: "libze_loader.so.1"}
	remedy := "for an Intel GPU, install Level Zero's loader (libze1) or name it in " + librarySetting
	switch path, _ := env.Lookup(librarySetting); {
	case path != "" && !privilege.Raised():
		found, remedy = driver.Library{Name: path, Source: librarySetting}, "correct "+librarySetting
	case runtime.GOOS == "darwin":
		return nil, found, errors.New("there is no Level Zero for macOS")
	case runtime.GOOS == "windows":
		found.Name, remedy = "ze_loader.dll", "for an Intel GPU, install Intel's graphics driver"
	}
	lib, err := dl.Open(found.Name)
	if err != nil {
		err = fmt.Errorf("%w; %s", err, remedy)
	}
	return lib, found, err
}
