package cpuid

const (
	maker    = 0
	features = 1
	extended = 0x80000001 // every amd64 processor has this leaf
)

// IsIntel reports whether the maker's name starts as "GenuineIntel" does.
func IsIntel() bool {
	name, _ := leaf(maker)
	return name == 'G'|'e'<<8|'n'<<16|'u'<<24
}

// HasF16C reports whether there are instructions that convert 16-bit floats.
func HasF16C() bool { return has(features, 29) }

// HasLZCNT reports whether there is that instruction.
func HasLZCNT() bool { return has(extended, 5) }

// HasPrefetchW reports whether there is that instruction.
func HasPrefetchW() bool { return has(extended, 8) }

func has(number uint32, bit uint) bool {
	_, ecx := leaf(number)
	return ecx>>bit&1 != 0
}

// leaf runs CPUID, which is slow in a virtual machine.
func leaf(number uint32) (ebx, ecx uint32)
