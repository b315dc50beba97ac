package gen

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/front"
	"github.com/gantry-go/gantry/internal/compiler/source"
)

// A type's mirror is the same type with a buffer for each slice.

// mirrored lists the named types that hold slices, within a kernel's parameters.
func mirrored(fn *types.Func) (all []*types.Named) {
	for v := range fn.Signature().Params().Variables() {
		for _, part := range front.Parts(v.Type()) {
			if named, ok := types.Unalias(part.Type).(*types.Named); ok && !part.Whole {
				all = append(all, named)
			}
		}
	}
	return all
}

// survey names the mirrors of a checked package, and notes its type parameters. The
// names depend on the source alone, and those of a package not on its tests.
func (u *unit) survey() {
	p := u.pkg
	u.mirrorNames, u.inner = map[*types.TypeName]string{}, map[string]bool{}
	note := func(list *types.TypeParamList) {
		for param := range list.TypeParams() {
			u.inner[param.Obj().Name()] = true
		}
	}
	taken := func(name string) bool { return slices.Contains(slices.Collect(maps.Values(u.mirrorNames)), name) }
	for _, tests := range []bool{false, true} {
		var all []*types.TypeName
		for _, f := range p.Files {
			decls, _ := front.Find(p.Fset(), f) // compile reports those
			for _, d := range decls {
				fn, ok := p.Info.Defs[d.Func.Name].(*types.Func)
				if !ok || source.IsTest(p.Fset(), f) != tests {
					continue
				}
				note(fn.Signature().TypeParams())
				for _, t := range mirrored(fn) {
					if note(t.TypeParams()); u.mirrorNames[t.Obj()] == "" && !slices.Contains(all, t.Obj()) {
						all = append(all, t.Obj())
					}
				}
			}
		}
		slices.SortStableFunc(all, func(a, b *types.TypeName) int { return cmp.Compare(a.Pkg().Path(), b.Pkg().Path()) })
		for _, obj := range all {
			name, from := obj.Name()+"Arg", obj.Pkg().Name()
			if obj.Pkg() != p.Types && (taken(name) || slices.ContainsFunc(all, func(o *types.TypeName) bool { return o != obj && o.Name() == obj.Name() })) {
				if token.IsExported(name) {
					from = capital(from)
				}
				name = from + capital(name)
			}
			u.mirrorNames[obj] = fresh(name, taken)
		}
	}
}

func mirrorOwner(t *types.Named) string {
	return "the type that launchers take for " + t.Obj().Pkg().Path() + "." + t.Obj().Name()
}

// canWrite reports whether the package can spell some types.
func (u *unit) canWrite(all ...types.Type) bool {
	hidden := func(obj types.Object) bool { return obj.Parent() == types.Universe && u.names.declared(obj.Name()) }
	return unnameable(u.pkg, all...) == nil && !slices.ContainsFunc(front.Mentioned(all...), hidden)
}

// mirror declares an alias, so that those of different packages are the same type.
// It returns "" where it cannot be used, and the type has to be written out.
func (w *writer) mirror(t *types.Named) string {
	name, args, origin := w.mirrorNames[t.Obj()], slices.Collect(t.TypeArgs().Types()), t.Origin()
	constrained := true
	for p := range origin.TypeParams().TypeParams() {
		constrained = constrained && w.canWrite(p.Constraint())
	}
	// A field of another generic type may need the constraints.
	needsThem := slices.ContainsFunc(front.Parts(origin.Underlying()), func(part front.Part) bool {
		return slices.ContainsFunc(front.Mentioned(part.Type, part.Type.Underlying()), func(obj types.Object) bool {
			generic, ok := obj.Type().(interface{ TypeParams() *types.TypeParamList })
			return ok && generic.TypeParams().Len() > 0
		})
	})
	if name == "" || !constrained && needsThem {
		return ""
	}
	if o := w.names[name]; !o.written {
		w.names[name] = owner{at: o.at, what: cmp.Or(o.what, mirrorOwner(t)), written: true}
		params, _ := w.typeParams(origin.TypeParams(), constrained)
		body := w.argumentType(origin.Underlying())
		fmt.Fprintf(&w.mirrors, "\n// %s is what a launcher takes for a %s, with a buffer for each slice.\ntype %[1]s%[3]s = %s\n", name, t.Obj().Name(), params, body)
	}
	switch {
	case w.inner[name] || !w.canWrite(args...):
		return ""
	case len(args) > 0:
		return name + "[" + strings.TrimSuffix(strings.TrimPrefix(w.key(args), "func("), ")") + "]"
	}
	return name
}
