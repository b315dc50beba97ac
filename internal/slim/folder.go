package slim

import (
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// Names returns the names of what [os.ReadDir] lists, without the copy of the sorting code that comes with that.
func Names(folder string) ([]string, error) {
	// Opening a pipe would block.
	if info, err := os.Stat(folder); err == nil && !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: folder, Err: syscall.ENOTDIR}
	}
	f, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(0)
	slices.Sort(names)
	return names, err
}
