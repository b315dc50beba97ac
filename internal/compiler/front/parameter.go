package front

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/marks"
	"github.com/gantry-go/gantry/internal/goabi"
)

// A Part is a piece of a parameter that a launch takes as one argument: the whole
// of it, unless it is a struct or an array that holds a slice.
type Part struct {
	Selector string // as in ".Rows[1]"
	Type     types.Type
	Path     []int // of fields and elements
	Whole    bool  // it is one argument; if not, its own parts follow
}

// maxParts is more than the parameters have room for.
const maxParts = 1000

// HoldsSlice reports whether t is a struct or an array with a slice in it.
func HoldsSlice(t types.Type) bool { return !is[*types.Slice](t) && holds(t, is[*types.Slice]) }

// Parts lists a type's parts, each before those within it. It leaves out blank fields.
func Parts(t types.Type) (all []Part) {
	var add func(p Part)
	add = func(p Part) {
		p.Whole = !HoldsSlice(p.Type)
		if all = append(all, p); p.Whole {
			return
		}
		within := func(selector string, t types.Type, i int) {
			add(Part{Selector: p.Selector + selector, Type: t, Path: append(slices.Clip(p.Path), i)})
		}
		switch u := p.Type.Underlying().(type) {
		case *types.Array:
			for i := 0; i < int(u.Len()) && len(all) < maxParts; i++ {
				within(fmt.Sprint("[", i, "]"), u.Elem(), i)
			}
		case *types.Struct:
			for i := range u.NumFields() {
				if f := u.Field(i); f.Name() != "_" {
					within("."+f.Name(), f.Type(), i)
				}
			}
		}
	}
	add(Part{Type: t})
	return all
}

func (b *builder) parameter(v *types.Var) value {
	b.move(v.Pos())
	t, parts := b.frame.concrete(v.Type()), Parts(v.Type())
	if parts[0].Whole {
		return b.argument(v.Name(), v.Type())
	}
	var whole place
	if !b.attempt(b.decl.Func.Name, func() { whole = b.spill(v.Name(), b.zero(t)) }) {
		for _, part := range parts {
			if part.Whole {
				b.attempt(b.decl.Func.Name, func() { b.argument(v.Name()+part.Selector, part.Type) })
			}
		}
		panic(refusal{})
	}
	complete := true
	for _, part := range parts {
		if named, ok := types.Unalias(part.Type).(*types.Named); ok && !part.Whole &&
			slices.ContainsFunc(slices.Collect(named.TypeArgs().Types()), func(t types.Type) bool { return holds(t, is[*types.Slice]) }) {
			b.refuse("a launcher has no type for %s, whose type argument holds a slice; make the slice a field, as in []T", b.name(named))
		}
		p := whole
		for _, i := range part.Path {
			if is[*types.Struct](p.typ) {
				p = b.field(p, i)
			} else {
				start, _ := first(p)
				p = b.element(start, i64(i))
			}
		}
		if part.Whole {
			complete = b.attempt(b.decl.Func.Name, func() { b.store(p, b.argument(v.Name()+part.Selector, part.Type)) }) && complete
		}
	}
	if !complete {
		panic(refusal{})
	}
	return b.own(whole)
}

// argument adds a parameter to the kernel, given its type as it was declared.
func (b *builder) argument(name string, declared types.Type) value {
	whole := b.frame.concrete(declared)
	if is[*types.Slice](whole) && !is[*types.Slice](declared) {
		b.refuse("a launcher cannot tell that %s is a slice; write it as one, as in []T", b.name(declared))
	}
	typ, index := whole, len(b.k.Params)
	slice, isSlice := typ.Underlying().(*types.Slice)
	if isSlice {
		typ = slice.Elem()
	}
	s := b.shape(typ)
	switch {
	case is[*types.Pointer](whole):
		b.refuse("a kernel cannot take a pointer, which means nothing on a device; pass the %s itself or, for a result, a slice of one", b.name(elem(whole)))
	case s.local:
		b.refuse("%s holds a pointer or a slice, so it cannot be copied to a device; pass each slice as a parameter or in a field of one, and use indices", b.name(typ))
	case isSlice && s.size == 0:
		b.refuse("no buffer holds %s, which has no size; pass the length as an int", b.name(typ))
	case !isSlice && s.size > goabi.MaxParamBytes:
		b.refuse("this parameter takes %d bytes, and all together may take %d; pass it in a slice", s.size, goabi.MaxParamBytes)
	}
	p := &ir.Param{Param: devimage.Param{Name: name, Kind: devimage.ParamValue, Size: s.size}, Align: s.align}
	if has(typ, types.IsInteger|types.IsBoolean) {
		p.Class = devimage.ClassInteger
	} else if has(typ, types.IsFloat) {
		p.Class = devimage.ClassFloat
	}
	b.k.Params, b.k.Layouts = append(b.k.Params, p), append(b.k.Layouts, marks.Layout(layoutOf(whole)))
	if isSlice {
		p.Kind, p.Memory = devimage.ParamBuffer, &ir.Memory{Name: name, Space: ir.Global, Align: s.align, Param: index}
		n := b.Add(&ir.Instr{Op: ir.OpLen, Type: ir.I64, Mem: p.Memory})
		return sliceOf(whole, place{ref: ir.ConstRef(p.Memory), offset: i64(0)}, n, n)
	}
	copied := b.allocate(name, typ)
	for _, l := range b.leaves(typ, 0) {
		b.write(copied, l, b.fromMemory(l, b.Param(l.stored(), l.width, index, l.offset)))
	}
	return b.own(copied)
}

// Mentioned lists the types, fields and methods that some types are written with.
func Mentioned(all ...types.Type) (objects []types.Object) {
	for _, t := range all {
		switch t := t.(type) {
		case *types.Basic:
			objects = append(objects, types.Universe.Lookup(t.Name()))
		case interface {
			Obj() *types.TypeName
			TypeArgs() *types.TypeList
		}:
			objects = append(append(objects, t.Obj()), Mentioned(slices.Collect(t.TypeArgs().Types())...)...)
		case *types.TypeParam:
			objects = append(objects, t.Obj())
		case *types.Map:
			objects = append(objects, Mentioned(t.Key(), t.Elem())...)
		case *types.Signature:
			for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
				objects = append(objects, Mentioned(v.Type())...)
			}
		case *types.Union:
			for term := range t.Terms() {
				objects = append(objects, Mentioned(term.Type())...)
			}
		case *types.Interface:
			for method := range t.ExplicitMethods() {
				objects = append(append(objects, method), Mentioned(method.Type())...)
			}
			objects = append(objects, Mentioned(slices.Collect(t.EmbeddedTypes())...)...)
		case interface{ Elem() types.Type }:
			objects = append(objects, Mentioned(t.Elem())...)
		case *types.Struct:
			for field := range t.Fields() {
				objects = append(append(objects, field), Mentioned(field.Type())...)
			}
		}
	}
	return slices.DeleteFunc(objects, func(obj types.Object) bool { return obj == nil }) // unsafe.Pointer, as a type argument
}
