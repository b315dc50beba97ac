package staging

import (
	"cmp"
	"context"
	"errors"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/command"
)

// Write queues a copy of src, which is not empty, to a view that the call holds.
func (s *Slots) Write(ctx context.Context, c *command.Call, dst driver.View, src []byte) error {
	return transfer{slots: s, view: dst, host: src}.run(ctx, c)
}

// Read copies a view that the call holds, and that is not empty, to dst.
func (s *Slots) Read(ctx context.Context, c *command.Call, dst []byte, src driver.View) error {
	return transfer{slots: s, view: src, host: dst, read: true}.run(ctx, c)
}

// A transfer moves a slice through staging memory.
type transfer struct {
	slots *Slots
	view  driver.View
	host  []byte
	read  bool
}

func (x transfer) run(ctx context.Context, c *command.Call) error {
	if x.slots.pool.direct != nil {
		if err := x.inPlace(ctx, c); err != nil || len(x.host) == 0 {
			return err
		}
	}
	class := chunkClass(len(x.host))
	if len(x.host) > chunkClasses[class].part {
		return newPipeline(x, class).run(ctx, c)
	}

	// The short way needs no event.
	if err := x.slots.wait(ctx, class); err != nil {
		return err
	}
	ch, err := x.slots.fill(class)
	if err != nil {
		return err
	}
	defer x.slots.giveBack(c, ch)
	staged := ch.bytes[:len(x.host)]
	if !x.read {
		copy(staged, x.host)
		return x.send(c, staged, 0)
	}
	if err = x.send(c, staged, 0); err == nil {
		err = x.slots.line.Wait(ctx)
	}
	if err == nil {
		err = x.failure()
	}
	if err == nil {
		copy(x.host, staged)
	}
	return err
}

// send queues the device's copy of the bytes from at on.
func (x *transfer) send(c *command.Call, staged []byte, at int) error {
	device := x.view
	device.Offset, device.Size = device.Offset+at, len(staged)
	if x.read {
		return c.Enqueue(&command.Command{Kind: command.Read, Src: device, Bytes: staged})
	}
	return c.Enqueue(&command.Command{Kind: command.Write, Dst: device, Bytes: staged})
}

// failure follows a Read's wait. Work that failed has ended too, but has left nothing worth copying.
func (x *transfer) failure() error {
	if t := x.slots.line; t.Failed() {
		return cmp.Or(t.TakeFailure(), errWorkFailed)
	}
	return nil
}

var errWorkFailed = errors.New("the stream's work failed")
