package lower

import (
	"slices"

	"github.com/gantry-go/gantry/internal/compiler/analysis"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/slim"
)

// A pipeline is a loop whose loads start some trips early. Each of its tiles has a copy in each
// of several stages, which the trips use in turn.
//
// A scout runs ahead of the loop with variables of its own. It is a copy of all that decides
// the loads, and stops for good at the first trip that would leave or fail a check. The loop makes
// the trips that the scout has finished, with no test of its own. Then the last trip leaves, or fails.
type pipeline struct {
	loop     *ir.Instr
	scouted  map[*ir.Instr]bool // of the loop's own list
	lastExit int
	tiles    []*tile
	bytes    int // of a stage
	stages   int

	sure    bool // no check is left in the loop
	overlap bool // its product goes on during the next trip
}

func isTileOp(in *ir.Instr) bool { return in.TileOp() != "" }

// pipeline rebuilds the loops that can be pipelines, and the epilogues that can then use their stages.
func (x *tiler) pipeline() {
	all := x.findPipelines()
	if len(all) == 0 {
		return
	}
	x.stages = &ir.Memory{Name: "stages", Space: ir.Shared, Align: swizzle}
	x.ownBarriers, x.sure, x.phases = map[*ir.Instr]bool{}, map[*ir.Instr]bool{}, map[*ir.Instr]phase{}
	for _, p := range all {
		x.stages.Size = max(x.stages.Size, p.stages*p.bytes+swizzle)
		x.rebuild(p)
	}
	x.k.Body = ir.Rewrite(x.k.Body, func(b *ir.Builder, in *ir.Instr) *ir.Instr {
		if x.Builder = b; in.Op == ir.OpLoop {
			if e, ok := x.findEpilogue(in); ok && x.stageEpilogue(e) {
				return nil
			}
		}
		return in
	})
}

// findPipelines returns the loops that can be pipelines, if they all have room.
func (x *tiler) findPipelines() (all []*pipeline) {
	if !x.Tensor || len(Sized(x.k)) > 0 || ir.Contains(x.k.Body, func(in *ir.Instr) bool { return in.Op.IsAccess() && in.Mem == nil }) {
		return nil
	}
	uniform := analysis.FindUniformity(x.k)
	others, registers := x.k.Footprint(ir.Shared), 56 // beside the sums
	for _, t := range x.tiles {
		if m := t.mem; m.Space == ir.Shared {
			others += m.Room()
		} else {
			registers += m.Size / 4
		}
	}
	for in := range ir.Walk(x.k.Body) {
		if p := (&pipeline{loop: in}); in.Op == ir.OpLoop && x.findTiles(p) && onlyReads(in) && p.findScouted(uniform) {
			for _, t := range p.tiles {
				others -= t.mem.Room()
				p.bytes += x.bytesInStage(t)
			}
			all = append(all, p)
		}
	}
	// More stages must not cost a compute unit one of the groups that its 65,536 registers allow.
	groups := min(max(1<<16/(x.k.Items()*registers), 1), 3)
	room := func(groups int) int { return (x.Room+1024)/groups - 1024 - others - swizzle }
	for _, p := range all {
		if p.stages = min(max(room(groups)/p.bytes, 3), 4, room(1)/p.bytes); p.stages < 2 {
			return nil
		}
		// Overlapping takes a stage from the loads, which need two.
		p.overlap = p.overlap && p.sure && p.stages > 3
	}
	return all
}

// bytesInStage keeps the next tile aligned.
func (x *tiler) bytesInStage(t *tile) int {
	if x.Warpgroups && x.panel(t) == 0 {
		return (t.rows*t.pitch() + swizzle - 1) &^ (swizzle - 1)
	} else if x.Warpgroups {
		return max(t.rows*t.cols*t.size(), swizzle)
	}
	return t.rows * t.pitch()
}

// findTiles reports whether each trip loads some tiles from buffers, which only the rest of that trip uses.
func (x *tiler) findTiles(p *pipeline) bool {
	inside, others := map[*ir.Instr]bool{}, 0
	for _, top := range p.loop.Body {
		for in := range ir.Walk([]*ir.Instr{top}) {
			switch in.TileOp() {
			case "", ir.TileNew:
			case ir.TileLoad:
				t := x.operand(in, 0)
				if in != top || !isBuffer(in.Args[1]) || slices.Contains(p.tiles, t) {
					return false
				}
				p.tiles, inside[in] = append(p.tiles, t), true
			case ir.TileMulAdd:
				a, b := x.factors(in)
				inside[in] = !x.loadsLater(p, top, a.tile) && !x.loadsLater(p, top, b.tile)
				p.overlap = in == top && x.panel(b.tile) > 0 && !a.inRegisters
				fallthrough
			default:
				others++
			}
		}
	}
	p.overlap = p.overlap && others == 1
	return len(p.tiles) > 0 && !ir.Contains(x.k.Body, func(in *ir.Instr) bool {
		return isTileOp(in) && in.TileOp() != ir.TileNew && !inside[in] &&
			slices.ContainsFunc(in.Args, func(a *ir.Instr) bool { return slices.Contains(p.tiles, x.tiles[a.Mem]) })
	})
}

func (x *tiler) loadsLater(p *pipeline, top *ir.Instr, t *tile) bool {
	return ir.Contains(p.loop.Body[slim.Index(p.loop.Body, top):], func(in *ir.Instr) bool { return in.TileOp() == ir.TileLoad && x.operand(in, 0) == t })
}

func isBuffer(ref *ir.Instr) bool {
	return ref.Op == ir.OpRef && ref.Mem != nil && ref.Mem.Space == ir.Global
}

// onlyReads reports whether nothing in a loop can change what it loads, or wait for others to change it.
//
//go:noinline
func onlyReads(loop *ir.Instr) bool {
	return !ir.Contains(loop.Body, func(in *ir.Instr) bool {
		return in.Op.Writes() && !in.Touches(ir.Private) || in.Op.IsAtomic() || in.Op == ir.OpBarrier || in.Op == ir.OpFence ||
			in.Op == ir.OpPrint || in.Op == ir.OpCall && !isTileOp(in)
	})
}

// findScouted reports whether a scout can tell the loads, the exits, and the checks ahead of the last load.
func (p *pipeline) findScouted(uniform *analysis.Uniformity) bool {
	body, inside := p.loop.Body, map[*ir.Instr]bool{}
	for in := range ir.Walk(body) {
		inside[in] = true
	}
	p.scouted, p.sure, p.lastExit = map[*ir.Instr]bool{}, true, -1
	var scout func(in *ir.Instr) bool
	scout = func(in *ir.Instr) bool {
		if !inside[in] || p.scouted[in] {
			return true
		}
		p.scouted[in] = true
		if !slim.Contains(body, in) || in.Op == ir.OpResult || in.Op.IsCollective() || in.Op == ir.OpLoad && in.Touches(ir.Private) {
			return false
		}
		return !slices.ContainsFunc(in.Args, func(a *ir.Instr) bool { return !uniform.WholeGroupHas(a) || !scout(a) }) &&
			(in.Op != ir.OpGet || !ir.Contains(body, func(set *ir.Instr) bool { return set.Op == ir.OpSet && set.Var == in.Var && !scout(set) }))
	}
	loads := len(p.tiles)
	for i, top := range body {
		switch {
		case top.IsExit(), top.TileOp() == ir.TileLoad, isCheck(top) && loads > 0:
			if top.IsExit() {
				p.lastExit = i
			} else if !isCheck(top) {
				loads--
			}
			if !scout(top) {
				return false
			}
		case ir.Contains(body[i:i+1], func(in *ir.Instr) bool {
			return isCheck(in) && loads > 0 || in.Op == ir.OpReturn || in.Op == ir.OpBreak && !inside[in.Target]
		}):
			return false
		case ir.Contains(body[i:i+1], isCheck):
			p.sure = false
		}
	}
	return p.lastExit >= 0 && !ir.Contains(body[:p.lastExit+1], isTileOp)
}

// rebuild makes the loop a block, which its exits leave as they did.
func (x *tiler) rebuild(p *pipeline) {
	body := p.loop.Body
	reading, writing, ahead := &ir.Var{Name: "reading", Type: ir.I32}, &ir.Var{Name: "writing", Type: ir.I32}, &ir.Var{Name: "ahead", Type: ir.I32}
	at := 0
	for _, t := range p.tiles {
		t.mem, t.at, t.reading, t.writing = x.stages, at, reading, writing
		at += x.bytesInStage(t)
	}
	next := func(stage *ir.Var) {
		after := x.With(ir.OpAdd, x.Get(stage), int64(p.bytes))
		x.Set(stage, x.Op(ir.OpSelect, x.With(ir.OpEq, after, int64(p.stages*p.bytes)), i32(0), after))
	}
	// The stage that a trip fills must be one whose product every warp has seen end.
	lead := p.stages - 1
	if p.overlap {
		lead--
	}
	first, behind := body[slices.IndexFunc(body, isTileOp)], false
	if i := slices.IndexFunc(body, func(in *ir.Instr) bool { return in.TileOp() == ir.TileMulAdd }); i >= 0 && x.panel(x.operand(body[i], 3)) > 0 {
		first, behind = body[i], true
	}
	part := func(phases phase) {
		in := x.Add(first.Copy(map[*ir.Instr]*ir.Instr{}))
		x.phases[in] = phases
	}

	x.Builder = &ir.Builder{Pos: p.loop.Pos}
	x.ownBarrier() // the stages may have been in use
	for _, v := range []*ir.Var{reading, writing, ahead} {
		x.Set(v, i32(0))
	}
	scoutTrip := x.newScout(p, ahead)
	load := func() {
		scoutTrip()
		x.endCopy()
		next(writing)
	}
	x.Count(i32(lead), ir.OpLeS, func(_, _ *ir.Instr) { load() })
	if p.overlap {
		part(takeSums)
	}
	x.Loop(func(end *ir.Instr) {
		x.BreakIf(x.With(ir.OpEq, x.Get(ahead), 0), end)
		x.Set(ahead, x.With(ir.OpSub, x.Get(ahead), 1))
		x.awaitCopies(lead - 1)
		x.fenceForWarpgroups()
		x.ownBarriers[x.ownBarrier()] = true
		for _, in := range body {
			switch {
			case in == first && behind: // the loads start while it runs
				x.phases[x.Add(in)] = takeSums | startProduct
				if load(); p.overlap {
					x.phases[in] = startProduct
					x.awaitProducts(1)
				} else {
					part(returnSums)
				}
				continue
			case in == first:
				load()
			}
			if !p.scouted[in] || !in.IsExit() && !isCheck(in) && !isTileOp(in) {
				x.Add(in)
			}
		}
		next(reading)
	})
	if p.overlap {
		part(returnSums)
	}
	copies := map[*ir.Instr]*ir.Instr{}
	for i, in := range body {
		if i <= p.lastExit || p.scouted[in] && !isTileOp(in) {
			x.Add(in.Copy(copies))
		}
	}
	for in := range ir.Walk(body) {
		x.sure[in] = p.sure
	}
	p.loop.Op, p.loop.Body = ir.OpBlock, x.List
}

// newScout appends the start of a scout. It returns what appends one of its trips, which counts itself in done.
func (x *tiler) newScout(p *pipeline, done *ir.Var) (trip func()) {
	body, going, own := p.loop.Body, &ir.Var{Name: "going", Type: ir.Bool}, map[*ir.Var]*ir.Var{}
	x.Set(going, ir.ConstBool(true))
	for _, in := range body {
		if p.scouted[in] && in.Var != nil && own[in.Var] == nil {
			own[in.Var] = new(*in.Var)
			x.Set(own[in.Var], x.Get(in.Var))
		}
	}
	trial := x.Nested(func() {
		x.Block(func(stop *ir.Instr) {
			goes, copies := x.Get(going), map[*ir.Instr]*ir.Instr{}
			var loads []*ir.Instr
			test := func() {
				x.Set(going, goes)
				x.BreakIf(x.Op(ir.OpNot, goes), stop)
			}
			for _, in := range body {
				if !p.scouted[in] {
					continue
				}
				switch in = in.Copy(copies); {
				case in.Op == ir.OpIf:
					goes = x.Op(ir.OpAnd, goes, x.Op(ir.OpNot, in.Args[0]))
				case isCheck(in):
					goes = x.Op(ir.OpAnd, goes, in.Args[0])
				case isTileOp(in):
					loads = append(loads, in)
				default:
					if !harmless(in) {
						test()
					}
					x.Add(in).Var = own[in.Var]
				}
			}
			test()
			x.startLoads(loads...)
			x.Set(done, x.With(ir.OpAdd, x.Get(done), 1))
		})
	})
	x.hoist(trial[0])
	return func() { x.List = append(x.List, ir.CloneList(trial)...) }
}

// hoist takes what is the same each time out of a block and its first branches, and appends it. NVIDIA's compiler would not.
func (x *tiler) hoist(block *ir.Instr) {
	varies := map[*ir.Instr]bool{}
	var visit func(in *ir.Instr)
	visit = func(in *ir.Instr) {
		var kept []*ir.Instr
		for _, in := range in.Body {
			if in.Op.IsPure() && harmless(in) && !slices.ContainsFunc(in.Args, func(a *ir.Instr) bool { return varies[a] }) {
				x.Add(in)
				continue
			}
			if varies[in], kept = true, append(kept, in); in.Op == ir.OpIf {
				visit(in)
			}
		}
		in.Body = kept
	}
	visit(block)
}

// ownBarrier appends a barrier at which loads may stay under way.
func (x *tiler) ownBarrier() *ir.Instr {
	barrier := x.Typed(ir.OpBarrier, ir.Void)
	x.ownBarriers[barrier] = false
	return barrier
}
