package main

import (
	"fmt"
	"slices"
)

// A variable is in scope. Pointers are never nil, and slices never empty.
type variable struct {
	name string
	*typ
	depth int  // of its block
	fixed bool // nothing may write to it or through it, or take its address
}

// A scope is what the code at some point of a function can refer to.
type scope struct {
	vars    []variable
	depth   int
	funcs   []*function
	targets []*jumpTarget // innermost last
	leave   func() string // makes a return statement; nil where there may be none
	loops   int
	generic typeParams
	called  bool // the function is to stay a real call, so it has no function literal and copies no slice
}

func (g *generator) declare(name string, t *typ, fixed bool) {
	visible := slices.DeleteFunc(slices.Clone(g.vars), func(v variable) bool { return v.name == name })
	g.vars = append(visible, variable{name, t, g.depth, fixed})
}

// within runs f in a new block.
func (g *generator) within(f func() string) string {
	outer := g.scope
	defer func() { g.scope = outer }()
	g.depth++
	return f()
}

func anyVariable(variable) bool { return true }
func writable(v variable) bool  { return !v.fixed }

// outlives accepts the variables that a pointer of that depth may point into
// without making them escape their block.
func outlives(depth int) func(variable) bool {
	return func(v variable) bool { return !v.fixed && v.depth <= depth }
}

func (g *generator) variable(accept func(variable) bool) (variable, bool) {
	found := slices.DeleteFunc(slices.Clone(g.vars), func(v variable) bool { return !accept(v) })
	if len(found) == 0 {
		return variable{}, false
	}
	// Recent ones are likelier, which makes longer chains of values.
	return found[max(g.IntN(len(found)), g.IntN(len(found)))], true
}

// place returns a variable or a part of one, and its type; nil if there is none.
func (g *generator) place(root func(variable) bool, want func(*typ) bool, depth int) (string, *typ) {
	v, ok := g.variable(func(v variable) bool { return root(v) && v.reaches(want) })
	if !ok {
		return "", nil
	}
	return g.descend(v.name, v.typ, want, depth)
}

func (g *generator) descend(x string, t *typ, want func(*typ) bool, depth int) (string, *typ) {
	deeper := func(u *typ) bool { return u != t && want(u) }
	for !want(t) || t.reaches(deeper) && !g.oneIn(3) {
		switch t.kind {
		case pointer:
			if t = t.elem; want(t) || g.oneIn(4) {
				x = "(*" + x + ")"
			}
		case structure:
			f := pick(g, slices.DeleteFunc(slices.Clone(t.fields), func(f field) bool { return !f.reaches(want) })...)
			x, t = x+"."+f.name, f.typ
		default:
			x, t = x+"["+g.index(x, t, depth)+"]", t.elem
		}
	}
	return x, t
}

// index returns an index that is in range for x.
func (g *generator) index(x string, t *typ, depth int) string {
	switch {
	case depth <= 0 && t.kind == slice:
		return pick(g, "0", "len("+x+")-1", "len("+x+")/2")
	case t.kind == slice:
		return fmt.Sprintf("uint(%s)%%uint(len(%s))", g.expr(g.intType(), depth-1), x)
	case depth <= 0 || g.oneIn(3):
		return fmt.Sprint(g.IntN(t.len))
	}
	switch i := g.intType(); {
	case t.len&(t.len-1) == 0:
		return fmt.Sprintf("%s&%d", g.expr(i, depth-1), t.len-1)
	case i.signed:
		return fmt.Sprintf("min(max(%s, 0), %d)", g.expr(i, depth-1), t.len-1)
	default:
		return fmt.Sprintf("%s%%%d", g.expr(i, depth-1), t.len)
	}
}

// reference returns a pointer or slice of type t into a variable that root
// accepts, or "" if there is none.
func (g *generator) reference(t *typ, root func(variable) bool) string {
	if t.kind == pointer {
		if v, ok := g.variable(func(v variable) bool { return root(v) && v.is(t) }); ok && g.oneIn(4) {
			return v.name
		}
		if x, found := g.place(root, t.elem.is, 1); found != nil {
			return "&" + x
		}
		return ""
	}
	x, found := g.place(root, func(u *typ) bool { return u.indexed() && u.elem.is(t.elem) }, 1)
	if found == nil {
		return ""
	}
	switch i := g.index(x, found, 1); g.IntN(4) {
	case 0:
		return x + "[" + i + ":]"
	case 1:
		return x + "[:(" + i + ")+1]"
	case 2:
		return x + "[" + i + ":][:1]"
	}
	return x + "[:]"
}

// referenceType returns the type of a pointer or slice that can be had.
func (g *generator) referenceType() *typ {
	if _, t := g.place(writable, (*typ).indexed, 0); t != nil && g.oneIn(2) {
		return sliceOf(t.elem)
	}
	if _, t := g.place(writable, (*typ).value, 0); t != nil {
		return pointerTo(t)
	}
	return nil
}
