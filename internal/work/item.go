package work

import (
	"fmt"

	"github.com/gantry-go/gantry/internal/printing"
)

// A Batch is an opaque Item. Package kernel exports a type defined from it.
type Batch struct{ item *Item }

// Item returns the batch's cursor.
func (b Batch) Item() *Item { return b.item }

// An Item is a cursor over the items that one call of a launch's Body runs. In
// whole groups it stands for the same local position in one group after another.
type Item struct {
	Grid

	// The current items are those of row (Y, Z) from X up to End.
	X, End, Y, Z int
	Now          int // the X of the one that is running, for a fault

	launch *Launch
	done   bool // Next has returned false

	// Outside whole groups: the items that are claimed and not yet begun.
	share  *share
	lo, hi int

	// In whole groups.
	group     *group
	index     int // in the group
	local     Dim
	begun     bool
	shared    int // calls of Shared in this group
	exchanges int
	link      link
}

// Next moves to the next items, and reports whether there are any.
func (it *Item) Next() bool {
	switch {
	case it.done:
	case it.group != nil:
		it.done = !it.nextGroup()
	default:
		it.done = !it.nextRow()
	}
	return !it.done
}

func (it *Item) nextRow() bool {
	if it.lo == it.hi {
		if it.lo, it.hi = it.share.take(); it.lo == it.hi {
			return false
		}
		p := it.Size.At(it.lo)
		it.X, it.Y, it.Z = p.X, p.Y, p.Z
	} else if it.X, it.Y = 0, it.Y+1; it.Y == it.Size.Y {
		it.Y, it.Z = 0, it.Z+1
	}
	n := min(it.hi-it.lo, it.Size.X-it.X)
	it.End = it.X + n
	it.lo += n
	return true
}

func (it *Item) nextGroup() bool {
	g := it.group
	if it.begun && !it.wait(atEnd) || g.over {
		return false
	}
	it.begun, it.shared = true, 0
	it.X, it.Y, it.Z = g.origin.X+it.local.X, g.origin.Y+it.local.Y, g.origin.Z+it.local.Z
	it.End = it.X + 1
	return true
}

// Printf prints, unless the launch has had its share.
func (it *Item) Printf(format string, args ...any) {
	if it.launch.printed.Add(1) <= printing.MaxLines {
		printing.Write(fmt.Appendf(nil, format, args...))
	}
}

// Barrier waits for the rest of the group.
func (it *Item) Barrier() { it.wait(atBarrier) }

// Exchange waits for the rest of the sub-group, and returns each lane's v. The
// result is valid until the item's next group operation.
func (it *Item) Exchange(v uint64) []uint64 {
	// Two sets of slots alternate: a quick lane may offer its next value while
	// a slow one still reads these, but cannot get further ahead.
	first := it.index - it.Lane()
	slots := it.group.slots[it.exchanges&1]
	it.exchanges++
	slots[it.index] = v
	it.wait(atExchange)
	return slots[first : first+it.SubGroupSize()]
}

// Lane returns the item's index in its sub-group.
func (it *Item) Lane() int {
	it.needGroup()
	return it.index % SubGroupSize
}

// SubGroup returns the index of the item's sub-group.
func (it *Item) SubGroup() int {
	it.needGroup()
	return it.index / SubGroupSize
}

// SubGroups returns the number of sub-groups in a group.
func (it *Item) SubGroups() int {
	it.needGroup()
	return (len(it.group.items) + SubGroupSize - 1) / SubGroupSize
}

// SubGroupSize returns the number of items in the item's sub-group.
func (it *Item) SubGroupSize() int {
	first := it.index - it.Lane()
	return min(SubGroupSize, len(it.group.items)-first)
}

func (it *Item) needGroup() {
	if it.group == nil {
		panic(misuse("group operation in a kernel that does not run whole groups; declare its group size, and run go generate if it has a launcher"))
	}
}

// wait stops the item until the others that it waits for have stopped too. If the
// group is abandoned, it unwinds the kernel, or returns false if that has ended.
//
// The processor mispredicts every return that follows a coroutine switch, so this
// is the only frame between the kernel and the switch.
func (it *Item) wait(at stop) (ok bool) {
	it.needGroup()
	if g := it.group; RaceEnabled {
		ok = g.meeting.wait(it, at)
	} else {
		if !g.over {
			g.pass(it.index, at)
		}
		for !g.over && g.relay.turn != it.index {
			if g.relay.turn < it.index {
				it.link.down(struct{}{})
				continue
			}
			if it.link.up == nil {
				it.linkNext()
			}
			it.link.up()
		}
		ok = !g.over
	}
	if !ok && at != atEnd {
		panic(abandoned{})
	}
	return ok
}
