//go:build !race

package staging

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/gantry-go/gantry/internal/cpuid"
)

func TestMovingLinesIsACopyAtAnyAlignment(t *testing.T) {
	if !cpuid.HasPrefetchW() {
		t.Skip("the processor lacks PREFETCHW")
	}
	from := make([]byte, 9000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(from) // it never fails
	for _, read := range []bool{false, true} {
		for _, n := range []int{0, 1, 63, 64, 65, 127, 128, 200, 8192} {
			for at := range 130 {
				got, want := make([]byte, n+200), make([]byte, n+200)
				copy(want[at:], from[at%7:][:n])
				if moveLines(got[at:][:n], from[at%7:][:n], read); !bytes.Equal(got, want) {
					t.Fatalf("%d bytes at %d differ; for a Read: %t", n, at, read)
				}
			}
		}
	}
}
