package language

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/language/shapes"
	"github.com/gantry-go/gantry/kernel"
)

//go:embed fault_test.go
var faultSource string

// wantFault checks that the stream reports, once, the fault on the marked line of this file.
func wantFault(t *testing.T, d device, kernel, mark, reason string) {
	t.Helper()
	line := 1 + slices.IndexFunc(strings.Split(faultSource, "\n"), func(s string) bool { return strings.HasSuffix(strings.TrimSpace(s), "// "+mark) })
	err := d.Sync(t.Context())
	f, ok := errors.AsType[*gantry.FaultError](err)
	if !ok || f.Kernel != kernel || f.File != "fault_test.go" || f.Line != line || !strings.HasPrefix(f.Reason, reason) {
		t.Errorf("got %v, want %s to fail at fault_test.go:%d: %s", err, kernel, line, reason)
	}
	must(t, d.Sync(t.Context()))
}

//gantry:kernel
func failing(t kernel.Thread, which, n int, x []int) {
	var local [4]int
	var p *int
	if t.Global().X != 3 {
		return
	}
	switch which {
	case 0:
		x[n] = 1 // store
	case 1:
		x[0] = x[-n] // negative
	case 2:
		local[n] = 1 // local
	case 3:
		x[0] = int(squares[uint8(n)]) // table
	case 4:
		x[1:][:n][0] = 1 // high
	case 5:
		x[n : n-1][0] = 1 // low
	case 6:
		x[0] = n / (n - 4) // divide
	case 7:
		x[0] = 1 << -n // shift
	case 8:
		if n < 0 {
			p = &local[1]
		}
		x[0] = *p // nil
	case 9:
		x[0] = [5]int(x)[n] // convert
	case 10:
		_ = x[n] // unused
	case 11:
		x[0] = slices.Max(x[n:]) // library
	case 12:
		for i := 0; ; i++ {
			local[0] += x[i] // endless
		}
	case 13:
		x[0] = shapes.At(x, n)
	default:
		panic("no such case") // panic
	}
}

func TestWhatPanicsInGoIsTheSameFaultOnEveryDevice(t *testing.T) {
	const index, bounds = "index out of range", "slice bounds out of range"
	onEachDevice(t, func(t *testing.T, d device) {
		all := upload(t, d, make([]int, 12))
		x := all.Slice(4, 8)
		for which, c := range [][2]string{
			{"store", index}, {"negative", index}, {"local", index}, {"table", index}, {"high", bounds}, {"low", bounds},
			{"divide", "integer divide by zero"}, {"shift", "negative shift amount"}, {"nil", "invalid memory address"},
			{"convert", "cannot convert slice"}, {"unused", index}, {"library", "panic: slices.Max"}, {"endless", index},
			14: {"panic", "panic: no such case"},
		} {
			n := 4
			if c[0] == "table" {
				n = len(squares)
			}
			must(t, launchFailing(d.Stream, gantry.Over(9), which, n, x))
			if c[0] != "" {
				wantFault(t, d, "failing", c[0], c[1])
			} else if f, ok := errors.AsType[*gantry.FaultError](d.Sync(t.Context())); !ok || f.File != "shapes.go" {
				t.Errorf("got %v, want a fault in the package that was called", f)
			}
		}
		if got := download(t, d, all); slices.Max(got) != 0 {
			t.Errorf("failed kernels wrote %v", got)
		}
	})
}

// In each case one item fails, and the others would then wait or loop for ever.
//
//gantry:kernel group=16
func failingInGroup(t kernel.Thread, which, bad int, x, out []int32) {
	shared := kernel.Shared[[16]int32](t)
	i := t.Local().X
	at := i
	if i == 5 {
		at = bad
	}
	switch which {
	case 0:
		shared[i] = x[at] // before a barrier
		t.Barrier()
		for v := shared[5]; v != 1; v /= 2 {
			out[i]++
		}
	case 1:
		for shared[0] == 0 {
			t.Barrier()
			if i == 5 {
				shared[0] = x[at] // the item that ends the loop
			}
			t.Barrier()
		}
	case 2:
		for range x[bad] / x[bad%16] { // the count of barriers
			t.Barrier()
		}
	case 3:
		n := 0
		for x[n] != 0 { // a search that steers
			if n++; n == bad {
				break
			}
		}
		for range n {
			t.Barrier()
		}
	case 4:
		for n := 0; n != bad; n++ {
			if n == 1 {
				t.Barrier()
			}
			shared[i] += x[n+i/15] // past the last barrier
		}
	}
	t.Barrier()
	out[i] = 1
}

func TestFaultHangsNoBarrierAndStopsItsGroup(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		x := upload(t, d, slices.Repeat([]int32{1}, 16))
		for which, mark := range []string{"before a barrier", "the item that ends the loop", "the count of barriers", "a search that steers", "past the last barrier"} {
			out := upload(t, d, make([]int32, 16))
			must(t, launchFailingInGroup(d.Stream, gantry.Over(16), which, 1<<40, x, out))
			wantFault(t, d, "failingInGroup", mark, "index out of range")
			if got := download(t, d, out); slices.Max(got) != 0 {
				t.Errorf("%s: items went on past a barrier, and wrote %v", mark, got)
			}
			must(t, launchFailingInGroup(d.Stream, gantry.Over(16), which, 3, x, out))
			if got := download(t, d, out); slices.Min(got) != 1 {
				t.Errorf("%s: with a good index, got %v", mark, got)
			}
		}
	})
}

//gantry:kernel group=64
func failingInSubGroup(t kernel.Thread, x, out []int32) {
	for done := int32(0); done == 0; {
		done = kernel.ReduceMin(t, x[t.Local().X]) // a lane
	}
	t.Barrier()
	out[t.Local().X] = 1
}

func TestFaultHangsNoSubGroup(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		x, out := upload(t, d, slices.Repeat([]int32{1}, 63)), upload(t, d, make([]int32, 64))
		must(t, launchFailingInSubGroup(d.Stream, gantry.Over(64), x, out))
		wantFault(t, d, "failingInSubGroup", "a lane", "index out of range")
		if got := download(t, d, out); slices.Max(got) != 0 {
			t.Errorf("items went on past the barrier, and wrote %v", got)
		}
	})
}

type rangeError struct {
	name string
	at   int
}

func describe(n int) string { return fmt.Sprint("item ", n) }

//gantry:kernel
func failingLate(_ kernel.Thread, which, n int, x []int) {
	mark := func() int { x[0] = 7; return n }
	switch which {
	case 0:
		x[0], x[n] = 7, 8 // the second write
	case 1:
		panic(mark()) // a number
	case 2:
		panic(fmt.Errorf("%s of %v: %w", describe(mark()), x, errors.ErrUnsupported)) // a message
	case 3:
		panic(&rangeError{name: "x", at: mark()}) // a literal
	default:
		panic(fmt.Sprint(x[mark()])) // within the argument
	}
}

func TestWritesAheadOfAFaultHappen(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		for which, c := range [][2]string{
			{"the second write", "index"}, {"a number", "panic"}, {"a message", "panic"}, {"a literal", "panic"}, {"within the argument", "index"},
		} {
			x := upload(t, d, []int{0})
			must(t, launchFailingLate(d.Stream, gantry.Over(1), which, 1, x))
			wantFault(t, d, "failingLate", c[0], c[1])
			if got := download(t, d, x); got[0] != 7 {
				t.Errorf("%s: the write before the fault was lost", c[0])
			}
		}
	})
}

// Go evaluates the array that range, len or cap gets only if it has a call, or range has two variables.
//
//gantry:kernel
func measuring(_ kernel.Thread, which, n int, x []int) {
	var rows [2][3]int
	var pointers [2]*[3]int
	at := func() int { return n }
	switch which {
	case 0:
		for range rows[at()] { // range
			x[0]++
		}
	case 1:
		x[0] = len(rows[at()]) // len
	case 2:
		x[0] = cap(pointers[at()]) // cap
	case 3:
		for i := range rows[len(x)+n] { // a built-in
			x[0] += i
		}
	case 4:
		x[0] = len([2]int{at(), x[n]}) // a literal's element
	case 5:
		for i, _ := range rows[n] { //nolint:gofmt,revive,staticcheck // a blank value
			x[0] += i
		}
	default:
		for range rows[:n][n] {
			x[0]++
		}
		for range (*[5]int)(x) {
			x[0]++
		}
		for range pointers[at()-n] {
			x[0]++
		}
		x[0] += len(*pointers[n])
	}
}

func TestAnArrayIsEvaluatedForItsLengthOnlyIfGoDoes(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d device) {
		x := upload(t, d, []int{0})
		for which, mark := range []string{"range", "len", "cap", "a built-in", "a literal's element", "a blank value"} {
			must(t, launchMeasuring(d.Stream, gantry.Over(1), which, 7, x))
			wantFault(t, d, "measuring", mark, "index out of range")
		}
		must(t, launchMeasuring(d.Stream, gantry.Over(1), -1, 7, x))
		if got := download(t, d, x); got[0] != 3+5+3+3 {
			t.Errorf("counted %d", got[0])
		}
	})
}
