//go:build linux

package collective_test

import (
	"context"
	"errors"
	"slices"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/collective"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/kernel"
)

// This file holds what every engine must do. Each rank runs it.

func zeros[T any](r *rank, n int) *gantry.Buffer[T] {
	r.Helper()
	return expect.Value(gantry.Alloc[T](r.s, n, r.opts...))(r)
}

func upload[T any](r *rank, values []T) *gantry.Buffer[T] {
	r.Helper()
	b := zeros[T](r, len(values))
	expect.OK(r, b.Write(r.ctx, r.s, values))
	return b
}

func holds[T comparable](r *rank, what string, b *gantry.Buffer[T], want []T) {
	r.Helper()
	got := make([]T, b.Len())
	expect.OK(r, b.Read(r.ctx, r.s, got))
	expect.OK(r, r.Err())
	for i := range want {
		if got[i] != want[i] {
			r.Errorf("%s of %d %T on rank %d: element %d is %v, want %v", what, len(want), want[i], r.Rank(), i, got[i], want[i])
			return
		}
	}
}

func series[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

// checkAll makes every call with parts of each length.
func (r *rank) checkAll(lengths ...int) {
	type pixel struct{ r, g, b uint8 }
	for _, n := range lengths {
		moves(r, n, func(rank, i int) pixel { return pixel{uint8(rank), uint8(i), uint8(i >> 8)} })
		moves(r, n, func(rank, i int) [2]int32 { return [2]int32{int32(rank), int32(i)} })
		reductions(r, n)
	}
	moves(r, 3, func(rank, i int) float32 { return float32(rank*100 + i) })
	moves(r, 3, func(int, int) struct{} { return struct{}{} })
	r.checkNumbers()
	r.checkRefusals()
}

func moves[T comparable](r *rank, n int, value func(rank, i int) T) {
	me, size := r.Rank(), r.Size()
	of := func(rank, n int) []T { return series(n, func(i int) T { return value(rank, i) }) }
	left, right := (me+size-1)%size, (me+1)%size

	b := upload(r, of(me, n))
	r.do(collective.Broadcast(b, size-1))
	holds(r, "broadcast", b, of(size-1, n))

	mine, all := upload(r, of(me, n)), zeros[T](r, size*n)
	gathered := series(size*n, func(i int) T { return value(i/n, i%n) })
	r.do(collective.AllGather(all, mine))
	holds(r, "all-gather", all, gathered)

	all = zeros[T](r, size*n)
	expect.OK(r, gantry.Copy(r.s, all.Slice(me*n, me*n+n), mine))
	r.do(collective.AllGather(all, all.Slice(me*n, me*n+n)))
	holds(r, "all-gather in place", all, gathered)

	parts := upload(r, of(me, size*n))
	r.do(collective.AllToAll(all, parts))
	expect.OK(r, parts.Close()) // the call keeps it alive
	holds(r, "all-to-all", all, series(size*n, func(i int) T { return value(i/n, me*n+i%n) }))

	// Every rank sends first, which would deadlock outside a group.
	two, got := upload(r, of(me, 2*n+1)), zeros[T](r, 2*n+2)
	r.do(collective.Send(two.Slice(0, n), right), collective.Send(two.Slice(n, 2*n+1), right), collective.Barrier(),
		collective.Recv(got.Slice(1, n+1), left), collective.Recv(got.Slice(n+1, 2*n+2), left))
	holds(r, "a ring", got, slices.Insert(of(left, 2*n+1), 0, *new(T)))
}

func reductions(r *rank, n int) {
	me, size := r.Rank(), r.Size()
	of := func(n int) []int64 { return series(n, func(i int) int64 { return int64(i+1) << me }) }
	sums := series(size*n, func(i int) int64 { return int64(i+1) * (1<<size - 1) })

	src, dst := upload(r, of(n)), zeros[int64](r, n)
	r.do(collective.AllReduce(dst, src, collective.Sum))
	holds(r, "all-reduce", dst, sums[:n])
	holds(r, "the source", src, of(n))
	r.do(collective.AllReduce(src, src, collective.Sum))
	holds(r, "all-reduce in place", src, sums[:n])
	src = upload(r, of(n))
	r.do(collective.AllReduce(src.Slice(0, n), src.Slice(0, n), collective.Sum))
	holds(r, "all-reduce in two views", src, sums[:n])

	root := size / 2
	src, dst = upload(r, of(n)), nil
	if me == root {
		dst = zeros[int64](r, n)
	}
	r.do(collective.Reduce(dst, src, collective.Sum, root))
	r.do(collective.Reduce(src, src, collective.Sum, root))
	if me == root {
		holds(r, "reduce", dst, sums[:n])
		holds(r, "reduce in place", src, sums[:n])
	} else {
		holds(r, "what another rank reduces", src, of(n))
	}

	src, dst = upload(r, of(size*n)), zeros[int64](r, n)
	r.do(collective.ReduceScatter(dst, src, collective.Sum))
	holds(r, "reduce-scatter", dst, sums[me*n:][:n])
	r.do(collective.ReduceScatter(src.Slice(me*n, me*n+n), src, collective.Sum))
	holds(r, "reduce-scatter in place", src.Slice(me*n, me*n+n), sums[me*n:][:n])
}

type metres float32

func (r *rank) checkNumbers() {
	numbers(r, same[int8])
	numbers(r, same[uint8])
	numbers(r, same[int32])
	numbers(r, same[uint32])
	numbers(r, same[int64])
	numbers(r, same[uint64])
	numbers(r, same[int])
	numbers(r, same[uint])
	numbers(r, same[metres])
	numbers(r, same[float64])
	numbers(r, kernel.ToFloat16)
	numbers(r, kernel.ToBFloat16)

	const n = 300
	large := upload(r, slices.Repeat([]int8{100}, n*r.Size()))
	r.do(collective.ReduceScatter(large.Slice(r.Rank()*n, r.Rank()*n+n), large, collective.Sum))
	holds(r, "a sum that wraps", large.Slice(r.Rank()*n, r.Rank()*n+n), slices.Repeat([]int8{int8(100 * r.Size())}, n))
}

func same[T any](x T) T { return x }

// numbers reduces with every operator in one group. The values are small enough to
// be exact as halves, and some are negative, which is large if they are unsigned.
func numbers[T collective.Number, Arithmetic kernel.Number | ~int8 | ~uint8](r *rank, store func(Arithmetic) T) {
	const n = 300 // enough for an engine's vector code
	value := func(rank, i int) Arithmetic { return Arithmetic([...]int{1, -2, 3, -1, 2}[(rank*2+i)%5]) }
	src := upload(r, series(n, func(i int) T { return store(value(r.Rank(), i)) }))
	ops := []struct {
		name    string
		op      collective.Op
		combine func(a, b Arithmetic) Arithmetic
	}{
		{"sum", collective.Sum, func(a, b Arithmetic) Arithmetic { return a + b }},
		{"product", collective.Product, func(a, b Arithmetic) Arithmetic { return a * b }},
		{"min", collective.Min, func(a, b Arithmetic) Arithmetic { return min(a, b) }},
		{"max", collective.Max, func(a, b Arithmetic) Arithmetic { return max(a, b) }},
	}
	results := series(len(ops), func(int) *gantry.Buffer[T] { return zeros[T](r, n) })
	r.do(series(len(ops), func(i int) collective.Call { return collective.AllReduce(results[i], src, ops[i].op) })...)
	for k, op := range ops {
		holds(r, op.name, results[k], series(n, func(i int) T {
			result := value(0, i)
			for rank := 1; rank < r.Size(); rank++ {
				result = op.combine(result, value(rank, i))
			}
			return store(result)
		}))
	}
}

// checkRefusals makes bad calls on rank 0 alone, which must leave the ranks in step.
func (r *rank) checkRefusals() {
	size := r.Size()
	b, longer, closed := zeros[int32](r, size), zeros[int32](r, 2*size*size+1), zeros[int32](r, size)
	expect.OK(r, closed.Close())
	refused := func(words string, calls ...collective.Call) {
		r.Helper()
		expect.Names(r, r.Do(r.ctx, r.s, calls...), "collective: ", "rank 0", words)
	}
	if r.Rank() == 0 {
		refused("zero Call", collective.Call{})
		refused("operator 0", collective.AllReduce(b, b, 0))
		refused("operator 5", collective.AllReduce(b, b, collective.Max+1))
		refused("no rank -1", collective.Broadcast(b, -1))
		refused("call 2: there is no rank", collective.Barrier(), collective.Send(b, size))
		refused("nil", collective.AllReduce(nil, b, collective.Sum))
		refused("length mismatch", collective.AllReduce(longer, b, collective.Sum))
		refused("length mismatch", collective.AllGather(longer, b))
		refused("length mismatch", collective.ReduceScatter(longer, b, collective.Sum))
		refused("buffer is already closed", collective.AllReduce(closed, b, collective.Sum))
		refused("call 2: ", collective.Barrier(), collective.AllReduce(b, closed, collective.Sum))
		long, longClosed := zeros[int32](r, 40_000), zeros[int32](r, 40_000) // too long to be copied
		expect.OK(r, longClosed.Close())
		refused("buffer is already closed", collective.AllReduce(longClosed, long, collective.Sum))
		expect.Names(r, r.s.Sequence(func(s *gantry.Stream) error {
			_ = r.Do(r.ctx, s, collective.Broadcast(b, -1))
			_ = r.Do(r.ctx, s, collective.Barrier())
			return nil
		}), "no rank -1")
		refused("out of range", collective.Broadcast(b.Slice(0, size+1), size-1))
		refused("same Do", collective.Send(b, 0))
		refused("same Do", collective.Recv(b, 0))
		refused("differ in type", collective.Send(b, 0), collective.Recv(zeros[uint32](r, size), 0))
		if size > 1 {
			refused("do not divide", collective.AllToAll(longer, longer))
		}

		ended, end := context.WithCancel(r.ctx)
		end()
		expect.Is(r, r.Do(ended, r.s, collective.Barrier()), context.Canceled)
		expect.Names(r, r.Do(nil, r.s, collective.Barrier()), "context is nil") //nolint:staticcheck // that is the test
		expect.Names(r, r.Do(r.ctx, nil, collective.Barrier()), "stream is nil")
		other := expect.Value(r.Device().Runtime().Device(r.Device().Info().Selector))(r)
		expect.Names(r, r.Do(r.ctx, expect.Value(other.NewStream())(r), collective.Barrier()), "communicator's Device")
		expect.OK(r, other.Close())
		r.do()
	}
	reductions(r, 1)
}

// checkRecording replays a graph of calls, also after the communicator is closed.
func (r *rank) checkRecording() {
	me, size := r.Rank(), r.Size()
	sum, copied, got := upload(r, []int32{1}), zeros[int32](r, 1), zeros[int32](r, 1)
	g := expect.Value(r.s.Record(func(s *gantry.Stream) error {
		return errors.Join(
			r.Do(r.ctx, s, collective.AllReduce(sum, sum, collective.Sum)),
			gantry.Copy(s, copied, sum),
			r.Do(r.ctx, s, collective.Send(copied, (me+1)%size), collective.Recv(got, (me+size-1)%size)),
			r.Do(r.ctx, s, collective.Barrier()))
	}))(r)
	holds(r, "what is only recorded", sum, []int32{1})
	for i, want := 0, int32(size); i < 3; i, want = i+1, want*int32(size) {
		if i == 2 {
			expect.OK(r, r.Close())
		}
		expect.OK(r, r.s.Replay(g))
		holds(r, "a replay", got, []int32{want})
	}
}
