package gantry

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

// A Grid is the items of a launch. Whatever is wrong with one is reported
// by the launch.
type Grid struct {
	size, group extent
	grouped     bool
}

// An extent is 1 to 3 sizes, padded with ones. dims may be out of range.
type extent struct {
	n    [3]int
	dims int
}

func extentOf(sizes []int) extent {
	e := extent{n: [3]int{1, 1, 1}, dims: len(sizes)}
	for i := range min(len(sizes), len(e.n)) { // quicker than copy for so few
		e.n[i] = sizes[i]
	}
	return e
}

func (e extent) String() string {
	dims := e.dims
	for i, n := range e.n {
		if n != 1 {
			dims = max(dims, i+1)
		}
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(e.n[:min(max(dims, 1), 3)]), "[]"), " ", "x")
}

// Over returns a grid of that many items in 1 to 3 dimensions. A launch over no
// items does nothing.
//
// A Go kernel with no group operation runs exactly these items. Any other
// kernel runs whole groups, so its grid is rounded up and it must check its index.
//
// A Go kernel's grid may have more groups than [DeviceInfo].MaxGroups: up to 2^44
// in each dimension.
func Over(size ...int) Grid { return Grid{size: extentOf(size)} }

// InGroups returns the grid with that many items in a group. Without it, the
// size is the one that the kernel declares, or else Gantry's pick.
func (g Grid) InGroups(size ...int) Grid {
	g.group, g.grouped = extentOf(size), true
	return g
}

// equal is ==, written out because that calls the runtime, at each launch.
func (g *Grid) equal(h *Grid) bool {
	return g.size.equal(&h.size) && g.grouped == h.grouped && (!g.grouped || g.group.equal(&h.group))
}

func (e *extent) equal(f *extent) bool {
	return (e.n[0]^f.n[0])|(e.n[1]^f.n[1])|(e.n[2]^f.n[2])|(e.dims^f.dims) == 0
}

// layOut checks the grid against a kernel and its device, and fills in l's
// geometry. It reports whether there is any item.
func (g *Grid) layOut(l *driver.Launch, k *driver.KernelInfo, dev *DeviceInfo, maxGroups [3]int) (bool, error) {
	size := &g.size.n
	switch {
	case g.size.dims < 1 || g.size.dims > 3:
		return false, errs.Errorf("a grid has 1 to 3 dimensions, not %d", g.size.dims)
	case size[0]|size[1]|size[2] < 0:
		return false, errs.Errorf("the grid size %v is negative", g.size)
	}
	if err := g.chooseGroup(l, k, dev); err != nil {
		return false, err
	}
	if size[0] == 0 || size[1] == 0 || size[2] == 0 {
		return false, nil
	}

	l.Dims, l.Size = g.size.dims, *size
	items := uint64(1)
	for i, group := range l.Group {
		groups := size[i]
		if group > 1 {
			l.Dims = max(l.Dims, i+1)
			groups = divideUp(groups, group)
		}
		if limit := maxGroups[i]; limit > 0 && groups > limit {
			return false, errs.Errorf("the grid %v needs %d groups in dimension %d, over the device's limit of %d", g.size, groups, i, limit)
		}
		l.Groups[i] = groups
		var over uint64
		if over, items = bits.Mul64(items, uint64(groups)*uint64(group)); over != 0 || items > math.MaxInt {
			return false, errs.Errorf("the grid %v is over the limit: its number of items overflows an int", g.size)
		}
	}
	return true, nil
}

// isTooLarge reports whether a device may fail to run a launch as it is. Only CUDA
// is sure to count past 32 bits; other drivers report no limit and then overflow.
func isTooLarge(l *driver.Launch, dev *DeviceInfo, format devimage.Format) bool {
	items := 1
	for i, groups := range l.Groups {
		if items *= groups * l.Group[i]; groups > orUnlimited(dev.MaxGroups[i]) {
			return true
		}
	}
	return items > math.MaxUint32 && format != devimage.FormatPTX
}

func divideUp(n, by int) int {
	if by&(by-1) == 0 {
		return (n-1)>>bits.TrailingZeros(uint(by)) + 1
	}
	return (n-1)/by + 1
}

func (g *Grid) chooseGroup(l *driver.Launch, k *driver.KernelInfo, dev *DeviceInfo) error {
	most := orUnlimited(dev.MaxGroupSize)
	if k.MaxGroupSize > 0 {
		most = min(most, k.MaxGroupSize)
	}
	declared := k.Group[0] != 0
	group := g.group
	switch {
	case !g.grouped && !declared:
		l.Group = pickGroup(g.size, most, dev)
		return nil
	case !g.grouped:
		group = extent{n: k.Group}
	case group.dims < 1 || group.dims > g.size.dims && group.n != k.Group || group.dims > 3:
		return errs.Errorf("the group has %d dimensions, and the grid %d", group.dims, g.size.dims)
	case declared && group.n != k.Group:
		return errs.Errorf("the kernel requires groups of %v, not %v", extent{n: k.Group}, group)
	}

	items := 1
	for i, n := range group.n {
		if n < 1 {
			return errs.Errorf("the group size %v is not positive", group)
		}
		if over, product := bits.Mul64(uint64(items), uint64(n)); over != 0 || product > uint64(most) {
			return errs.Errorf("a group of %v is over the limit of %d items for this kernel and device", group, most)
		}
		if limit := orUnlimited(dev.MaxGroup[i]); n > limit {
			return errs.Errorf("a group of %v is over the device's limit of %d in dimension %d", group, limit, i)
		}
		items *= n
	}
	l.Group = group.n
	return nil
}

// pickGroup returns a group of up to 256 items that is wide in x, where
// neighbours use neighbouring memory, and no larger than the grid needs. Its
// sides are powers of two, because some drivers compile a kernel again for each
// group size that they see.
func pickGroup(size extent, most int, dev *DeviceInfo) (group [3]int) {
	room := min(256, most)
	fit := func(i, atMost int) int {
		side := 1 << (bits.Len(uint(min(atMost, orUnlimited(dev.MaxGroup[i])))) - 1)
		if n := size.n[i]; n < side {
			side = 1 << bits.Len(uint(max(n, 1)-1))
		}
		return side
	}
	if size.n[1] == 1 && size.n[2] == 1 {
		return [3]int{fit(0, room), 1, 1}
	}
	// A side must be long enough to keep its number of groups within the limit.
	least := func(i int) int {
		side := divideUp(max(size.n[i], 1), orUnlimited(dev.MaxGroups[i]))
		return 1 << bits.Len(uint(min(side, room)-1))
	}
	group[0] = fit(0, max(1, min(max(32, least(0)), room/(least(1)*least(2)))))
	group[1] = fit(1, max(1, room/(group[0]*least(2))))
	group[2] = fit(2, room/(group[0]*group[1]))
	group[0] = fit(0, room/(group[1]*group[2]))
	return group
}

// orUnlimited reads a limit that a driver left at zero as none.
func orUnlimited(limit int) int {
	if limit <= 0 {
		return math.MaxInt
	}
	return limit
}
