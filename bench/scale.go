package main

import (
	"runtime"

	"github.com/gantry-go/gantry"
)

// benchScale compares the cost of calls among 100,000 live buffers with that among 10.
func benchScale(s *session) error {
	const n = 2000
	l, err := s.newLane()
	if err != nil {
		return err
	}
	var live []*gantry.Buffer[float32]
	turn := 0
	var ns [2][]float64
	for i, count := range []int{10, 100_000} {
		for len(live) < count {
			b, err := gantry.Alloc[float32](s.stream, 16, gantry.Uninitialized())
			if err != nil {
				return err
			}
			live = append(live, b)
		}
		ns[i], err = s.race(n,
			func() error { return l.launch(n, false) },
			func() error { return s.churn(4096, n) },
			func() error {
				for range n {
					turn = (turn + 1) % len(live)
					if err := launchTiny(s.stream, gantry.Over(16), 0, live[turn], live[len(live)-1-turn]); err != nil {
						return err
					}
				}
				return s.stream.Sync(s.ctx)
			})
		if err != nil {
			return err
		}
	}
	runtime.KeepAlive(live)
	s.report.time("launch, 100,000 buffers against 10", ns[1][0], ns[0][0], target{})
	s.report.time("launch on each in turn, 100,000 against 10", ns[1][2], ns[0][2], target{})
	s.report.time("Alloc and Close, 100,000 buffers against 10", ns[1][1], ns[0][1], target{})
	return l.check()
}
