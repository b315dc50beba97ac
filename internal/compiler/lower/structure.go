package lower

import (
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// Structure is for a target whose breaks leave only the innermost block or loop.
// A break that goes further notes the depth of its target, and each construct on
// the way passes it on. Items that took the same path still do, so a barrier
// that was uniform stays so.
func Structure(k *ir.Kernel) {
	s := structurer{leaving: &ir.Var{Name: "leaving", Type: ir.I32}, targets: map[*ir.Instr]bool{}}
	for in := range ir.Walk(k.Body) {
		if in.Op == ir.OpBreak {
			s.targets[in.Target] = true
		}
	}
	k.Body, _ = s.list(k.Body)
}

type structurer struct {
	leaving *ir.Var // the depth of the construct that is being left, or 0
	targets map[*ir.Instr]bool
	around  []*ir.Instr // the outermost has depth 1
}

// exits says where breaks go: to the innermost construct, or as far out as a depth.
type exits map[int]bool

// list returns the depths that the list's breaks are still on their way to when
// they have left the innermost construct.
func (s *structurer) list(list []*ir.Instr) ([]*ir.Instr, exits) {
	var b ir.Builder
	onward, depth := exits{}, len(s.around)
	nested := func(list []*ir.Instr) []*ir.Instr {
		list, further := s.list(list)
		for to := range further {
			onward[to] = true
		}
		return list
	}
	for _, in := range list {
		switch b.Pos = in.Pos; {
		case in.Op == ir.OpBreak:
			if to := slim.Index(s.around, in.Target) + 1; to < depth {
				b.Set(s.leaving, i32(to))
				onward[to], in.Target = true, s.around[depth-1]
			}
		case in.Op == ir.OpIf:
			in.Body, in.Else = nested(in.Body), nested(in.Else)
		case in.Op == ir.OpBlock && !s.targets[in]:
			if b.List = append(b.List, nested(in.Body)...); ir.Leaves(b.List) {
				return b.List, onward
			}
			continue
		case in.Op.HasBody():
			s.construct(&b, in, onward)
			continue
		}
		b.Add(in)
	}
	return b.List, onward
}

// construct appends a block or a loop, and what passes on the breaks that leave it.
func (s *structurer) construct(b *ir.Builder, in *ir.Instr, onward exits) {
	depth := len(s.around)
	s.around = append(s.around, in)
	body, passing := s.list(in.Body)
	in.Body, s.around = body, s.around[:depth]
	if b.Add(in); len(passing) == 0 {
		return
	}
	to := b.Get(s.leaving)
	b.If(b.With(ir.OpNe, to, 0), func() {
		if passing[depth] && len(passing) == 1 {
			b.Set(s.leaving, i32(0))
		} else if passing[depth] {
			b.Set(s.leaving, b.Op(ir.OpSelect, b.With(ir.OpEq, to, int64(depth)), i32(0), to))
		}
		b.Break(s.around[depth-1])
	}, nil)
	for to := range passing {
		if to < depth {
			onward[to] = true
		}
	}
}
