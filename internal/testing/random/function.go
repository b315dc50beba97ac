package main

import (
	"fmt"
	"slices"
	"strings"
)

// A function is one that the generator has written. All but closures take the
// trace after their receiver.
type function struct {
	name    string
	method  bool // params[0] is the receiver
	closure bool
	params  []*typ
	results []*typ
	cost    int // its statements, which each call takes from the budget
}

// pure reports whether a call can change nothing that an expression reads.
func (f *function) pure() bool {
	return !f.closure && len(f.results) == 1 && !slices.ContainsFunc(f.params, func(t *typ) bool { return !t.value() })
}

func (g *generator) declareFunction() {
	var receiver *typ
	if len(g.structs) > 0 && g.oneIn(2) {
		t := pick(g, g.structs...)
		receiver = pick(g, t, pointerTo(t))
	}
	g.budget = 2 + g.IntN(4)
	g.funcs = append(g.funcs, g.function(receiver, g.shortBody))
}

func (g *generator) shortBody() string { return g.statements(1 + g.IntN(4)) }

// function declares a function, or a method if receiver is not nil.
func (g *generator) function(receiver *typ, body func() string) *function {
	f := &function{name: g.global("f"), params: []*typ{intT}}
	if f.method = receiver != nil; f.method {
		f.params = []*typ{receiver, intT}
	}
	for range g.IntN(3) {
		t := pick(g, g.palette...)
		f.params = append(f.params, pick(g, t, t, pointerTo(t), sliceOf(t)))
	}
	for range pick(g, 0, 1, 1, 1, 2, 3) {
		f.results = append(f.results, pick(g, g.palette...))
	}
	params, rest := g.define(f, body)
	of := ""
	if f.method {
		of, params = "("+params[0]+") ", params[1:]
	}
	g.decls = append(g.decls, fmt.Sprintf("func %s%s(tr *parts.Trace, %s) %s", of, f.name, strings.Join(params, ", "), rest))
	return f
}

func (g *generator) closure() string {
	if g.called {
		return ""
	}
	f := &function{name: g.local("do"), closure: true}
	for range g.IntN(3) {
		f.params = append(f.params, g.scalarType())
	}
	for range g.IntN(3) {
		f.results = append(f.results, g.scalarType())
	}
	params, rest := g.define(f, g.shortBody)
	g.funcs = append(slices.Clip(g.funcs), f)
	return fmt.Sprintf("%s := func(%s) %s\n%s", f.name, strings.Join(params, ", "), rest, g.useCall(f))
}

// define writes a function's parameters, and then its results and body.
func (g *generator) define(f *function, statements func() string) (params []string, rest string) {
	before := g.budget
	rest = g.within(func() string {
		g.targets = nil
		for _, t := range f.params {
			name := g.local("a")
			params = append(params, name+" "+t.name)
			g.declare(name, t, false)
		}
		named := g.oneIn(2)
		var results []string
		for _, t := range f.results {
			name := ""
			if named {
				name = g.local("r")
				g.declare(name, t, false)
			}
			results = append(results, name+" "+t.name)
		}
		g.leave = func() string {
			var values []string
			for _, t := range f.results {
				values = append(values, g.operand(t, nesting))
			}
			return "return " + strings.Join(values, ", ")
		}
		body := statements()
		if named && g.oneIn(2) {
			body += "\nreturn"
		} else {
			body += "\n" + g.leave()
		}
		return "(" + strings.Join(results, ", ") + ") {\n" + body + "\n}"
	})
	f.cost = before - g.budget
	return params, rest
}

// call returns a call of f, or "" if some pointer or slice cannot be had.
func (g *generator) call(f *function, depth int) string {
	var args []string
	for _, t := range f.params {
		if t.value() {
			args = append(args, g.expr(t, depth))
		} else if x := g.reference(t, writable); x != "" {
			args = append(args, x)
		} else {
			return ""
		}
	}
	g.budget -= f.cost
	name := f.name
	if f.method {
		name, args = "("+pick(g, args[0], strings.TrimPrefix(args[0], "&"))+")."+name, args[1:]
	}
	if !f.closure {
		args = append([]string{"tr"}, args...)
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

func (g *generator) pureCall(t *typ, depth int) string {
	for _, f := range g.funcs {
		if g.budget > 0 && f.pure() && f.results[0].is(t) {
			return g.call(f, depth)
		}
	}
	return ""
}

func (g *generator) callStatement() string {
	if len(g.funcs) == 0 || g.budget <= 0 {
		return ""
	}
	return g.useCall(pick(g, g.funcs...))
}

// useCall puts the results of a call in new variables. The call may write to
// any old one, and Go does not say whether an index would be read before that.
func (g *generator) useCall(f *function) string {
	call := g.call(f, 1)
	if call == "" || len(f.results) == 0 {
		return call
	}
	var names []string
	for _, t := range f.results {
		names = append(names, g.local("v"))
		g.declare(names[len(names)-1], t, false)
	}
	return strings.Join(names, ", ") + " := " + call
}
