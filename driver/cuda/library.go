package cuda

import (
	"runtime"

	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
)

// search says where libcuda may be.
func search() native.Search {
	s := native.Search{Setting: librarySetting, Remedy: "install NVIDIA's driver, or name its library in " + librarySetting}
	switch runtime.GOOS {
	case "darwin":
		s.Remedy = "NVIDIA makes no CUDA driver for macOS"
	case "windows":
		s.Names = []string{"nvcuda.dll"}
	default:
		s.Names = dl.CUDANames()
	}
	return s
}
