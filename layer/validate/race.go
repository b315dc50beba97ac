package validate

import (
	"fmt"
	"slices"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/layer/internal/stack"
)

// maxWrites bounds a buffer's history. The oldest writes are forgotten first.
const maxWrites = 256

// A span is a range of bytes in a buffer, as the program counts them.
type span struct{ from, to int }

func spanOf(v driver.View) span { return span{v.Offset, v.Offset + v.Size} }

func (a span) and(b span) span { return span{max(a.from, b.from), min(a.to, b.to)} }

func (a span) empty() bool { return a.from >= a.to }

// A write is some work that changed a span of a buffer.
type write struct {
	span
	inferred bool // the span is a kernel's whole parameter, of which it may write only a part
	stream   *stream
	work     uint64
	by       string
	launch   uint64 // the fingerprint of a launch that was seen to write, or 0
	caller   stack.Stack
}

func (w write) String() string {
	return fmt.Sprintf("%s on stream %d%s", w.by, w.stream.number, at(w.caller))
}

func at(caller stack.Stack) string {
	if site := caller.Site(); site != "" {
		return " at " + site
	}
	return ""
}

// race returns an error if w is not ordered after an earlier write to its bytes.
// A w with an empty span is matched by its fingerprint: a launch that repeats
// one that wrote is a writer too, though it leaves the same values.
func (b *buffer) race(w write) error {
	for _, old := range slices.Backward(b.writes) {
		both := old.and(w.span)
		if w.empty() && w.launch != 0 && w.launch == old.launch {
			both = old.span
		}
		if both.empty() || w.stream.follows(old.stream, old.work) {
			continue
		}
		verb, advice := "both write", "give each its own Slice"
		if old.inferred || w.inferred {
			verb = "may both write"
			advice = "if they write different parts, pass each a Slice of its part: a Go kernel counts as writing all of a slice that it assigns to"
		}
		return errs.Errorf("validate: %w: %v and %v %s bytes %d to %d of a buffer of %d; order the streams with Mark and After, or %s",
			ErrRace, old, w, verb, both.from, both.to-1, b.size, advice)
	}
	return nil
}

func (b *buffer) record(w write) {
	b.writes = slices.DeleteFunc(b.writes, func(old write) bool {
		return old.work <= old.stream.seen || old.and(w.span) == old.span && old.stream == w.stream
	})
	if len(b.writes) == maxWrites {
		b.writes = slices.Delete(b.writes, 0, 1)
	}
	b.writes = append(b.writes, w)
}
