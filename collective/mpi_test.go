//go:build linux

package collective_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/collective"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/kernel"
	"github.com/gantry-go/gantry/layer/count"
	"github.com/gantry-go/gantry/layer/validate"
)

// large is a length that MPI does not buffer.
const large = 40_000

func TestEveryCallIsRightOnMPI(t *testing.T) {
	for _, abi := range []struct{ name, kind, library string }{
		{"standard", testenv.MPICH, "libmpi_abi.so.1"},
		{"mpich", testenv.MPICH, "libmpi.so.12"},
		{"openmpi", testenv.OpenMPI, "libmpi.so.40"},
	} {
		for size := 1; size <= 4; size++ {
			t.Run(fmt.Sprint(abi.name, size), func(t *testing.T) {
				j := job{size: size, short: size == 2 && abi.name == "standard"}
				if abi.name == "mpich" { // the others are found beside their launchers
					j.env = []string{"GANTRY_MPI_LIBRARY=" + testenv.Tools(abi.kind, "lib", abi.library)}
				}
				j.onMPI(t, abi.kind, func(at collective.Place) {
					r := join(t)
					if r.Rank() != at.Rank || r.Size() != size || size > 1 && (r.Engine() != collective.MPI || !dl.Loaded(abi.library)) {
						t.Fatalf("it is rank %d of %d on %s, want %d of %d with %s", r.Rank(), r.Size(), r.Engine(), at.Rank, size, abi.library)
					}
					r.checkAll(0, 5, 3000, large) // at 3000 some calls copy one buffer and not the other
					r.opts = []gantry.AllocOption{gantry.Pinned()}
					r.checkAll(0, 5, large)
					expect.OK(t, r.Close())
				})
			})
		}
	}
}

func TestMPIStagesTheBuffersOfOtherDevices(t *testing.T) {
	for _, need := range []testenv.Need{testenv.OpenCL, testenv.CUDA} {
		t.Run(string(need), func(t *testing.T) {
			if !isRank() {
				testdev.Open(t, need)
			}
			job{size: 2, env: []string{"GANTRY_COLLECTIVE=mpi"}}.onMPI(t, testenv.MPICH, func(collective.Place) {
				r := join(t, collective.WithSelector(string(need)))
				r.on(collective.MPI)
				r.checkAll(0, 5, large)
				b := zeros[int32](r, 5)
				for _, call := range []collective.Call{collective.Barrier(), collective.AllReduce(b, b, collective.Sum), collective.Recv(b, 1-r.Rank())} {
					_, err := r.s.Record(func(s *gantry.Stream) error { return r.Do(r.ctx, s, call) })
					expect.Is(t, err, errors.ErrUnsupported, "only NCCL")
				}
				expect.OK(t, r.Close())
			})
		})
	}
}

func TestTheLayersFindNothingWrongInMPIsUseOfBuffers(t *testing.T) {
	job{size: 2}.onMPI(t, testenv.MPICH, func(collective.Place) {
		rt := testdev.Runtime(t, gantry.WithLayers(validate.New(time.Minute)))
		r := newRank(t, expect.Value(collective.Join(patient(t), rt))(t))
		r.checkAll(large)
		r.opts = []gantry.AllocOption{gantry.Pinned()}
		r.checkAll(5, large)
		expect.OK(t, r.Close())
	})
}

func TestMPILastsUntilTheLastCloseAndCannotStartAgain(t *testing.T) {
	eachMPI(t, func(t *testing.T, kind string) {
		job{size: 2, short: kind == testenv.MPICH}.onMPI(t, kind, func(at collective.Place) {
			first, second := join(t), join(t)
			var both sync.WaitGroup
			both.Go(func() { reductions(first, 5) })
			both.Go(func() { reductions(second, 7) })
			both.Wait()
			expect.OK(t, first.Close())
			reductions(second, 5)

			// The handlers that MPI installs would make this fatal.
			func() {
				defer func() { _ = recover() }()
				t.Error(*(*int)(nil))
			}()

			expect.OK(t, second.Device().Runtime().Close())
			expect.OK(t, second.Close())
			_, err := collective.Join(t.Context(), testdev.Runtime(t))
			expect.Names(t, err, "cannot start twice")

			// A rank that has closed may outlive another, and is not killed for it.
			if at.Rank == 1 {
				signal(t, "pid", []byte(strconv.Itoa(os.Getpid()))...)
				return
			}
			for other := "/proc/" + string(await(t, "pid")) + "/exe"; ; time.Sleep(time.Millisecond) {
				if _, err := os.Readlink(other); err != nil {
					break
				}
			}
			time.Sleep(50 * time.Millisecond) // lets the launcher act; the test must pass either way
		})
	})
}

func TestAFaultOfEarlierWorkKeepsACallFromBeginning(t *testing.T) {
	job{size: 2}.onMPI(t, testenv.OpenMPI, func(collective.Place) {
		r := join(t)
		faulty := gantry.NewProgram(devimage.Go(devimage.GoKernel{Name: "k", Func: func(kernel.Thread) { panic("planted") }})).Kernel("k")
		for _, n := range []int{5, large} {
			b := upload(r, slices.Repeat([]int32{1}, n))
			if r.Rank() == 0 {
				for _, call := range []collective.Call{collective.AllReduce(b, b, collective.Sum), collective.Recv(b, 1)} {
					expect.OK(t, r.s.Launch(faulty, gantry.Over(1)))
					expect.Names(t, r.Do(r.ctx, r.s, call), "planted")
				}
			}
			r.do(collective.AllReduce(b, b, collective.Sum))
			holds(r, "the next sum", b, slices.Repeat([]int32{2}, n))
		}
		expect.OK(t, r.Close())
	})
}

func TestABarrierWaitsForEveryRanksStream(t *testing.T) {
	job{size: 3}.onMPI(t, testenv.MPICH, func(at collective.Place) {
		r := join(t)
		if at.Rank == 1 {
			late := gantry.NewProgram(devimage.Go(devimage.GoKernel{Name: "late", Func: func(kernel.Thread) {
				time.Sleep(100 * time.Millisecond) // long enough that the others take naps
				signal(t, "arrived")
			}}))
			expect.OK(t, r.s.Launch(late.Kernel("late"), gantry.Over(1)))
		}
		r.do(collective.Barrier())
		expect.Value(os.Stat(filepath.Join(os.Getenv(folderVariable), "arrived")))(t)
		expect.OK(t, r.Close())
	})
}

// foreignMPI is the MPI of a program that calls it itself.
type foreignMPI struct {
	testing.TB
	lib *dl.Library
}

//go:uintptrescapes
func (m foreignMPI) call(name string, args ...uintptr) {
	m.Helper()
	if code := int32(m.lib.Func(name).Call(args...)); code != 0 {
		m.Fatalf("%s returned %d", name, code)
	}
}

// finalize also has MPICH run its exit handlers.
func (m foreignMPI) finalize() {
	m.call("MPI_Finalize")
	expect.OK(m, m.lib.Close(m.lib.Func("ompi_mpi_comm_world") == 0))
}

func startForeignMPI(t *testing.T, kind string, level uintptr) (m foreignMPI, world uintptr) {
	runtime.LockOSThread()
	name := map[string]string{testenv.MPICH: "libmpi.so.12", testenv.OpenMPI: "libmpi.so.40"}[kind]
	m = foreignMPI{t, expect.Value(dl.Open(testenv.Tools(kind, "lib", name)))(t)}
	dl.Guard(func() { m.call("MPI_Init_thread", 0, 0, level, uintptr(unsafe.Pointer(new(int32)))) })
	return m, cmp.Or(uintptr(m.lib.Func("ompi_mpi_comm_world")), 0x44000000)
}

func TestAProgramLendsItsCommunicatorAndKeepsMPI(t *testing.T) {
	eachMPI(t, func(t *testing.T, kind string) {
		job{size: 4}.onMPI(t, kind, func(at collective.Place) {
			const multiple = 3
			m, world := startForeignMPI(t, kind, multiple)
			half := new(uintptr)
			m.call("MPI_Comm_split", world, uintptr(at.Rank%2), uintptr(-at.Rank), uintptr(unsafe.Pointer(half)))
			r := join(t, collective.BorrowMPI(*half))
			m.call("MPI_Comm_free", uintptr(unsafe.Pointer(half)))
			if r.Size() != 2 || r.Rank() != 1-at.Rank/2 {
				t.Fatalf("rank %d of the world is rank %d of %d", at.Rank, r.Rank(), r.Size())
			}
			reductions(r, large)
			expect.OK(t, r.Close())

			_, err := collective.Join(t.Context(), testdev.Runtime(t), collective.BorrowMPI(0))
			expect.Names(t, err, "communicator is null")
			r = join(t) // the world, which is the program's too
			reductions(r, 5)
			expect.OK(t, r.Close())
			m.call("MPI_Barrier", world)
			m.finalize()
		})
	})
}

func TestAnMPIThatCannotBeBorrowedIsRefused(t *testing.T) {
	job{size: 1}.onMPI(t, testenv.MPICH, func(collective.Place) {
		lib := "GANTRY_MPI_LIBRARY=" + testenv.Tools(testenv.MPICH, "lib", "libmpi.so.12")
		borrow := func() error {
			_, err := collective.Join(t.Context(), testdev.Runtime(t), settings(lib), collective.BorrowMPI(0x44000000))
			return err
		}
		expect.Names(t, borrow(), "has not started MPI")
		const funneled = 1
		m, _ := startForeignMPI(t, testenv.MPICH, funneled)
		expect.Names(t, borrow(), "MPI_THREAD_MULTIPLE")
		m.finalize()
	})
}

// Without its plug-in for MPI, srun starts processes that each think they are alone.
func TestAnMPIThatMissesTheOtherRanksIsRefused(t *testing.T) {
	job{size: 1, spoilt: true}.onMPI(t, testenv.MPICH, func(collective.Place) {
		_, err := collective.Join(t.Context(), testdev.Runtime(t), settings("GANTRY_MPI_LIBRARY=", "SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2"))
		expect.Names(t, err, "started 2 ranks, but MPI sees 1", "--mpi=pmix")
	})
}

func TestARankThatNeverJoinsIsATimeoutOnMPI(t *testing.T) {
	eachMPI(t, func(t *testing.T, kind string) {
		job{size: 2, spoilt: true}.onMPI(t, kind, func(at collective.Place) {
			if at.Rank == 0 {
				_, err := collective.Join(soon(t), testdev.Runtime(t))
				expect.Is(t, err, context.DeadlineExceeded)
			}
		})
	})
}

// soon is a context for a wait that can never end.
func soon(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// untilAsked is a context that lets the test know when a wait has asked it a few
// times, so that the call is surely under way.
type untilAsked struct {
	context.Context
	asked atomic.Int32
	then  func()
}

func (c *untilAsked) Err() error {
	if c.asked.Add(1) == 20 {
		go c.then()
	}
	return c.Context.Err()
}

func TestARankThatLeavesIsAnErrorOnTheOthers(t *testing.T) {
	// Rank 1 does this while the others wait for it. The first ones end its own wait.
	for name, leave := range map[string]struct {
		during func(r *rank, cancel func())
		cause  error
	}{
		"cancel": {func(_ *rank, cancel func()) { cancel() }, context.Canceled},
		"abort":  {func(r *rank, _ func()) { r.Abort() }, collective.ErrFailed},
		"close":  {func(r *rank, _ func()) { _ = r.Close() }, gantry.ErrClosed},
		"closeRuntime": {func(r *rank, _ func()) {
			expect.OK(r, r.Device().Runtime().Close())
			expect.Is(r, r.Err(), collective.ErrFailed) // or MPI would still be using memory that has been freed
		}, gantry.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			kind := testenv.MPICH
			if name == "cancel" {
				kind = testenv.OpenMPI
			}
			job{size: 3, spoilt: true, short: kind == testenv.MPICH}.onMPI(t, kind, func(at collective.Place) {
				r := join(t)
				b := zeros[int64](r, large)
				if at.Rank == 1 {
					ctx, cancel := context.WithCancel(r.ctx)
					defer cancel()
					left := make(chan struct{})
					err := r.Do(&untilAsked{Context: ctx, then: func() { leave.during(r, cancel); close(left) }}, r.s, collective.Recv(b, 0))
					expect.Is(t, err, leave.cause)
					<-left
				} else {
					expect.Is(t, r.try(collective.AllReduce(b, b, collective.Sum)), collective.ErrFailed, "has failed")
				}
				expect.Is(t, r.Close(), collective.ErrFailed)
				_, err := collective.Join(t.Context(), testdev.Runtime(t))
				expect.Names(t, err, "cannot recover")
			})
		})
	}
}

// MPI cannot take back a call, so it may write to the buffer at any later time.
func TestAFailedCallKeepsItsPinnedBufferUntilTheRuntimeCloses(t *testing.T) {
	job{size: 2, spoilt: true}.onMPI(t, testenv.MPICH, func(at collective.Place) {
		counter := count.New(io.Discard)
		rt := testdev.Runtime(t, gantry.WithLayers(counter))
		r := newRank(t, expect.Value(collective.Join(patient(t), rt))(t))
		r.opts = []gantry.AllocOption{gantry.Pinned()}
		pinned := func() int64 { return counter.Snapshot().Devices[0].Pinned.Bytes }
		finished, abandoned := zeros[int32](r, large), zeros[int64](r, large)
		r.do(collective.AllReduce(finished, finished, collective.Sum))
		if at.Rank == 1 {
			return // and never sends
		}

		ctx := &untilAsked{}
		ctx.Context, ctx.then = context.WithCancel(r.ctx)
		expect.Is(t, r.Do(ctx, r.s, collective.Recv(abandoned, 1)), context.Canceled)
		// A stream frees buffers in the background, in the order of their last use.
		expect.OK(t, errors.Join(abandoned.Close(), r.s.Sync(r.ctx), finished.Fill(r.s, 1), finished.Close(), r.s.Sync(r.ctx)))
		for pinned() > 8*large && r.ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		if got := pinned(); got != 8*large {
			t.Errorf("%d bytes are pinned, want the %d of the failed call", got, 8*large)
		}
		expect.Is(t, r.Close(), collective.ErrFailed)
		expect.OK(t, rt.Close())
		if got := pinned(); got != 0 {
			t.Errorf("%d bytes outlive the runtime", got)
		}
	})
}

// This is what a deferred Close does after an error or a panic.
func TestARankThatClosesEarlyIsAnErrorAndNoDeadlock(t *testing.T) {
	for name, call := range map[string]func(*gantry.Buffer[int64]) collective.Call{
		"collective": func(b *gantry.Buffer[int64]) collective.Call { return collective.Broadcast(b, 1) },
		"send":       func(b *gantry.Buffer[int64]) collective.Call { return collective.Send(b, 1) },
		"receive":    func(b *gantry.Buffer[int64]) collective.Call { return collective.Recv(b, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			job{size: 2, spoilt: true}.onMPI(t, testenv.MPICH, func(at collective.Place) {
				r := join(t)
				if at.Rank == 0 {
					expect.Is(t, r.try(call(zeros[int64](r, large))), collective.ErrFailed, "rank 1 closed before")
				}
				expect.Is(t, r.Close(), collective.ErrFailed)
			})
		})
	}
}

func TestARankThatIsDoneMayCloseWhileOthersGoOn(t *testing.T) {
	eachMPI(t, func(t *testing.T, kind string) {
		job{size: 3}.onMPI(t, kind, func(at collective.Place) {
			r := join(t)
			r.meet()
			b := upload(r, []int{at.Rank})
			switch at.Rank {
			case 0:
				ctx := &untilAsked{Context: r.ctx, then: func() { signal(t, "waiting") }}
				expect.OK(t, r.Do(ctx, r.s, collective.Recv(b, 1)))
				holds(r, "the message", b, []int{1})
			case 1:
				await(t, "waiting")
				r.do(collective.Send(b, 0))
			}
			expect.OK(t, r.Close())
		})
	})
}

func TestShutdownDoesNotWaitForARankThatNeverCloses(t *testing.T) {
	job{size: 2, spoilt: true}.onMPI(t, testenv.MPICH, func(at collective.Place) {
		if r := join(t); at.Rank == 0 {
			expect.Is(t, r.Shutdown(soon(t)), context.DeadlineExceeded)
			expect.Is(t, r.Close(), collective.ErrFailed)
		}
	})
}

func TestAMessageOfAnotherLengthIsAnErrorOnMPI(t *testing.T) {
	eachMPI(t, func(t *testing.T, kind string) {
		for length, cause := range map[int]string{3: "sent fewer than the 4", 5: "runcat"} {
			t.Run(fmt.Sprint(length), func(t *testing.T) {
				job{size: 2, spoilt: true}.onMPI(t, kind, func(at collective.Place) {
					r := join(t)
					if at.Rank == 0 {
						expect.Is(t, r.try(collective.Recv(zeros[int32](r, 4), 1)), collective.ErrFailed, cause)
					} else {
						r.do(collective.Send(zeros[int32](r, length), 0))
					}
					expect.Is(t, r.Close(), collective.ErrFailed)
				})
			})
		}
	})
}

func TestMoreElementsThanMPICountsAreRefused(t *testing.T) {
	job{size: 2}.withFake(t, 2, "GANTRY_COLLECTIVE=mpi").onMPI(t, testenv.MPICH, func(collective.Place) {
		r := join(t)
		b := expect.Value(gantry.Alloc[uint8](r.s, 1<<31, gantry.Uninitialized()))(t)
		expect.Names(t, r.try(collective.Broadcast(b, 0)), "at most 2147483647", "split")
		expect.OK(t, r.Close())
	})
}

func die() {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

func TestAKilledRankEndsTheJob(t *testing.T) {
	if testing.Short() {
		t.Skip("starts MPI")
	}
	eachMPI(t, func(t *testing.T, kind string) {
		if isRank() {
			r := join(t)
			if r.meet(); r.Rank() == 1 {
				die()
			}
			fmt.Println("the barrier returned", r.Do(context.Background(), r.s, collective.Barrier()))
			return
		}
		cmd := testenv.MPIExec(t, kind, 3, again(t)...)
		cmd.Env = append(cmd.Env, folderVariable+"="+t.TempDir(), "GANTRY_DEVICE=host")
		out, err := cmd.CombinedOutput()
		if err == nil || !strings.Contains(string(out), "signal 9") || strings.Contains(string(out), "returned <nil>") || strings.Contains(string(out), "timed out") {
			t.Errorf("want a job that ends because a rank was killed; got %v\n%s", err, out)
		}
	})
}

func TestTheRanksThatOutliveAKilledOneGetAnError(t *testing.T) {
	j := job{size: 3, killed: 1, spoilt: true, flags: []string{"--runtime-options", "recoverable"}}
	j.onMPI(t, testenv.OpenMPI, func(at collective.Place) {
		r := join(t)
		if r.meet(); at.Rank == 1 {
			await(t, "met0")
			await(t, "met2")
			die()
		}
		signal(t, fmt.Sprint("met", at.Rank))
		ctx := &untilAsked{}
		ctx.Context, ctx.then = context.WithCancel(r.ctx)
		expect.Is(t, r.Do(ctx, r.s, collective.Barrier()), collective.ErrFailed)
		expect.Is(t, r.Close(), collective.ErrFailed)
	})
}
