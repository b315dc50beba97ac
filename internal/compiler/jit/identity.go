package jit

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
)

const module = "github.com/gantry-go/gantry"

// identity tells this build of the compiler from all others, or is "" if nothing
// does. Programs that use one release of Gantry share their entries.
func identity() string {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	versions := []string{build.GoVersion}
	for _, m := range append(build.Deps, &build.Main) {
		if m.Path == module && m.Replace == nil && m.Sum != "" {
			return m.Sum
		}
		versions = append(versions, m.Path, cmp.Or(m.Replace, m).Version)
	}
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	file, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(versions, build.Settings, path, file.Size(), file.ModTime().UnixNano())
}
