package privilege

import "golang.org/x/sys/unix"

// secureExec reads the kernel's AT_SECURE flag, which also covers file
// capabilities and programs that have changed their IDs since they started.
func secureExec() (secure, known bool) {
	const atSecure = 23
	auxv, _ := unix.Auxv()
	for _, entry := range auxv {
		if entry[0] == atSecure {
			return entry[1] != 0, true
		}
	}
	return false, false
}
