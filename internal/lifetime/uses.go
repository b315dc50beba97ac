package lifetime

import (
	"slices"

	"github.com/gantry-go/gantry/internal/slim"
	"github.com/gantry-go/gantry/internal/timeline"
)

// uses has an object's last use on each stream, unless it is known to have
// ended. Each step costs the same on average, however many streams there are.
type uses struct {
	first  timeline.Point // most objects have no other
	others *otherUses
}

type otherUses struct {
	points  []timeline.Point
	index   map[*timeline.Line]int // into points
	sweepAt int                    // the length at which to clear away those that have ended
}

func (u *uses) note(p timeline.Point) {
	switch {
	case p.Ended():
	case u.first.Line == p.Line:
		u.first.Seq = max(u.first.Seq, p.Seq)
	case u.others == nil && u.first.Ended():
		u.first = p
	default:
		u.noteOther(p)
	}
}

func (u *uses) noteOther(p timeline.Point) {
	if u.others == nil {
		u.others = &otherUses{index: map[*timeline.Line]int{}}
	}
	o := u.others
	if i, ok := o.index[p.Line]; ok {
		o.points[i].Seq = max(o.points[i].Seq, p.Seq)
		return
	}
	if len(o.points) >= o.sweepAt {
		o.points = slim.DeleteFunc(o.points, timeline.Point.Ended)
		o.index, o.sweepAt = map[*timeline.Line]int{}, 2*len(o.points)
		for i, kept := range o.points {
			o.index[kept.Line] = i
		}
	}
	if u.first.Ended() {
		u.first = p
		return
	}
	o.index[p.Line] = len(o.points)
	o.points = append(o.points, p)
}

// pending returns a use that has not ended, or the zero Point, and reports
// whether all the others have.
func (u *uses) pending() (p timeline.Point, only bool) {
	for o := u.others; o != nil && len(o.points) > 0; {
		last := o.points[len(o.points)-1]
		if !last.Ended() {
			if !u.first.Ended() {
				return last, false
			}
			u.first = last
		}
		o.points = slices.Delete(o.points, len(o.points)-1, len(o.points))
		delete(o.index, last.Line)
	}
	if u.first.Ended() {
		u.first = timeline.Point{}
	}
	return u.first, true
}
