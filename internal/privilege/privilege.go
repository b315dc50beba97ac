// Package privilege tells whether the environment can be trusted.
package privilege

import "os"

// Raised reports whether the program was started with more rights than its
// caller has, and so must let no variable choose a library or a file.
func Raised() bool {
	if secure, known := secureExec(); known {
		return secure
	}
	return Switched()
}

// Switched reports whether the program now acts as another user or group than
// the one that runs it.
func Switched() bool { return os.Getuid() != os.Geteuid() || os.Getgid() != os.Getegid() }
