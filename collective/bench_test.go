//go:build linux

package collective_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/collective"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// These benchmarks print tables. Two ranks sum float32, by turns from Go and from
// a loop in C in the same processes.

// medians runs the loops by turns, and returns the median time of one call.
func (r *rank) medians(rounds, calls int, loops ...func()) []time.Duration {
	times := make([][]time.Duration, len(loops))
	for round := range 1 + rounds {
		for i, loop := range loops {
			expect.OK(r, r.try(collective.Barrier()))
			start := time.Now()
			if loop(); round > 0 {
				times[i] = append(times[i], time.Since(start)/time.Duration(calls))
			}
		}
	}
	return series(len(loops), func(i int) time.Duration { return slices.Sorted(slices.Values(times[i]))[rounds/2] })
}

func (r *rank) row(name string, bytes int, times []time.Duration) {
	if r.Rank() == 0 {
		text := fmt.Sprintf("| %s | %d |", name, bytes)
		for _, t := range times {
			text += fmt.Sprintf(" %.2f |", float64(t)/1e3)
		}
		fmt.Println(text)
	}
}

// summing returns a loop of calls, and its buffers.
func (r *rank) summing(bytes, calls int, opts ...gantry.AllocOption) (loop func(), dst, src *gantry.Buffer[float32]) {
	r.opts = opts
	src, dst = upload(r, series(bytes/4, func(i int) float32 { return float32(i % 1000) })), zeros[float32](r, bytes/4)
	return func() {
		for range calls {
			if err := r.Do(r.ctx, r.s, collective.AllReduce(dst, src, collective.Sum)); err != nil {
				r.Fatal(err)
			}
		}
	}, dst, src
}

const mpiLoop = `
#include <mpi.h>
#include <stdlib.h>

void loop(long n, long calls, long blocking) {
	static struct { float *src, *dst; long n; } held[2]; // each loop has its own, as Go's have, so the caches favour none
	float *src = held[blocking].src, *dst = held[blocking].dst;
	if (n != held[blocking].n) {
		held[blocking].src = src = realloc(src, 4 * n), held[blocking].dst = dst = realloc(dst, 4 * n), held[blocking].n = n;
		for (long i = 0; i < n; i++) src[i] = i % 1000;
	}
	for (MPI_Request r; calls--;)
		if (blocking) MPI_Allreduce(src, dst, n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
		else MPI_Iallreduce(src, dst, n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &r), MPI_Wait(&r, MPI_STATUS_IGNORE);
}`

func BenchmarkAllReduceOnMPI(b *testing.B) {
	if !isRank() {
		fmt.Println("library, bytes, and us a call: Pinned, ordinary, C's MPI_Iallreduce, C's MPI_Allreduce")
	}
	for kind, library := range map[string]string{testenv.MPICH: "libmpi.so.12", testenv.OpenMPI: "libmpi.so.40"} {
		for name, sizes := range map[string][]int{"small": {8, 1 << 10, 8 << 10, 1 << 20}, "large": {16 << 20, 64 << 20}} {
			b.Run(kind+"/"+name, func(b *testing.B) { sumOnMPI(b, kind, testenv.Tools(kind, "lib", library), sizes) })
		}
	}
}

func sumOnMPI(b *testing.B, kind, library string, sizes []int) {
	job{size: 2, env: []string{"GANTRY_MPI_LIBRARY=" + library}}.onMPI(b, kind, func(collective.Place) {
		r := join(b)
		c := expect.Value(dl.Open(testenv.SharedLibrary(b, "loop.so", mpiLoop, "-O2", "-I"+testenv.Tools(kind, "include"), library)))(b)
		r.takeACore()
		for _, bytes := range sizes {
			rounds, calls := 301, 20 // most short rounds escape the system's interruptions
			if bytes > 1<<20 {
				rounds, calls = 15, 1
			} else if bytes == 1<<20 {
				rounds, calls = 101, 4
			}
			inC := func(blocking uintptr) func() {
				return func() { c.Func("loop").Call(uintptr(bytes/4), uintptr(calls), blocking) }
			}
			pinned, _, _ := r.summing(bytes, calls, gantry.Pinned())
			ordinary, _, _ := r.summing(bytes, calls)
			r.row(kind, bytes, r.medians(rounds, calls, pinned, ordinary, inC(0), inC(1)))
		}
		expect.OK(b, c.Close(true))
		expect.OK(b, r.Close())
	})
}

// A message to the rank itself waits for no other process, so this works on a busy machine too.
func BenchmarkSendToSelfOnMPI(b *testing.B) {
	if !isRank() {
		fmt.Println("library, bytes, and us a call: Pinned, ordinary")
	}
	job{size: 2}.onMPI(b, testenv.OpenMPI, func(collective.Place) {
		r := join(b)
		for _, bytes := range []int{8 << 10, 1 << 20} {
			r.row(testenv.OpenMPI, bytes, []time.Duration{r.toSelf(bytes, gantry.Pinned()), r.toSelf(bytes)})
		}
		expect.OK(b, r.Close())
	})
}

// toSelf returns the median time of a message to the rank itself.
func (r *rank) toSelf(bytes int, opts ...gantry.AllocOption) time.Duration {
	_, dst, src := r.summing(bytes, 0, opts...)
	times := series(1001, func(int) time.Duration {
		start := time.Now()
		if err := r.Do(r.ctx, r.s, collective.Recv(dst, r.Rank()), collective.Send(src, r.Rank())); err != nil {
			r.Fatal(err)
		}
		return time.Since(start)
	})
	slices.Sort(times)
	return times[len(times)/2]
}

// takeACore keeps the ranks' loops on different cores. C's never gives way to another.
func (r *rank) takeACore() {
	runtime.LockOSThread()
	var allowed, own unix.CPUSet
	expect.OK(r, unix.SchedGetaffinity(0, &allowed))
	for core, before := 0, r.Rank()%allowed.Count(); own.Count() == 0; core++ {
		if allowed.IsSet(core) {
			if before--; before < 0 {
				own.Set(core)
			}
		}
	}
	expect.OK(r, unix.SchedSetaffinity(0, &own))
}

const ncclLoop = `
typedef int all_reduce(void *src, void *dst, long count, int type, int op, void *comm, void *stream);

int loop(all_reduce *f, void *src, void *dst, long n, long calls, void *comm, void *stream, int (*sync)(void *stream)) {
	int result = 0;
	while (calls--) result |= f(src, dst, n, 7, 0, comm, stream);
	return result | (sync ? sync(stream) : 0);
}`

func BenchmarkAllReduceOnNCCL(b *testing.B) {
	if !isRank() {
		needNCCL(b)
		fmt.Println("library, bytes, and us a call: to queue it from Go and from C, and to its end from Go and from C")
	}
	job{size: 2}.spawn(b, func(at collective.Place) {
		r := joinID(b, at)
		find := func(library, name string) dl.Func { return expect.Value(dl.Open(library))(b).Func(name) }
		loop := find(testenv.SharedLibrary(b, "loop.so", ncclLoop, "-O2"), "loop")
		allReduce, sync := find("libnccl.so.2", "ncclAllReduce"), find("libcuda.so.1", "cuStreamSynchronize")
		for _, bytes := range []int{8, 1 << 10, 1 << 20, 16 << 20} {
			calls := max(2, min(24, 16<<20/bytes))
			inGo, dst, src := r.summing(bytes, calls)
			inC := func(sync dl.Func) func() {
				return func() {
					expect.OK(b, r.s.Lend(func(n gantry.Native) error {
						from, _, _ := n.Handle(src)
						to, _, _ := n.Handle(dst)
						if code := int32(loop.Call(uintptr(allReduce), from, to, uintptr(bytes/4), uintptr(calls), r.NCCLHandle(), n.Stream(), uintptr(sync))); code != 0 {
							return fmt.Errorf("the loop in C returned %d", code)
						}
						return nil
					}, src, dst))
				}
			}
			r.row("nccl", bytes, r.medians(15, calls, inGo, inC(0), func() { inGo(); expect.OK(b, r.Sync(r.ctx, r.s)) }, inC(sync)))
		}
	})
}
