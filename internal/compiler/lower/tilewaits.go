package lower

import "github.com/gantry-go/gantry/internal/compiler/ir"

// A hazard is what the group may be doing with its tiles at some point, on any way there.
type hazard struct {
	read    uint16          // the tiles that a product has read since the last barrier
	written uint16          // those that have been written, and not used since
	recent  [maxTiles]uint8 // maxCopies, less the fewest loads that have started since the tile's own
}

// maxCopies is the most loads that stay under way while the group waits for an older one.
const maxCopies = 15

//go:noinline
func (h hazard) or(g hazard) hazard {
	for i, n := range g.recent {
		h.recent[i] = max(h.recent[i], n)
	}
	return hazard{h.read | g.read, h.written | g.written, h.recent}
}

// findWaits notes each operation that needs a barrier ahead of it, with the number of the
// latest loads that need not have ended by then.
func (x *tiler) findWaits() {
	x.waits = map[*ir.Instr]int{}
	after := map[*ir.Instr]hazard{}
	var flow func(list []*ir.Instr, h hazard) hazard
	flow = func(list []*ir.Instr, h hazard) hazard {
		for _, in := range list {
			switch in.Op {
			case ir.OpIf:
				h = flow(in.Body, h).or(flow(in.Else, h))
			case ir.OpBlock:
				h = flow(in.Body, h)
				h = h.or(after[in])
			case ir.OpLoop:
				for next := h.or(flow(in.Body, h)); next != h; next = h.or(flow(in.Body, h)) {
					h = next
				}
				h = after[in]
			case ir.OpBreak:
				after[in.Target], h = after[in.Target].or(h), hazard{}
			case ir.OpReturn:
				h = hazard{}
			case ir.OpBarrier:
				if x.ownBarriers[in] {
					h = hazard{}
				}
			case ir.OpCall:
				h = x.step(in, h)
			}
		}
		return h
	}
	flow(x.k.Body, hazard{})
}

func (x *tiler) step(in *ir.Instr, h hazard) hazard {
	wait := func(recent uint8) {
		if n, ok := x.waits[in]; !ok || maxCopies-int(recent) < n {
			x.waits[in] = maxCopies - int(recent)
		}
	}
	switch op := in.TileOp(); op {
	case ir.TileMulAdd:
		a, b := x.factors(in)
		both := uint16(1<<a.bit | 1<<b.bit)
		if phases := x.phases[in]; phases != 0 && phases&startProduct == 0 {
			break
		}
		if !x.sure[in] || h.written&both != 0 {
			wait(max(h.recent[a.bit], h.recent[b.bit]))
			h.read = 0
		}
		h.read |= both
		h.written &^= both
	case ir.TileLoad, ir.TileClaim:
		t := x.operand(in, 0)
		if t.inRegisters || t.reading != nil {
			break
		}
		bit := t.bit
		if (h.read|h.written)>>bit&1 != 0 {
			wait(h.recent[bit])
			h.read = 0
		}
		if h.written |= 1 << bit; op == ir.TileLoad {
			for i, n := range h.recent {
				h.recent[i] = max(n, 1) - 1
			}
			h.recent[bit] = maxCopies
		}
	}
	return h
}
