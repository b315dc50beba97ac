package command

import (
	"errors"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/lifetime"
)

// An Origin knows what a recorded launch can be changed to.
type Origin interface {
	// Takes checks the type of a new argument.
	Takes(arg int, t reflect.Type) error
	// Serves checks that the kernel's code suits the changed launch.
	Serves(*driver.Launch) error
}

// changes are what a graph has been given since it was recorded. Its native graph
// knows nothing of them, so it is then replayed command by command, until it has stayed
// the same for long enough to be captured again.
type changes struct {
	made atomic.Bool

	mu       sync.Mutex // guards the fields below, and those of every version
	now      *version
	launches []int // the commands that are launches
	bound    map[operand]*Memory
	held     map[*Memory]int    // each has one reference, however many operands it is
	unused   []*lifetime.Object // to release once mu is unlocked
}

// A version of a graph's commands is changed only while no replay is reading it.
type version struct {
	commands []Command
	readers  int
	replays  int    // since the last change
	captured *Graph // the same commands, as a native graph
}

func (ch *changes) unlock() {
	unused := ch.unused
	ch.unused = nil
	ch.mu.Unlock()
	for _, o := range unused {
		o.Release()
	}
}

// release is called when the graph is destroyed.
func (ch *changes) release() {
	if ch.now != nil && ch.now.captured != nil {
		ch.now.captured.Release()
	}
	for m := range ch.held {
		m.Release()
	}
}

// An operand is an argument of a launch, or a command's dst or src.
type operand struct{ command, arg int }

const dst, src = -1, -2

func (o operand) in(commands []Command) *driver.View {
	switch cmd := &commands[o.command]; o.arg {
	case dst:
		return &cmd.Dst
	case src:
		return &cmd.Src
	default:
		return &cmd.Kernel.Args[o.arg].View
	}
}

func frozen(commands []Command) []Command {
	all := make([]Command, len(commands))
	for i := range commands {
		all[i] = commands[i].frozen()
	}
	return all
}

// An Argument is a new value for a launch: Bytes, or a View of a Memory that the caller holds.
type Argument struct {
	Type   reflect.Type
	Bytes  []byte
	View   driver.View
	Memory *Memory
}

var errLent = errs.Errorf("changing a graph that holds a Lend is %w", errors.ErrUnsupported)

// SetArg changes one argument of one of the graph's launches.
func (g *Graph) SetArg(launch, arg int, to Argument) error {
	if g.lent {
		return errLent
	}
	ch := &g.changes
	ch.mu.Lock()
	defer ch.unlock()
	if ch.launches == nil {
		for i := range g.commands {
			if g.commands[i].Kind == Launch {
				ch.launches = append(ch.launches, i)
			}
		}
	}
	if launch < 0 || launch >= len(ch.launches) {
		return errs.Errorf("there is no launch %d: the graph has %d, counted from 0", launch, len(ch.launches))
	}
	at := operand{ch.launches[launch], arg}
	if err := g.commands[at.command].Origin.Takes(arg, to.Type); err != nil {
		return err
	}
	if to.Memory == nil {
		copy(g.draft()[at.command].Kernel.Args[arg].Value, to.Bytes)
	} else {
		g.bind(at, to.View, to.Memory)
	}
	return nil
}

// Rebind puts a view of m, which the caller holds, wherever one of the same size, or
// a part of that, was recorded. of is the recorded memory, whose handle may
// since have gone to another buffer unless the graph keeps it.
func (g *Graph) Rebind(recorded driver.View, of *lifetime.Object, now driver.View, m *Memory) error {
	if g.lent {
		return errLent
	}
	var found []operand
	for i := range g.commands {
		args := 0
		if l := g.commands[i].Kernel; l != nil {
			args = len(l.Args)
		}
		for at := (operand{i, src}); at.arg < args; at.arg++ {
			v := *at.in(g.commands)
			if !overlap(v, recorded) {
				continue
			}
			if v.Offset < recorded.Offset || v.Offset+v.Size > recorded.Offset+recorded.Size {
				return errors.New("the graph uses memory that lies only partly in the recorded view")
			}
			found = append(found, at)
		}
	}
	if _, kept := g.kept[of]; !kept || found == nil {
		return errors.New("the graph was not recorded with that buffer")
	}

	g.changes.mu.Lock()
	defer g.changes.unlock()
	for _, at := range found {
		v := *at.in(g.commands)
		v.Buffer, v.Offset = now.Buffer, v.Offset-recorded.Offset+now.Offset
		g.bind(at, v, m)
	}
	return nil
}

func overlap(a, b driver.View) bool {
	return a.Buffer == b.Buffer && a.Offset < b.Offset+b.Size && b.Offset < a.Offset+a.Size
}

// draft returns the commands for a change.
func (g *Graph) draft() []Command {
	ch := &g.changes
	if ch.now == nil {
		ch.now, ch.bound, ch.held = &version{commands: frozen(g.commands)}, map[operand]*Memory{}, map[*Memory]int{}
		ch.made.Store(true)
	}
	if v := ch.now; v.captured != nil {
		ch.unused, v.captured = append(ch.unused, &v.captured.Object), nil
	}
	if ch.now.readers > 0 {
		ch.now = &version{commands: frozen(ch.now.commands)}
	}
	ch.now.replays = 0
	return ch.now.commands
}

func (g *Graph) bind(at operand, v driver.View, m *Memory) {
	ch := &g.changes
	*at.in(g.draft()) = v
	if ch.held[m]++; ch.held[m] == 1 {
		retainFor(g.Owner(), &m.Object)
	}
	old := ch.bound[at]
	if ch.bound[at] = m; old == nil {
		return
	}
	if ch.held[old]--; ch.held[old] == 0 {
		delete(ch.held, old)
		ch.unused = append(ch.unused, &old.Object)
	}
}
