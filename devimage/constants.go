package devimage

// Constants tells, by import path and name, whether each of some constants still has the
// value that gantry gen saw. A launch of a kernel that uses one which has not fails,
// except on the host, which runs the Go function.
type Constants map[string]bool

// WatchConstants gives what [Generated] has returned its constants. Only generated code calls it.
func WatchConstants(images []Image, constants Constants) []Image {
	for i := range images {
		images[i].Constants = constants
	}
	return images
}
