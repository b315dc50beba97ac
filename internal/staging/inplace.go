package staging

import (
	"context"
	"runtime"
	"sync"

	"github.com/gantry-go/gantry/internal/command"
)

// mostInPlace is the size of a piece. Other calls on the stream wait while one is copied.
const mostInPlace = 16 << 20

// inPlace copies between the slice and the buffer's own memory for as long as the
// stream is idle, and leaves the rest in x. Only a Read waits for that.
func (x *transfer) inPlace(ctx context.Context, c *command.Call) error {
	calls, line := x.slots.pool.direct, x.slots.line
	mem := calls.Reach(x.view, x.read)
	if mem == nil {
		return nil
	}
	err := c.Order()
	if err == nil && x.read {
		if err = line.Wait(ctx); err == nil {
			err = x.failure()
		}
	}
	for err == nil && len(mem) > 0 {
		n := min(len(mem), mostInPlace)
		to, from := mem[:n], x.host[:n]
		if x.read {
			to, from = from, to
		}
		idle := false
		c.InTurn(x.view, func() { idle = calls.WhileIdle(line.Stream(), func() { copyInParts(to, from) }) })
		if !idle {
			break
		}
		mem, x.host, x.view.Offset, x.view.Size = mem[n:], x.host[n:], x.view.Offset+n, x.view.Size-n
		if len(mem) > 0 {
			err = ctx.Err()
		}
	}
	return err
}

func copyInParts(to, from []byte) {
	workers := workersFor(len(to), leastPerWorker)
	if workers == 1 {
		copy(to, from)
		return
	}
	part := (len(to) + workers - 1) / workers
	var others sync.WaitGroup
	defer others.Wait()
	for at := part; at < len(to); at += part {
		others.Go(func() { copy(to[at:min(at+part, len(to))], from[at:]) })
	}
	copy(to[:part], from)
}

// workersFor returns how many goroutines copy size bytes, if each should have so many.
func workersFor(size, each int) int {
	return max(1, min(size/each, mostWorkers, runtime.GOMAXPROCS(0)))
}
