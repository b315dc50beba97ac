package gokernel

import (
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// A siteTable numbers the fault sites of all the kernels of a device. It
// forgets none, because a fault may be read after its module is unloaded; a
// kernel that is loaded again gets its old numbers.
type siteTable struct {
	mu     sync.Mutex // guards the fields below
	runs   []siteRun  // by first
	byName map[string][]siteRun
	count  uint32
}

type siteRun struct {
	kernel string
	first  uint32
	sites  []devimage.Site
}

// number returns the number of the kernel's first site.
func (t *siteTable) number(k devimage.Kernel) uint32 {
	defer slim.Hold(&t.mu)()
	for _, r := range t.byName[k.Name] {
		if slices.Equal(r.sites, k.Sites) {
			return r.first
		}
	}
	if t.byName == nil {
		t.byName = map[string][]siteRun{}
	}
	t.count += limits
	r := siteRun{k.Name, t.count, k.Sites}
	t.runs = append(t.runs, r)
	t.byName[k.Name] = append(t.byName[k.Name], r)
	t.count += uint32(len(k.Sites))
	return r.first
}

func (t *siteTable) fault(f fault) error {
	n := f.site
	defer slim.Hold(&t.mu)()
	if n >= t.count {
		return errs.Errorf("a Go kernel failed at site %d, which none has: a kernel has written out of bounds", n)
	}
	r := t.runs[sort.Search(len(t.runs), func(i int) bool { return t.runs[i].first-limits > n })-1]
	if n < r.first {
		return limitError(goabi.Limit(r.first-n), r.kernel)
	}
	s, e := r.sites[n-r.first], &driver.FaultError{Kernel: r.kernel}
	if f.hasItem && f.itemSite < len(r.sites) && len(r.sites) < 1<<(64-goabi.ItemBits) {
		s, e.Item, e.HasItem = r.sites[f.itemSite], f.item, true
	}
	e.File, e.Line, e.Reason, e.Callers = s.File, s.Line, s.Reason, s.Callers
	return e
}

// limits is how many numbers before a kernel's first site stand for a goabi.Limit.
const limits = uint32(goabi.TooLong)

func limitError(l goabi.Limit, kernel string) error {
	what := "did not run: its branches and checks nest deeper than llvmpipe can follow"
	if l == goabi.TooLong {
		what = "has wrong results: llvmpipe ends an item's loops after 65,535 trips in all"
	}
	return errs.Errorf("%w: kernel %s %s; use another device", errors.ErrUnsupported, kernel, what)
}
