package ir

import "github.com/gantry-go/gantry/devimage"

// Footprint returns the bytes that the kernel uses in a space.
func (k *Kernel) Footprint(space Space) (bytes int) {
	for _, m := range Memories(k.Body) {
		if m.Space == space && !m.Borrowed {
			bytes += m.Room()
		}
	}
	return bytes
}

// Describe returns what an image says of the kernel.
func (k *Kernel) Describe() devimage.Kernel {
	params := make([]devimage.Param, len(k.Params))
	for i, p := range k.Params {
		params[i] = p.Param
	}
	return devimage.Kernel{Name: k.Name, Params: params, Group: k.Group, Sites: k.Sites, Prints: k.Prints, SharedMemory: k.Footprint(Shared)}
}

// Items is the number of items in the kernel's group, or 0 if it has none.
func (k *Kernel) Items() int { return k.Group[0] * k.Group[1] * k.Group[2] }

// Needs is what a device must have to run the kernel.
func (k *Kernel) Needs() devimage.Features {
	needs := needsOf(k.Body)
	for _, r := range Routines(k.Body) {
		needs |= needsOf(r.Body)
	}
	return needs
}

func needsOf(body []*Instr) (needs devimage.Features) {
	for in := range Walk(body) {
		if in.Type == F64 {
			needs |= devimage.Float64
		}
		for _, a := range in.Args {
			if a.Type == F64 {
				needs |= devimage.Float64
			}
		}
		if in.Op.IsAtomic() && in.Width == 8 {
			needs |= devimage.Atomics64
		}
		if in.Op.IsSubGroup() {
			needs |= devimage.SubGroups
		}
	}
	return needs
}
