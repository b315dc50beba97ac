package front

import (
	"go/scanner"
	"runtime"
	"sync"

	"github.com/gantry-go/gantry/internal/compiler/source"
)

// Compile translates some kernels of a package. It returns those that it accepts,
// and all that is wrong with the others, for [Distinct] to sort. A generic one is only checked.
func Compile(p *source.Package, decls []Decl) (accepted []*Kernel, refusals scanner.ErrorList) {
	t := New(p)
	kernels, faults := make([]*Kernel, len(decls)), make([][]*fault, len(decls))
	var judging sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, d := range decls {
		if d.IsGeneric() && d.TypeArgs == nil {
			b := t.newBuilder(d)
			refusals = append(refusals, b.finish(func() { b.header() })...)
			continue
		}
		k, refused := t.translate(d)
		if refusals = append(refusals, refused...); k == nil {
			continue
		}
		slots <- struct{}{}
		judging.Go(func() {
			if faults[i] = judge(k, len(refused) == 0); len(refused) == 0 {
				kernels[i] = k
			}
			<-slots
		})
	}
	judging.Wait()
	for i, k := range kernels {
		for _, f := range faults[i] {
			refusals.Add(t.locate(f.at), f.msg+t.asked(decls[i]))
		}
		if k != nil && len(faults[i]) == 0 {
			accepted = append(accepted, k)
		}
	}
	return accepted, append(refusals, t.checkTables()...)
}
