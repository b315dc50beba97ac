//go:build !linux

package dl

// Keeping is [Guarded]. Only on Linux does it keep the libraries that f loads.
func Keeping(f func() error) error { return Guarded(f) }
