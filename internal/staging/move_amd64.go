//go:build !race

package staging

import (
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/internal/cpuid"
)

// On Intel's recent processors Go's copy is a string move, which is slower for large
// transfers than moveLines. On others it goes around the caches from 2 MiB on.
var movesLines = sync.OnceValue(func() bool { return cpuid.IsIntel() && cpuid.HasPrefetchW() })

// move copies a part of a large transfer, which is a Read or else a Write.
func move(to, from []byte, read bool) {
	if movesLines() {
		moveLines(to, from, read)
	} else {
		copy(to, from)
	}
}

// moveLines keeps a Write's staging memory in the cache, where the device finds it.
// A Read's slice goes around the cache, and so leaves that to the staging memory.
func moveLines(to, from []byte, read bool) {
	const line = 64
	at := copy(to[:min(len(to), int(-uintptr(unsafe.Pointer(unsafe.SliceData(to)))%line))], from)
	n := (len(to) - at) &^ (line - 1)
	if n > 0 && read {
		storeAround(&to[at], &from[at:][:n][0], n)
	} else if n > 0 {
		storeAhead(&to[at], &from[at:][:n][0], n)
	}
	copy(to[at+n:], from[at+n:])
}

// These two copy n bytes, which are whole lines of to, and at least one. The second needs PREFETCHW.

//go:noescape
func storeAround(to, from *byte, n int)

//go:noescape
func storeAhead(to, from *byte, n int)
