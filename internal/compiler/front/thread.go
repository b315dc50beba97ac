package front

import (
	"go/scanner"
	"go/types"
	"maps"
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/opt"
)

// A device needs no data to know its item, so a Thread is normally empty. But a
// zero Thread panics in Go when it is used, and so a kernel that makes one is
// translated again with marked Threads: each is a Bool that says whether it
// comes from the launch, which each use checks.

// isThread reports whether t is kernel.Thread, or a type that is defined by it.
func (b *builder) isThread(t types.Type) bool {
	return types.Identical(t.Underlying(), b.byPath[kernelPath].Types.Scope().Lookup("Thread").Type().Underlying())
}

func (b *builder) threadShape() *shape {
	s := &shape{align: 1, local: true, thread: true}
	if b.marksThreads() {
		s.size, s.count, s.leaves = 1, 1, []leaf{{t: ir.Bool, width: 1}}
	}
	return s
}

func (b *builder) marksThreads() bool { return b.threadUses != nil }

// launchThread returns the kernel's first argument.
func (b *builder) launchThread(t types.Type) value {
	if b.marksThreads() {
		return scalarOf(t, ir.ConstBool(true))
	}
	return value{typ: t}
}

// useThread checks a marked Thread.
func (b *builder) useThread(v value) {
	if b.marksThreads() {
		b.threadUses[int64(len(b.k.Sites))] = b.objection("this kernel.Thread is a zero value, and only a launch makes one that works; " +
			"use the kernel's first parameter: pass it on, or set the field to it, as in T{t: t}")
		b.require(v.x(), nilDereference)
	}
}

// guardThreads returns a kernel that makes a zero Thread as it is if no use can
// meet one, and with its checks if one may. It refuses a use that is sure to.
func (t *Translator) guardThreads(d Decl, plain *Kernel) *Kernel {
	marking := *t
	marking.shapes = map[types.Type]*shape{}
	b := &builder{Translator: &marking, threadUses: map[int64]*scanner.Error{}}
	b.translate(d)

	k := plain
	origins := b.originsAtUses()
	for _, site := range slices.Sorted(maps.Keys(origins)) {
		switch m := origins[site]; {
		case !m.launch:
			panic(refusal{b.threadUses[site]})
		case m.zero && !d.Unchecked:
			k = b.k
		}
	}
	return k
}

// An origin says which Threads may reach a use.
type origin struct{ launch, zero bool }

// originsAtUses returns what the optimiser learns of each use that can be reached.
// In a copy of the kernel, each use stores its mark in place of checking it.
func (b *builder) originsAtUses() map[int64]origin {
	trial, sites := b.k.Clone(), map[*ir.Memory]int64{}
	trial.Body = ir.Rewrite(trial.Body, func(to *ir.Builder, in *ir.Instr) *ir.Instr {
		if in.Op != ir.OpCheck || b.threadUses[in.Imm] == nil {
			return in
		}
		m := &ir.Memory{Name: "mark", Space: ir.Shared, Size: 4, Align: 4}
		sites[m] = in.Imm
		return to.Access(ir.OpStore, ir.I32, m, i32(0), to.Op(ir.OpSelect, in.Args[0], i32(1), i32(0)))
	})
	opt.Optimize(trial, nil)
	origins := map[int64]origin{}
	for in := range ir.Walk(trial.Body) {
		if site, ok := sites[in.Mem]; ok {
			x, m := in.Args[1], origins[site] // an unrolled loop has several
			origins[site] = origin{launch: m.launch || !x.IsConst() || x.Imm != 0, zero: m.zero || !x.IsConst() || x.Imm == 0}
		}
	}
	return origins
}
