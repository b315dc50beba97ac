//go:build !amd64 || race

package staging

func move(to, from []byte, _ bool) { copy(to, from) }
