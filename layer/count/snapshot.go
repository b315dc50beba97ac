package count

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"sort"
	"text/tabwriter"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/units"
)

// A Snapshot holds the figures since a runtime opened. It is the caller's to keep.
type Snapshot struct {
	Devices []Device // those that were opened, by selector

	_ struct{}
}

// Device holds the figures of one device.
type Device struct {
	Selector, Name string

	// Calls counts what reached the layer, the runtime's own polls included.
	Calls   map[driver.Op]Calls
	Kernels map[string]Kernel

	// The bytes sent to the device, fetched from it, and copied and filled there.
	BytesWritten, BytesRead, BytesCopied, BytesFilled int64

	// Memory and Pinned count buffers that were allocated, not imported.
	Memory, Pinned Memory

	_ struct{}
}

// Calls holds the figures of one kind of call.
type Calls struct {
	Count, Errors int64
	Time          time.Duration // spent on the host

	_ struct{}
}

// Graphs is the entry of Device.Kernels for graphs that a driver replays as a
// whole. Their kernels count as launched, but their time is all here.
const Graphs = "(graphs)"

// Kernel holds the figures of the kernels of one name.
type Kernel struct {
	Launches int64
	Timed    int64         // the launches that have ended and are part of Time
	Time     time.Duration // spent on the device

	_ struct{}
}

// Memory is the size of some buffers, now and at its highest.
type Memory struct {
	Bytes, Peak int64

	_ struct{}
}

// String returns the table that the layer writes.
func (s Snapshot) String() string {
	if len(s.Devices) == 0 {
		return "gantry count: no device was opened\n"
	}
	var b bytes.Buffer
	for _, d := range s.Devices {
		d.format(&b)
	}
	return b.String()
}

func (d Device) format(b *bytes.Buffer) {
	fmt.Fprintf(b, "gantry count: %s (%s)\n", d.Selector, d.Name)
	fmt.Fprintf(b, "  moved: %s written, %s read, %s copied, %s filled\n",
		units.Bytes(d.BytesWritten), units.Bytes(d.BytesRead), units.Bytes(d.BytesCopied), units.Bytes(d.BytesFilled))
	fmt.Fprintf(b, "  peak memory: %s, and %s pinned\n", units.Bytes(d.Memory.Peak), units.Bytes(d.Pinned.Peak))

	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "\n  call\tcount\terrors\thost time\n")
	for _, op := range slices.Sorted(maps.Keys(d.Calls)) {
		c := d.Calls[op]
		fmt.Fprintf(w, "  %s\t%d\t%d\t%v\n", op, c.Count, c.Errors, units.Round(c.Time))
	}
	if len(d.Kernels) > 0 {
		fmt.Fprint(w, "\n  kernel\tlaunches\ttimed\tdevice time\tmean\n")
	}
	names := slices.Sorted(maps.Keys(d.Kernels))
	sort.SliceStable(names, func(i, j int) bool { return d.Kernels[names[i]].Time > d.Kernels[names[j]].Time })
	for _, name := range names {
		k := d.Kernels[name]
		mean := k.Time / time.Duration(max(k.Timed, 1))
		fmt.Fprintf(w, "  %s\t%d\t%d\t%v\t%v\n", name, k.Launches, k.Timed, units.Round(k.Time), units.Round(mean))
	}
	_ = w.Flush() // a bytes.Buffer cannot fail
}
