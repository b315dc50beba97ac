package digest_test

import (
	"crypto/sha256"
	"math/rand/v2"
	"testing"

	"github.com/gantry-go/gantry/internal/digest"
)

func TestSumsAreSHA256HoweverTheDataIsCut(t *testing.T) {
	data := make([]byte, 200)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	for n := range len(data) {
		want := digest.Sum(sha256.Sum256(data[:n]))
		for cut := range n + 1 {
			if got := digest.Of(data[:cut], nil, data[cut:n]); got != want {
				t.Fatalf("%d bytes, cut at %d: %x, want %x", n, cut, got, want)
			}
		}
	}
}

func BenchmarkOf(b *testing.B) {
	data := make([]byte, 64<<10)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		digest.Of(data)
	}
}
