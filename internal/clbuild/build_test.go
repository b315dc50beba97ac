package clbuild_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gantry-go/gantry/internal/clbuild"
	"github.com/gantry-go/gantry/internal/testing/expect"
)

func TestACarriedLibraryServesOnlyIfNoCompilerIsNamedOrFound(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the libraries are for Linux")
	}
	carried, dir := t.TempDir(), t.TempDir()
	expect.OK(t, os.WriteFile(filepath.Join(carried, clbuild.Layer), []byte("carried"), 0o666))
	t.Setenv("PATH", t.TempDir())

	expect.OK(t, clbuild.BuildLayer(t.Context(), dir, clbuild.Options{Carried: carried}))
	if got, err := os.ReadFile(filepath.Join(dir, clbuild.Layer)); string(got) != "carried" {
		t.Errorf("the layer is %q, %v", got, err)
	}
	if clbuild.BuildLayer(t.Context(), dir, clbuild.Options{CC: "absent", Carried: carried}) == nil {
		t.Error("a compiler that was asked for is missing, and there is no error")
	}
}
