package main

import (
	"fmt"
	"strings"
)

// typeParams are those of a generic kernel, with the arguments of its one instance.
type typeParams struct {
	names, constraints, args []string

	integer, float *typ
	operation      *function // a method of the parameter op
}

func (p *typeParams) add(name, constraint, arg string) {
	p.names, p.constraints, p.args = append(p.names, name), append(p.constraints, name+" "+constraint), append(p.args, arg)
}

func (p *typeParams) declaration() string { return bracketed(p.constraints) }
func (p *typeParams) use() string         { return bracketed(p.names) }

func bracketed(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

// declareTypeParams makes the kernel generic. Only its own body may be written afterwards.
func (g *generator) declareTypeParams() {
	if g.oneIn(2) {
		g.declareOperation()
	}
	like := func(name string, t *typ) *typ {
		arg := t.name
		if g.oneIn(2) {
			arg = g.global("n")
			g.decls = append(g.decls, "type "+arg+" "+t.name)
		}
		g.generic.add(name, "~"+t.name, arg)
		param := *t
		param.name = name
		return &param
	}
	g.generic.integer = like("N", pick(g, intT, int8T, int16T, int32T, int64T, uint8T, uint32T, uint64T))
	if g.oneIn(2) {
		g.generic.float = like("F", g.floatType())
	}
}

// declareOperation gives the kernel a parameter that it knows only by a method.
func (g *generator) declareOperation() {
	g.declareStruct()
	receiver := g.structs[len(g.structs)-1]
	g.budget = 3
	f := g.function(receiver, g.shortBody)
	list := func(types []*typ) (s string) {
		for _, t := range types {
			s += t.name + ", "
		}
		return s
	}
	g.generic.add("Op", fmt.Sprintf("interface{ %s(*parts.Trace, %s) (%s) }", f.name, list(f.params[1:]), list(f.results)), receiver.name)
	g.generic.operation = &function{name: "op." + f.name, params: f.params[1:], results: f.results, cost: f.cost}
	g.funcs = append(g.funcs, g.generic.operation)
}

// launcher returns a function with that body, in which the names of the type parameters stand for
// their arguments. For some, gen has to find the instance through a generic caller.
func (g *generator) launcher(body string) string {
	p := g.generic
	if len(p.names) > 0 && g.oneIn(2) {
		name := g.global("run")
		g.decls = append(g.decls, fmt.Sprintf("func %s%s(r *compare.Run) error {\n%s\n}", name, p.declaration(), body))
		return name + bracketed(p.args)
	}
	for i, name := range p.names {
		body = "type " + name + " = " + p.args[i] + "\n" + body
	}
	return "func(r *compare.Run) error {\n" + body + "\n}"
}
