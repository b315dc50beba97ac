package main

import (
	"fmt"
	"slices"
	"strings"
)

type kind int

const (
	boolean kind = iota
	integer
	float
	complexNumber
	array
	structure
	pointer
	slice
)

// A typ is a Go type. Two are identical if their names are.
type typ struct {
	name   string
	kind   kind
	bits   int
	signed bool
	elem   *typ
	len    int
	fields []field
}

type field struct {
	name string
	*typ
}

func newInt(name string, bits int, signed bool) *typ {
	return &typ{name: name, kind: integer, bits: bits, signed: signed}
}

func arrayOf(n int, elem *typ) *typ {
	return &typ{name: fmt.Sprintf("[%d]%s", n, elem.name), kind: array, elem: elem, len: n}
}

func pointerTo(elem *typ) *typ { return &typ{name: "*" + elem.name, kind: pointer, elem: elem} }
func sliceOf(elem *typ) *typ   { return &typ{name: "[]" + elem.name, kind: slice, elem: elem} }

func structOf(name string, fields ...field) *typ {
	return &typ{name: name, kind: structure, fields: fields}
}

var (
	boolT       = &typ{name: "bool", kind: boolean}
	intT        = newInt("int", 64, true)
	int8T       = newInt("int8", 8, true)
	int16T      = newInt("int16", 16, true)
	int32T      = newInt("int32", 32, true)
	int64T      = newInt("int64", 64, true)
	uintT       = newInt("uint", 64, false)
	uint8T      = newInt("uint8", 8, false)
	uint16T     = newInt("uint16", 16, false)
	uint32T     = newInt("uint32", 32, false)
	uint64T     = newInt("uint64", 64, false)
	uintptrT    = newInt("uintptr", 64, false)
	levelT      = newInt("parts.Level", 8, true)
	float32T    = &typ{name: "float32", kind: float, bits: 32}
	float64T    = &typ{name: "float64", kind: float, bits: 64}
	complex64T  = &typ{name: "complex64", kind: complexNumber, elem: float32T}
	complex128T = &typ{name: "complex128", kind: complexNumber, elem: float64T}

	vecT  = structOf("parts.Vec", field{"X", float32T}, field{"Y", float32T}, field{"Z", float32T})
	oddT  = structOf("parts.Odd", field{"A", uint8T}, field{"B", int64T}, field{"C", arrayOf(3, int16T)}, field{"D", boolT})
	nestT = structOf("parts.Nest", field{"Tag", levelT}, field{"Vec", vecT}, field{"Rows", arrayOf(2, oddT)}, field{"C", complex64T})
	wideT = structOf("parts.Wide", field{"N", uint16T}, field{"C", complex128T}, field{"F", float64T})
	pairT = structOf("parts.Pair[int16, bool]", field{"First", int16T}, field{"Second", boolT})

	integers = []*typ{
		intT, intT, int8T, int16T, int32T, int64T, uintT, uint8T, uint16T, uint32T, uint64T,
		uintptrT, newInt("parts.Hash", 32, false), levelT,
	}
	otherScalars = []*typ{boolT, float32T, float32T, {name: "parts.Metre", kind: float, bits: 32}, complex64T}
	aggregates   = []*typ{vecT, oddT, nestT, pairT, arrayOf(3, uint8T), arrayOf(2, arrayOf(3, int32T))}
)

// reaches reports whether a value of type t leads to one that want accepts.
func (t *typ) reaches(want func(*typ) bool) bool {
	if want(t) {
		return true
	}
	if t.kind == structure {
		return slices.ContainsFunc(t.fields, func(f field) bool { return f.reaches(want) })
	}
	return t.kind >= array && t.elem.reaches(want)
}

func (t *typ) is(u *typ) bool { return t.name == u.name }
func (t *typ) scalar() bool   { return t.kind < array }
func (t *typ) value() bool    { return t.kind < pointer }
func (t *typ) indexed() bool  { return t.kind == array || t.kind == slice }

func (k kind) of(t *typ) bool { return t.kind == k }

func (g *generator) intType() *typ {
	if g.generic.integer != nil && g.oneIn(3) {
		return g.generic.integer
	}
	return pick(g, integers...)
}

// number reports whether t satisfies kernel.Number.
func (t *typ) number() bool {
	return t.kind == float || t.kind == integer && t.bits >= 32 && t != uintptrT
}

func (g *generator) numberType() *typ {
	for {
		if t := g.scalarType(); t.number() {
			return t
		}
	}
}

func (g *generator) floatType() *typ {
	if g.wide() && g.oneIn(2) {
		return float64T
	}
	return float32T
}

func (g *generator) scalarType() *typ {
	switch {
	case g.wide() && g.oneIn(6):
		return pick(g, float64T, float64T, complex128T)
	case g.generic.float != nil && g.oneIn(8):
		return g.generic.float
	case g.oneIn(3):
		return pick(g, otherScalars...)
	}
	return g.intType()
}

// elementType is a type for a buffer. There are few, because each one adds a
// copy of package gantry's generic code to the program.
func (g *generator) elementType() *typ {
	switch {
	case g.wide() && g.oneIn(10):
		return wideT
	case g.oneIn(3):
		return pick(g, aggregates...)
	}
	return g.scalarType()
}

func (g *generator) valueType() *typ {
	switch {
	case len(g.structs) > 0 && g.oneIn(6):
		return pick(g, g.structs...)
	case g.oneIn(6):
		return arrayOf(1+g.IntN(8), g.scalarType())
	case g.oneIn(3):
		return g.elementType()
	}
	return g.scalarType()
}

func (g *generator) declareStruct() {
	t := structOf(g.global("s"))
	var lines []string
	for i := range 1 + g.IntN(4) {
		f := field{fmt.Sprint("F", i), g.valueType()}
		t.fields = append(t.fields, f)
		lines = append(lines, f.name+" "+f.typ.name)
	}
	g.decls = append(g.decls, fmt.Sprintf("type %s struct {\n%s\n}", t.name, strings.Join(lines, "\n")))
	g.structs = append(g.structs, t)
}
