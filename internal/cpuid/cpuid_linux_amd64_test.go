package cpuid

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheAnswersAreThoseOfLinux(t *testing.T) {
	info, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		t.Skip(err)
	}
	words := strings.Fields(string(info))
	for word, got := range map[string]bool{"GenuineIntel": IsIntel(), "f16c": HasF16C(), "abm": HasLZCNT(), "3dnowprefetch": HasPrefetchW()} {
		if got != slices.Contains(words, word) {
			t.Errorf("%s is %t", word, got)
		}
	}
}
