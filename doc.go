// Package gantry runs kernels on CUDA, HIP, OpenCL, Level Zero, Vulkan and the CPU, with no
// cgo and no vendor toolkit.
//
// A program opens a [Runtime], picks a [Device], and makes a [Stream] on it. It
// moves slices into each [Buffer], launches a [Kernel] over a [Grid], and reads
// the result. Kernels are Go functions that "gantry gen" has compiled, or
// existing device code in a [Program].
//
// Every method is safe to call from any goroutine. Objects may be closed in any
// order, at any time and more than once: work in flight keeps what it uses
// alive, and a call on something closed returns [ErrClosed].
//
// [Stream.Sequence] queues many calls with one check for errors. [Stream.Do] also waits
// for them, and keeps their faults apart from those of other goroutines.
//
// A context cancels a wait, never the work, and the stream stays usable.
//
// An error names the operation and the device. Test it with [errors.Is] or
// [errors.AsType]: its text may change.
//
// [Generic], [NewGeneric], [Instance] and [RegisterInstance] are exported for the files
// that "gantry gen" writes. A program has no use for them.
package gantry
