package threads

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/kernel"
)

type walker struct {
	kernel.Thread
	steps int
}

func (w *walker) start(t kernel.Thread) { w.Thread = t }

func built(t kernel.Thread) walker { return walker{Thread: t} }

func named(t kernel.Thread) (w walker) {
	w.Thread = t
	return w
}

func first[E any](s []E) E { return s[0] }

//gantry:kernel
func alwaysSet(t kernel.Thread, out []int) {
	var later, unused walker
	later.start(t)
	unused.steps++
	for _, w := range [...]walker{{t, 0}, built(t), named(t), later, first([]walker{later})} {
		out[t.Global().X] += w.Global().X * unused.steps
	}
}

func find(t kernel.Thread, n int) (walker, bool) {
	if n < 0 {
		return walker{}, false
	}
	return built(t), true
}

//gantry:kernel group=4
func setAtRunTime(t kernel.Thread, set, used int, out []int) {
	var stack [40]walker
	if w, ok := find(t, set); ok {
		stack[set] = w
		out[w.Global().X] = w.Global().X
	}
	stack[used].Barrier()
	out[t.Global().X] += 4 * stack[used].Global().X
}

func TestThreadsWorkOnceSetAndFaultBefore(t *testing.T) {
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) {
		s, err := dev.NewStream()
		if err != nil {
			t.Fatal(err)
		}
		run := func(launch func(out *gantry.Buffer[int]) error) error {
			got := make([]int, 4)
			out, err := gantry.Upload(t.Context(), s, got)
			if err = errors.Join(err, launch(out), out.Read(t.Context(), s, got)); err == nil && !slices.Equal(got, []int{0, 5, 10, 15}) {
				t.Errorf("got %v", got)
			}
			return err
		}
		grid := gantry.Over(4)
		if err := errors.Join(
			run(func(out *gantry.Buffer[int]) error { return launchAlwaysSet(s, grid, out) }),
			run(func(out *gantry.Buffer[int]) error { return launchSetAtRunTime(s, grid, 7, 7, out) }),
		); err != nil {
			t.Error(err)
		}
		err = run(func(out *gantry.Buffer[int]) error { return launchSetAtRunTime(s, grid, 7, 8, out) })
		if f, ok := errors.AsType[*gantry.FaultError](err); !ok || f.File != "threads_test.go" || !strings.Contains(f.Reason, "nil pointer") {
			t.Errorf("a zero Thread gave %v, want a nil pointer's fault", err)
		}
	})
}

func TestThreadThatIsAlwaysSetCostsNoCheck(t *testing.T) {
	for _, img := range testdev.Lowered(t, testKernelProgramData, devimage.FormatPTX) {
		for _, k := range img.Kernels {
			checked := slices.ContainsFunc(k.Sites, func(s devimage.Site) bool { return strings.Contains(s.Reason, "nil pointer") })
			if checked != (k.Name == "setAtRunTime") {
				t.Errorf("%s has the checks %v", k.Name, k.Sites)
			}
		}
	}
}

func TestKernelsMeanTheSameOnVulkan(t *testing.T) { testdev.AllAgainOnVulkan(t) }
