package driver

// A Call describes one call to a [Hook], which must not change it. Fields that
// the call has no use for are zero.
type Call struct {
	Op Op

	// Stream is the stream that the call queues work on or asks about.
	Stream Stream
	// Object is what the call uses or destroys. For a call that makes an
	// object, it is set once the call has succeeded.
	Object Object
	// Bytes is how much the call allocates, imports, fills, copies, maps or loads.
	Bytes int
	// Dst and Src are the views that the call writes and reads. A mapping is a Dst.
	Dst, Src View

	// Name is the kernel of a Kernel or Launch call, the variable of a Global, or the image of a Load.
	Name string
	// Launch is valid only until the call returns.
	Launch *Launch

	Pinned bool // Alloc: the memory is on the host
	Timed  bool // Mark: false for the events that the runtime makes for itself
	Done   bool // Idle and Query: the answer, once the call has succeeded

	_ struct{}
}

// An Op is the name of a call's field in [Device] or [Instance].
type Op string

// Polls reports whether the runtime makes the call while it waits, as many
// times as the wait happens to need.
func (op Op) Polls() bool { return op.polls() }

// Releases reports whether the call ends the use of something. Such a call
// reaches the driver even if a hook fails it.
//
//go:noinline
func (op Op) Releases() bool { return op.releases() }
