//go:build !linux

package privilege

func secureExec() (secure, known bool) { return false, false }
