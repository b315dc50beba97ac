package gantry

import (
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// A Generic is for generated code alone, which has one for each kernel with type
// parameters. A program calls such a kernel's launcher, like any other.
type Generic struct {
	identity string

	mu    sync.Mutex                  // guards held, and serialises the writers of found
	held  map[reflect.Type][]instance // by a function whose parameters are the type arguments
	found atomic.Pointer[map[reflect.Type]*Kernel]
}

// generics has the code of each instance that a linked package holds. It only grows.
var generics sync.Map // from an identity to its *Generic

// An instance is one package's code for some type arguments.
type instance struct {
	Kernel
	exact    bool
	version  string   // of all the Go that it was made from
	module   string   // that holds it
	replaces []string // the modules whose copies it was generated in place of
}

// NewGeneric is for generated code alone. It returns the generic kernel of that identity.
func NewGeneric(identity string) *Generic {
	g, _ := generics.LoadOrStore(identity, &Generic{identity: identity, held: map[reflect.Type][]instance{}})
	return g.(*Generic)
}

// RegisterInstance is for generated code alone. It says that a program's kernel of that
// name is an instance of a generic one, whose type arguments are the parameters of Types.
// The words of origin are the generic kernel's identity, the instance's version, the
// module that holds it, and those whose copies it replaces.
func RegisterInstance[Types any](p *Program, name, origin string, exact bool) {
	registerInstance(p, (*Types)(nil), name, origin, exact)
}

// registerInstance takes a nil pointer to the types. It is not generic, and its caller is small
// enough to be inlined, so that a program has no code for each instance.
func registerInstance(p *Program, pointer any, name, origin string, exact bool) {
	words := strings.Fields(origin)
	words = append(words, make([]string, max(0, 3-len(words)))...)
	g, types := NewGeneric(words[0]), reflect.TypeOf(pointer).Elem()
	defer slim.Hold(&g.mu)()
	g.held[types] = append(g.held[types], instance{Kernel{program: p, name: name}, exact, words[1], words[2], words[3:]})
	g.found.Store(nil) // an earlier init may have launched another copy
}

// Instance is for generated code alone. It returns the kernel whose type arguments are
// the parameters of Types, and that runs host on the host device.
func Instance[Types any](g *Generic, host func() devimage.GoKernel) *Kernel {
	if found := g.found.Load(); found != nil {
		if k := (*found)[reflect.TypeFor[Types]()]; k != nil {
			return k
		}
	}
	return g.find(reflect.TypeFor[Types](), host())
}

func (g *Generic) find(types reflect.Type, host devimage.GoKernel) *Kernel {
	defer slim.Hold(&g.mu)()
	held, err := g.choose(types)
	if err != nil {
		name, _, _ := strings.Cut(g.identity, "@")
		return &Kernel{program: &Program{err: err}, name: name[strings.LastIndex(name, ".")+1:]}
	}
	host.Name, host.Exact = held.name, held.exact
	code, onHost := held.program.images[0], devimage.Go(host)
	code.Kernels, code.Funcs = []devimage.Kernel{{Name: held.name}}, onHost.Funcs
	onHost.Data, onHost.Source, onHost.Tables, onHost.Constants = code.Data, code.Source, code.Tables, code.Constants // for its machine code
	k := &Kernel{program: &Program{images: []devimage.Image{code, onHost}, holder: held.program}, name: held.name}

	found := map[reflect.Type]*Kernel{types: k}
	if before := g.found.Load(); before != nil {
		maps.Copy(found, *before)
	}
	g.found.Store(&found)
	return found[types]
}

// choose returns the copy of an instance that is of the Go in this program. Copies
// differ if a module that they use was upgraded after one of them was generated.
func (g *Generic) choose(types reflect.Type) (instance, error) {
	name, _, _ := strings.Cut(g.identity, "@")
	name += " for the types " + strings.TrimPrefix(types.String(), "func")
	all := g.held[types]
	if len(all) == 0 {
		return instance{}, errs.Errorf("%w: no package holds this version of %s; "+
			"run go tool gantry gen in the package that uses it with them and, if the kernel has changed, in the kernel's", ErrNoKernel, name)
	}
	if len(all) == 1 {
		return all[0], nil
	}
	drop := func(older func(instance) bool) {
		if rest := slim.DeleteFunc(slim.Clone(all), older); len(rest) > 0 {
			all = rest
		}
	}
	drop(func(a instance) bool { return !isMainModule(a.module) })
	drop(func(a instance) bool {
		return slices.ContainsFunc(all, func(b instance) bool { return slim.Contains(b.replaces, a.module) })
	})
	for _, other := range all {
		if other.version != all[0].version {
			return instance{}, errs.Errorf("%w: packages of %s and of %s hold %s, each from other versions of what it uses; "+
				"use it with those types in your own module, and run go tool gantry gen ./... there", ErrNoKernel, all[0].module, other.module, name)
		}
	}
	return all[0], nil
}

// isMainModule reports whether the program was built in a module, or in its workspace.
func isMainModule(path string) bool {
	build, ok := debug.ReadBuildInfo()
	return ok && (build.Main.Path == path || slices.ContainsFunc(build.Deps, func(m *debug.Module) bool { return m.Path == path && m.Version == "(devel)" }))
}
