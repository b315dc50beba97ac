package lower

import (
	"cmp"
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// Checks replaces every check with control flow that ends in one OpFault, and
// lists the places that can fail in Sites, after the given ones.
//
// An item that fails goes to the end of the kernel, unless others would wait for
// it. Then it skips all but what steers it to the next barrier, where the group
// votes and ends together. So no item passes a barrier after a failure in its
// group, and none works with what the failed item did not write. Sub-group
// operations vote in the same way, among their own items.
//
// An ordinary body is one for lengths below 2³¹.
func Checks(k *ir.Kernel, sites []devimage.Site, ordinary bool) {
	if numberSites(k, slices.Clone(sites)); !ir.Contains(k.Body, isCheck) {
		return
	}
	c := checker{site: &ir.Var{Name: "site", Type: ir.I32}, bounded: findBounded(k.Body, ordinary)}
	if ir.Contains(k.Body, isCollective) {
		c.uniform, c.steers = analysis.FindUniformity(k), findSteering(k)
	}
	c.k, c.barriers = k, ir.Contains(k.Body, isBarrier)
	c.b.Pos = &k.Pos
	if c.steers == nil {
		c.alone()
		return
	}
	c.shareValues()
	c.b.Block(func(end *ir.Instr) {
		c.end = end
		// A failed item may meet a return on its way, and has yet to report.
		for in := range ir.Walk(k.Body) {
			if in.Op == ir.OpReturn {
				in.Op, in.Target = ir.OpBreak, end
			}
		}
		c.list(k.Body)
	})
	c.b.Pos = &k.Pos
	site := c.b.Get(c.site)
	c.b.If(c.b.Op(ir.OpLtS, ir.Zero(ir.I32), site), func() { c.b.Typed(ir.OpFault, ir.Void, site) }, nil)
	k.Body = c.b.List
}

// alone lowers a kernel whose items never wait for each other. Only those that
// fail get to its end.
func (c *checker) alone() {
	c.b.Block(func(failed *ir.Instr) {
		if c.b.List = c.branchOut(c.k.Body, failed); !ir.Leaves(c.b.List) {
			c.b.Return()
		}
	})
	c.b.Typed(ir.OpFault, ir.Void, c.b.Get(c.site))
	c.k.Body = c.b.List
}

func isCheck(in *ir.Instr) bool   { return in.Op == ir.OpCheck }
func isBarrier(in *ir.Instr) bool { return in.Op == ir.OpBarrier }

// numberSites gives each check the index of its site as its Imm.
func numberSites(k *ir.Kernel, sites []devimage.Site) {
	numbers := map[devimage.Site]int64{}
	for i, site := range sites {
		numbers[site] = int64(i)
	}
	for in := range ir.Walk(k.Body) {
		if !isCheck(in) {
			continue
		}
		site := cmp.Or(in.Pos, &k.Pos).Site(in.Reason)
		if _, ok := numbers[site]; !ok {
			numbers[site], sites = int64(len(sites)), append(sites, site)
		}
		in.Imm = numbers[site]
	}
	k.Sites = sites
}

type checker struct {
	k        *ir.Kernel
	b        ir.Builder
	uniform  *analysis.Uniformity
	steers   map[*ir.Instr]bool
	barriers bool
	bounded  map[*ir.Instr]bounded

	site *ir.Var // 0, or 1 + the site that failed, or -1 after a failure in the sub-group
	end  *ir.Instr
	doubt
}

// A doubt says who may have failed without the others knowing.
type doubt struct{ group, subGroup bool }

func (d doubt) or(e doubt) doubt { return doubt{d.group || e.group, d.subGroup || e.subGroup} }

// runs splits a list into single steering instructions and the runs between them.
func (c *checker) runs(list []*ir.Instr) [][]*ir.Instr {
	var runs [][]*ir.Instr
	for len(list) > 0 {
		n := slices.IndexFunc(list, func(in *ir.Instr) bool { return c.steers[in] })
		if n < 0 {
			n = len(list)
		}
		n = max(n, 1)
		runs, list = append(runs, list[:n]), list[n:]
	}
	return runs
}

// shareValues passes through variables the values that are used after their
// run, which is about to become a list of its own.
func (c *checker) shareValues() {
	vars := map[*ir.Instr]*ir.Var{}
	var earlier analysis.Scoped[*ir.Instr, bool]
	use := func(in *ir.Instr) {
		for i, a := range in.Args {
			if a.IsConst() || !earlier.Get(a) {
				continue
			}
			if vars[a] == nil {
				vars[a] = &ir.Var{Name: "kept", Type: a.Type}
			}
			in.Args[i] = &ir.Instr{Op: ir.OpGet, Type: a.Type, Var: vars[a]}
			vars[in.Args[i]] = nil
		}
	}
	var visit func(list []*ir.Instr)
	visit = func(list []*ir.Instr) {
		for _, run := range c.runs(list) {
			if c.steers[run[0]] {
				visit(run[0].Body)
				visit(run[0].Else)
				use(run[0])
				continue
			}
			for in := range ir.Walk(run) {
				use(in)
			}
			for _, in := range run {
				if in.Type != ir.Void {
					earlier.Set(in, true)
				}
			}
		}
	}
	visit(c.k.Body)
	c.k.Body = ir.Rewrite(c.k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		for _, a := range in.Args {
			if v, ok := vars[a]; ok && v == nil {
				c.steers[b.Add(a)] = c.steers[in]
			}
		}
		if vars[in] == nil {
			return in
		}
		b.Set(vars[in], b.Add(in))
		return nil
	})
}

func (c *checker) list(list []*ir.Instr) {
	for _, run := range c.runs(list) {
		if c.b.Pos = run[0].Pos; c.steers[run[0]] {
			c.steer(run[0])
		} else {
			c.skippable(run)
		}
	}
}

func (c *checker) failed() *ir.Instr { return c.b.Op(ir.OpNe, c.b.Get(c.site), ir.Zero(ir.I32)) }

// skippable appends a run that failed items stay out of, and that a failure leaves.
func (c *checker) skippable(run []*ir.Instr) {
	for len(run) > 0 && harmless(run[0]) {
		c.b.Add(run[0])
		run = run[1:]
	}
	fails := ir.Contains(run, isCheck)
	if !fails && !c.group {
		c.b.List = append(c.b.List, run...)
		return
	}
	c.b.Block(func(skip *ir.Instr) {
		if c.group {
			c.b.BreakIf(c.failed(), skip)
		}
		c.b.List = append(c.b.List, c.branchOut(run, skip)...)
	})
	c.doubt = c.or(doubt{fails, fails})
}

func harmless(in *ir.Instr) bool {
	return in.Op.IsPure() && !in.Op.Divides() || in.Op == ir.OpGet || in.Op == ir.OpSet
}

// steer appends an instruction that every item runs.
func (c *checker) steer(in *ir.Instr) {
	switch op := in.Op; {
	case op == ir.OpBarrier && c.group:
		c.voteInGroup()
		return
	case op.IsCollective() && op != ir.OpBarrier && c.subGroup:
		c.voteInSubGroup(nil)
	case op == ir.OpIf:
		before := c.doubt
		in.Body = c.b.Nested(func() { c.list(in.Body) })
		before, c.doubt = c.doubt, before
		in.Else = c.b.Nested(func() { c.list(in.Else) })
		c.doubt = c.or(before)
	case op == ir.OpBlock, op == ir.OpLoop:
		fails := ir.Contains(in.Body, isCheck)
		anywhere := c.or(doubt{fails, fails})
		in.Body = c.b.Nested(func() {
			if op == ir.OpLoop {
				c.doubt = anywhere
				c.voteEachTrip(in)
			}
			c.list(in.Body)
		})
		c.doubt = anywhere
	case !c.group:
	case op.IsAccess():
		c.guardAccess(in)
		return
	case op.Divides():
		c.guardDivision(in)
	}
	c.b.Add(in)
}

// voteEachTrip ends a loop that a failed check was meant to end.
func (c *checker) voteEachTrip(loop *ir.Instr) {
	switch {
	case !c.group || slices.ContainsFunc(loop.Body, isBarrier):
	case c.barriers && c.uniform.WholeGroupLoops(loop), ir.Contains(loop.Body, isBarrier):
		c.voteInGroup()
	default:
		c.voteInSubGroup(loop)
	}
}

func (c *checker) voteInGroup() {
	c.b.BreakIf(c.b.Typed(ir.OpBarrierAny, ir.Bool, c.failed()), c.end)
	c.doubt = doubt{}
}

// voteInSubGroup spreads a failure to the sub-group, which then leaves loop, if any.
func (c *checker) voteInSubGroup(loop *ir.Instr) {
	b := &c.b
	b.If(b.Op(ir.OpNe, b.Typed(ir.OpBallot, ir.I64, c.failed()), ir.Zero(ir.I64)), func() {
		if !c.barriers {
			b.Break(c.end)
			return
		}
		b.Set(c.site, b.Op(ir.OpSelect, c.failed(), b.Get(c.site), ir.Const(ir.I32, -1)))
		if loop != nil {
			b.Break(loop)
		}
	}, nil)
	c.doubt = doubt{group: c.barriers}
}

// guardAccess appends an access that is safe even if its check has failed. All
// the items that need to agree on it compute the same offset.
func (c *checker) guardAccess(in *ir.Instr) {
	b, t := &c.b, in.Args[0].Type
	size := ir.Const(t, int64(in.Mem.Size))
	if in.Mem.Space == ir.Global {
		length := b.Add(&ir.Instr{Op: ir.OpLen, Type: ir.I64, Mem: in.Mem})
		size = b.Op(ir.OpMul, length, ir.Const(t, int64(c.k.Params[in.Mem.Param].Size)))
	}
	access := *in
	access.Args = slim.Clone(in.Args)
	access.Args[0], access.Imm = b.Op(ir.OpAdd, in.Args[0], ir.Const(t, in.Imm)), 0
	access.Args[0] = b.Op(ir.OpAnd, access.Args[0], ir.Const(t, int64(-in.Width)))
	inside := b.Op(ir.OpLtU, access.Args[0], size)
	if in.Op == ir.OpStore {
		b.If(inside, func() { b.Add(&access) }, nil)
		return
	}
	loaded := &ir.Var{Name: "loaded", Type: in.Type}
	b.If(inside, func() { b.Set(loaded, b.Add(&access)) }, func() { b.Set(loaded, ir.Zero(in.Type)) })
	*in = ir.Instr{Op: ir.OpGet, Type: in.Type, Var: loaded}
	b.Add(in)
}

// guardDivision keeps a division from trapping after its check has failed.
func (c *checker) guardDivision(in *ir.Instr) {
	b, x, y := &c.b, in.Args[0], in.Args[1]
	bad := b.Op(ir.OpEq, y, ir.Zero(y.Type))
	if in.Op == ir.OpDivS || in.Op == ir.OpRemS {
		least := b.Op(ir.OpEq, x, ir.Const(x.Type, -1<<(8*x.Type.Size()-1)))
		bad = b.Op(ir.OpOr, bad, b.Op(ir.OpAnd, least, b.Op(ir.OpEq, y, ir.Const(y.Type, -1))))
	}
	in.Args[1] = b.Op(ir.OpSelect, bad, ir.Const(y.Type, 1), y)
}
