package compiler

import (
	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/lower"
	"github.com/gantry-go/gantry/internal/compiler/opt"
)

// A quick is a second body, for ordinary launches: those whose sizes are
// moderate, and whose buffers are aligned.
type quick struct {
	*ir.Kernel
	limits    analysis.Limits
	multiples analysis.Multiples
	separate  opt.Separation
	items     int // that a thread runs, if the body has bundles
	accesses  []opt.Access
}

func (u *unit) specialise() {
	// The code of tiles for tensor cores has its own quick paths, and is slow to build.
	if tuning := u.target.Tuning; ir.Size(u.k.Body) <= tuning.Kernel && (!u.target.Tensor && u.target.Early == 0 || !ir.Has(u.k.Body, ir.OpMachine)) {
		u.quick = &quick{Kernel: u.k.Clone(), limits: analysis.OrdinaryLimits(u.k)}
		opt.KnowSubGroups(u.quick.Kernel, u.target.SubGroupSize)
		opt.Specialise(u.quick.Kernel, u.quick.limits, tuning.Unrolled)
	}
}

// bundle gives a thread several items, where that pays.
func (u *unit) bundle() {
	if u.quick == nil {
		return
	}
	general, obstacle := opt.NameItem(u.k)
	var ordinary *ir.Kernel
	if obstacle == nil {
		ordinary, obstacle = opt.NameItem(u.quick.Kernel)
	}
	var bundled opt.Bundled
	if obstacle == nil {
		bundled, obstacle = opt.Bundle(ordinary, u.target.Tuning.Vector, u.target.Tuning.Bundled)
	}
	if u.unbundled = obstacle; obstacle == nil {
		ordinary.Body, u.eachItem = bundled.Body, bundled.Checks
		opt.Specialise(ordinary, u.quick.limits, 0)
		u.k, u.quick.Kernel, u.quick.items, u.quick.separate = general, ordinary, bundled.Items, bundled.Separate
	}
}

// strides has short loops make several trips at once.
func (u *unit) strides() {
	q := u.quick
	if q == nil || q.items > 0 {
		return
	}
	k := q.Clone()
	opt.ReuseLoads(k)
	strides := opt.Strides(k, u.target.Tuning.Bundled*2)
	if len(strides) > 0 {
		opt.Specialise(k, q.limits, 0)
	}
	var fetching []*ir.Pos
	if u.target.Tuning.Prefetches {
		fetching = opt.Prefetch(k)
	}
	// Each item decides for itself when to stop, which may hide that they all end up alike.
	if len(strides)+len(fetching) > 0 && isUniform(k) {
		q.Kernel, u.strided, u.fetching = k, strides, fetching
	}
}

// widen is the last that the quick body needs.
func (u *unit) widen() {
	if q := u.quick; q != nil {
		if q.multiples, q.accesses = opt.Widen(q.Kernel, u.target.Tuning.Vector, u.target.Tuning.Shared, q.items > 0); q.items > 0 {
			opt.Tidy(q.Kernel)
		}
		u.k, u.quick = q.join(u.k, q.Kernel), nil
	}
}

// suits appends the test of whether a launch is ordinary.
func (q *quick) suits(b *ir.Builder) *ir.Instr {
	ok := q.limits.Test(b)
	if len(q.multiples) > 0 {
		ok = b.Op(ir.OpAnd, ok, q.multiples.Test(b))
	}
	return q.separate.Test(b, q.Kernel, ok)
}

// join returns a kernel that starts by choosing one of two bodies.
func (q *quick) join(general, ordinary *ir.Kernel) *ir.Kernel {
	if q.items > 0 {
		return lower.Bundles(general, ordinary, q.items, q.suits)
	}
	k := new(*ordinary)
	b := ir.Builder{Pos: &k.Pos}
	choice := b.Typed(ir.OpIf, ir.Void, q.suits(&b))
	choice.Body, choice.Else = ordinary.Body, general.Body
	k.Body = b.List
	return k
}
