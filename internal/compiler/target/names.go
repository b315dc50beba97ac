package target

import (
	"fmt"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/ir"
)

// Hint turns a name into a suffix for an identifier that is unique without it.
func Hint(name string) string {
	name = strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return -1
	}, name)
	if name == "" {
		return ""
	}
	return "_" + name
}

// Quote returns a file's name as a string literal of plain ASCII. It replaces
// what would need an escape, which not every assembler reads.
//
//go:noinline
func Quote(file string) string {
	return `"` + strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune(`"\?`, r) {
			return '_'
		}
		return r
	}, file) + `"`
}

// PointerName names the kernel's ith pointer.
func PointerName(k *ir.Kernel, i int) string {
	return fmt.Sprintf("p%d%s", i, Hint(k.Pointers[i].Memory.Name))
}
