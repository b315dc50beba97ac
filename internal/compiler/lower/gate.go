package lower

import (
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// Gate gives a Guarded kernel the parameter goabi.Gate, and makes its items end
// without a trace if that is shut. They load it first and test it as late as they
// can, so that they wait for it together with their own loads.
func Gate(k *ir.Kernel) {
	word := &ir.Memory{Name: "gate", Space: ir.Global, Align: 8, Param: len(k.Params)}
	gate := devimage.Param{Name: goabi.Gate, Kind: devimage.ParamBuffer, Size: 8}
	if k.Routine || goabi.LayoutOf(append(k.Describe().Params, gate)).ParamBytes() > goabi.MaxParamBytes {
		return
	}
	k.Params = append(slices.Clip(k.Params), &ir.Param{Param: gate, Align: 8, Memory: word})

	b := ir.Builder{Pos: &k.Pos}
	g := gater{k: k, word: b.Access(ir.OpLoad, ir.I64, word, ir.Zero(ir.I64)), barriers: ir.Contains(k.Body, waitsForGroup)}
	if g.barriers {
		g.joins = waitsForGroup
	} else if ir.Contains(k.Body, isCollective) {
		g.joins = isCollective
	}
	if k.Bundle > 0 { // the bundle has a test of its own, behind its loads
		at := slices.IndexFunc(k.Body, func(in *ir.Instr) bool { return in.Op == ir.OpIf })
		k.Body[at].Body = g.guard(k.Body[at].Body)
		b.List, k.Body = append(b.List, k.Body[:at+1]...), k.Body[at+1:]
	}
	k.Body = append(b.List, g.guard(k.Body)...)
}

func isCollective(in *ir.Instr) bool  { return in.Op.IsCollective() }
func waitsForGroup(in *ir.Instr) bool { return in.Op == ir.OpBarrier || in.Op == ir.OpBarrierAny }

type gater struct {
	k    *ir.Kernel
	word *ir.Instr

	// Items that wait for each other may have loaded different words, so they vote.
	// joins is what they wait at, and nil if they never do.
	joins    func(*ir.Instr) bool
	barriers bool
}

// matters reports whether the test must come before an instruction.
func (g gater) matters(in *ir.Instr) bool {
	if in.Op.IsAccess() && g.k.Unchecked {
		return true // an index may come from a kernel that has not run
	}
	return in.Op == ir.OpLoop || in.Op == ir.OpInvoke || in.Op.Writes() && in.Mem.Space == ir.Global
}

// guard puts the test into a list that all the voters enter together.
func (g gater) guard(list []*ir.Instr) []*ir.Instr {
	at := 0
	for at < len(list) && !ir.Contains(list[at:at+1], g.matters) {
		at++
	}
	if at == len(list) {
		return list
	}
	// They are sure to be together only on their way to where they join.
	if g.joins != nil {
		last := len(list) - 1
		for last > 0 && !ir.Contains(list[last:last+1], g.joins) {
			last--
		}
		at = min(at, last)
	}
	in := list[at]
	if (in.Op == ir.OpIf || in.Op == ir.OpBlock) && !ir.Contains(list[at+1:], g.matters) && (g.joins == nil || ir.Contains(list[at:at+1], g.joins)) {
		in.Body, in.Else = g.guard(in.Body), g.guard(in.Else)
		return list
	}

	b := ir.Builder{Pos: in.Pos}
	shut := b.Op(ir.OpLtU, b.Add(&ir.Instr{Op: ir.OpLen, Type: ir.I64, Mem: g.word.Mem}), g.word)
	leave := func() {
		if g.barriers {
			b.If(b.Typed(ir.OpBarrierAny, ir.Bool, shut), b.Return, nil)
		} else if g.joins != nil {
			b.If(b.With(ir.OpNe, b.Typed(ir.OpBallot, ir.I64, shut), 0), b.Return, nil)
		} else {
			b.If(shut, b.Return, nil)
		}
	}
	switch in.Op {
	case ir.OpBarrier: // the vote stands for it
		leave()
	case ir.OpBarrierAny: // one vote serves both, unless it is carried
		in.Args = []*ir.Instr{b.Op(ir.OpOr, in.Args[0], shut)}
		b.If(b.Add(in), leave, nil)
	default:
		leave()
		b.Add(in)
	}
	return slim.Concat(list[:at], b.List, list[at+1:])
}
