package libopencl_test

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gantry-go/gantry/libopencl"
)

// This runs an OpenCL program on Gantry's loader, whatever loader the system has.
func ExampleBuild() {
	ctx := context.Background()
	cache, err := os.UserCacheDir()
	if err != nil {
		log.Fatal(err)
	}
	dir := filepath.Join(cache, "myapp", "lib")
	if err := libopencl.Build(ctx, dir, libopencl.Options{CC: os.Getenv("CC"), Cache: true}); err != nil {
		log.Fatal(err)
	}

	cmd := exec.CommandContext(ctx, "clinfo", "--list")
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+dir)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
}
