// Package stack tells where a program called Gantry from.
package stack

import (
	"bytes"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
)

// A Stack is cheap to take, and costs more only when it is printed.
type Stack []uintptr

// Here returns the caller's stack.
func Here() Stack {
	var pcs [96]uintptr
	return slices.Clone(pcs[:runtime.Callers(2, pcs[:])])
}

// frames starts at the function of package gantry that the program called.
func (s Stack) frames() []runtime.Frame {
	var frames []runtime.Frame
	for iter, more := runtime.CallersFrames(s), len(s) > 0; more; {
		var f runtime.Frame
		if f, more = iter.Next(); f.Function != "runtime.main" && f.Function != "runtime.goexit" {
			frames = append(frames, f)
		}
	}
	// Layers come before the runtime, and so does its own wrapping of them.
	first := slices.IndexFunc(frames, inGantry)
	if first < 0 {
		return frames
	}
	for frames = frames[first:]; len(frames) > 1 && inGantry(frames[1]); {
		frames = frames[1:]
	}
	return frames
}

// String gives a function and its position on two indented lines, for each call.
func (s Stack) String() string {
	var b bytes.Buffer
	for _, f := range s.frames() {
		if inGantry(f) {
			fmt.Fprintf(&b, "  gantry.%s\n", strings.TrimPrefix(f.Function, gantry))
		} else {
			fmt.Fprintf(&b, "  %s\n      %s:%d\n", f.Function, f.File, f.Line)
		}
	}
	return b.String()
}

// Site returns the file and line of the program's call, past any generated
// launcher, or "" if the runtime made the call by itself.
func (s Stack) Site() string {
	frames := s.frames()
	if len(frames) == 0 || !inGantry(frames[0]) {
		return ""
	}
	for _, f := range frames[1:] {
		if !inGantry(f) && !isGenerated(f.File) {
			return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
		}
	}
	return ""
}

const gantry = "github.com/gantry-go/gantry."

// isGenerated reports whether gantry gen writes launchers to a file of that name.
func isGenerated(file string) bool {
	name := path.Base(file)
	return name == "gantry_gen.go" || name == "gantry_gen_test.go" || name == "gantry_gen_x_test.go"
}

// inGantry goes by the file, because a closure that was inlined into the program
// bears the program's name.
func inGantry(f runtime.Frame) bool {
	_, self, _, _ := runtime.Caller(0)
	root := strings.TrimSuffix(path.Dir(self), "/layer/internal/stack")
	return path.Dir(f.File) == root && !strings.HasSuffix(f.File, "_test.go")
}
