package driver

import (
	"time"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/calltable"
)

//go:generate go run ../internal/calltable/generate

// A Device is the table of calls on one native context.
//
// In a driver's table a nil field means unsupported. Before a layer sees the
// table, the runtime replaces nil with a call that fails with
// errors.ErrUnsupported, except in the fields marked optional, which stay nil.
// In a layer's table a nil field means "inherit".
//
// A call that takes a Stream queues work and returns without waiting for it,
// unless it says otherwise. Queued work starts without any further call. No
// call keeps a pointer or slice that it is given, unless it says so.
//
// A call that destroys something has done so even when it returns an error, so
// a layer always passes it on. The same holds for Drain and Unmap.
type Device struct {
	// Close releases the context.
	Close func() error `call:"releases"`
	// Disown makes Close spare a context that was imported with Transfer, for
	// an import that fails above the driver. A layer cannot replace it. It is
	// optional: without it such a table is dropped, and never closed.
	Disown func() `call:"optional,inherited"`
	// FreeMemory reports the bytes that are free on the device.
	FreeMemory func() (int64, error)

	// NewStream makes a stream that is not ordered with any other.
	NewStream     func() (Stream, error)
	DestroyStream func(Stream) error `call:"destroys"`
	// Idle reports whether all the work queued so far has ended. It is
	// optional: a short cut for Mark, Query and DestroyEvent.
	Idle func(Stream) (bool, error) `call:"optional,polls"`
	// Drain blocks until all the work queued so far has ended or can never
	// run. The runtime falls back on it when Mark or Query fails.
	Drain func(Stream) error `call:"releases"`
	// Fault returns, once, the *FaultError of a kernel on the stream that is
	// known from Idle, Query or Drain to have ended. It is optional.
	Fault func(Stream) error `call:"optional,polls"`

	// Discard drops the kernels of a job that have not ended, or for 0 all the
	// stream's, as far as it can, and forgets their faults. All other work stays,
	// and so do later kernels. It does not wait. It is optional.
	Discard func(s Stream, j Job) error `call:"optional"`
	// JobFault is Fault for the kernels of a job, whose faults Fault leaves out. EndJob
	// comes after the job's work has ended. GraphJob gives a job the stream's calls of
	// LaunchGraph, until the next GraphJob. They are optional, and only for a driver
	// that has Fault.
	JobFault func(s Stream, j Job) error `call:"optional,polls"`
	EndJob   func(s Stream, j Job)       `call:"optional,inherited"`
	GraphJob func(s Stream, j Job)       `call:"optional,inherited"`

	// Mark queues an event. Only timed events are given to Elapsed.
	Mark         func(s Stream, timed bool) (Event, error)
	DestroyEvent func(Event) error `call:"destroys"`
	// Query reports whether the work before the event has ended. It never blocks.
	Query func(Event) (bool, error) `call:"polls"`
	// Watch has wake called once, from any goroutine, when Query would report
	// true; wake does not block. It is optional, and saves the runtime polling.
	Watch func(e Event, wake func()) error `call:"optional,polls"`
	// Elapsed is the device time from start to end, which have both been
	// reached. It is negative if end came first.
	Elapsed func(start, end Event) (time.Duration, error)
	// After makes later work wait for an event of any device of the Instance.
	After func(Stream, Event) error

	// Alloc allocates size > 0 bytes, which any stream can use at once. Pinned
	// memory lives on the host, and kernels can use it too.
	Alloc func(size int, pinned bool) (Memory, error)
	Free  func(Buffer) error `call:"destroys"`
	// Fill repeats a pattern of 1, 2 or 4 bytes. The view is not empty, and its
	// offset and size are multiples of the pattern's length.
	Fill func(s Stream, dst View, pattern []byte) error
	// Copy copies between views of one size > 0 that do not overlap. Either may
	// be on another device of the Instance.
	Copy func(s Stream, dst, src View) error
	// Map queues the mapping of a view of pinned memory, which is not empty.
	// The bytes may be used once the stream has reached this point.
	Map func(Stream, View) ([]byte, error)
	// Unmap queues the end of a mapping, which may not have been reached yet.
	Unmap func(s Stream, v View, mapped []byte) error `call:"releases"`

	// AllocStaging allocates size > 0 bytes of host memory for Write and Read.
	// It does not wait for any stream.
	AllocStaging func(size int) (Staging, []byte, error)
	FreeStaging  func(Staging) error `call:"destroys"`
	// Write and Read copy between a view, which is not empty, and as many bytes
	// of this device's staging memory, which they use until the copy has ended.
	Write func(s Stream, dst View, src []byte) error
	Read  func(s Stream, dst []byte, src View) error
	// InlineWrite is not a call. Up to this many bytes, a Write to memory
	// from Alloc that is not pinned may be given any slice, and copies it at once.
	InlineWrite int
	// Reach and WhileIdle let the runtime copy in place, with no staging memory. Reach
	// returns the memory of a view that is not empty, or nil if the host cannot write
	// it or, for read, would read it more slowly than staging memory. WhileIdle calls f,
	// which makes no call, if all the stream's work has ended, and reports whether it
	// did. It waits for no work, and later work starts after f and sees what f wrote.
	//
	// They are optional, and come together. A layer cannot replace them, and the runtime
	// does without them under a layer that has a Write or a Read.
	Reach     func(v View, read bool) []byte `call:"optional,inherited"`
	WhileIdle func(s Stream, f func()) bool  `call:"optional,inherited"`

	// Load builds an image that fits the device's Target, and lists its
	// kernels. It may keep the image, which never changes. It returns a
	// *BuildError if it rejects the image, and errors.ErrUnsupported if it
	// lacks a tool for it; the runtime then tries the next best.
	Load   func(*devimage.Image) (m Module, kernels []string, err error)
	Unload func(Module) error `call:"destroys"`
	// QuickUnload is not a call. It has the runtime call Unload at once, and not in
	// the background, where it keeps a driver that waits for the device out of the way.
	QuickUnload bool
	// Kernel finds an entry point, or returns ErrNoKernel. It may be asked for
	// a name more than once, and for names that Load did not list.
	Kernel func(m Module, name string) (Kernel, KernelInfo, error)
	Launch func(Stream, *Launch) error

	// BeginCapture turns a new stream into one that gathers its Launch, Fill,
	// Copy and Lend calls instead of running them, until EndCapture. Other
	// streams go on meanwhile. The four calls are optional: without them the
	// runtime keeps the calls itself and makes them again at each replay.
	BeginCapture func(Stream) error          `call:"optional"`
	EndCapture   func(Stream) (Graph, error) `call:"optional,releases"`
	LaunchGraph  func(Stream, Graph) error   `call:"optional"`
	DestroyGraph func(Graph) error           `call:"optional,destroys"`

	// The imports adopt a native handle. They refuse one of another context,
	// and when they fail the handle is as it was.
	ImportStream func(h uintptr, own Ownership) (Stream, error)
	ImportEvent  func(h uintptr, own Ownership) (Event, error)
	// ImportBuffer refuses memory that is shorter than size, which may be 0.
	ImportBuffer func(h uintptr, size int, own Ownership) (Memory, error)
	ImportModule func(h uintptr, own Ownership) (m Module, kernels []string, err error)

	// Lend calls f on a locked thread where the context is current, restores
	// the thread even if f panics, and returns f's error. What f queues on the
	// native stream counts as the stream's work. Calls nest when f is lent
	// several streams. Other threads' work on s may wait for f, and so may an
	// After on an event that they mark meanwhile. Mark and Idle must not: f may
	// be waiting for the runtime's own goroutines.
	Lend func(s Stream, f func() error) error
	// NativeDevice returns the context's native handles.
	NativeDevice func() (NativeDevice, error)
	// Native returns an object's native handle and, for a buffer, how many
	// bytes after the handle's start the buffer begins.
	Native func(Object) (h uintptr, offset int, err error)
	// Address returns where kernels see the memory of a buffer's native handle.
	Address func(h uintptr) (uint64, error)
	// Global returns a variable of a module as a native handle that ImportBuffer
	// can borrow, or ErrNoGlobal.
	Global func(m Module, name string) (h uintptr, size int, err error)

	// Leaked tells layers that the runtime is closing an object because the
	// program did not: it was garbage collected, or its device is closing. The
	// destroy call follows. It is optional.
	Leaked func(Object) `call:"optional,releases"`
	// Track tells layers that the program made an object which the driver never
	// sees: an empty buffer, or a graph where there is no capture. kind is a
	// zero handle. end is called once, when the object is closed, and is told
	// whether it leaked. It is optional.
	Track func(kind Object) (end func(leaked bool)) `call:"optional,inherited"`

	note //nolint:unused // through its methods
	_    struct{}
}

// A note tells the runtime which tables Intercept has made.
type note = calltable.Note //nolint:unused // as above
