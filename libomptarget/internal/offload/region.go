//go:build linux && amd64

package offload

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/gantry-go/gantry"
)

// A region is a target construct's code on one device.
type region struct {
	image  *image
	name   string
	kernel atomic.Pointer[kernel] // nil until its first run
}

// A kernel is what launching a region needs.
type kernel struct {
	*gantry.Kernel
	kernelEnvironment
	largestGroup int
	params       int // with the hidden one, or 0 if the image does not say
}

type regionArguments struct {
	ident    address
	device   int
	teams, _ cInt // -1 without a teams construct
	host     address
	args     address
}

// runRegion returns 0, or else the program runs the region itself.
func (p *Process) runRegion(a *regionArguments) (int, error) {
	d, err := p.target(a.device)
	if d == nil || err != nil {
		return -1, err
	}
	args := at[kernelArguments](a.args)
	if args.version != 3 {
		return 0, fmt.Errorf("unknown ABI: a region passes version %d of the kernel arguments, and LLVM %d's is 3", args.version, p.llvm)
	}
	return 0, d.with(sourceOf(a.ident), func(l *lane) error {
		l.mu.Lock()
		l.region = l.regions[a.host]
		l.mu.Unlock()
		if l.region == nil {
			return errors.New("no registered library has this region; link with the -fopenmp and offload flags that compiled it")
		}
		k, err := l.region.prepare(l)
		if err != nil {
			return err
		}
		return l.run(k, args, a.teams.get() != -1)
	})
}

func (r *region) prepare(l *lane) (*kernel, error) {
	if k := r.kernel.Load(); k != nil || r.image.err != nil {
		return k, r.image.err
	}
	k := &kernel{Kernel: r.image.library.program.Kernel(r.name)}
	info, err := l.dev.KernelInfo(k.Kernel)
	if err == nil && l.family.isGPU() { // a bare kernel has no environment
		_, err = r.image.transfer(l, r.name+"_kernel_environment", bytesOf(&k.kernelEnvironment), (*gantry.Buffer[byte]).Read)
	}
	if err != nil {
		return nil, err
	}
	k.largestGroup, k.params = info.MaxGroupSize, len(info.Params)
	r.kernel.Store(k)
	return k, nil
}

func (l *lane) run(k *kernel, args *kernelArguments, hasTeams bool) error {
	if err := l.gather(&args.clauses, int(args.count)); err != nil {
		return err
	}
	l.tellOfItems("entering a kernel")
	var visit uint64
	if len(l.items) > 0 {
		if err := l.visit(func() error { visit = l.serial; return l.enter() }); err != nil {
			return err
		}
	}
	if err := l.launch(k, args, hasTeams); err != nil {
		return err
	}
	if err := l.await(visit); err != nil {
		if l.p.sharesMemory() {
			err = fmt.Errorf("%w; the program requires unified_shared_memory, which needs a GPU and a driver that can use all host memory", err)
		}
		if l.region.image.hasRPC {
			err = fmt.Errorf("%w; if the region makes one, %s", err, noRPC)
		}
		return err
	}
	if l.private.buffer.Len() > 1<<20 { // too much to keep for each lane
		defer l.private.buffer.Close()
		l.private, l.privates = block{}, nil
	}
	if len(l.items) == 0 {
		return nil
	}
	err := l.visit(l.exit)
	l.early.item = nil
	if l.p.tells(infoTable) {
		l.dump()
	}
	return err
}

func (l *lane) launch(k *kernel, args *kernelArguments, hasTeams bool) error {
	if err := l.setValues(); err != nil {
		return err
	}
	hidden, err := l.launchEnvironment(k)
	if err != nil {
		return err
	}
	l.args = append(l.args[:0], uint64(hidden))
	for i := range l.items {
		if it := &l.items[i]; it.kind.has(mapParameter) {
			l.args = append(l.args, uint64(it.value))
		}
	}
	if k.params != 0 && k.params != len(l.args) { // nothing tells which are the odd ones, and they are often the first
		return fmt.Errorf("clang's code for the host passes %d variables to this region, and its code for the device takes %d; "+
			"if only some variants of a metadirective in it name a variable x, write (void)x; before the metadirective", len(l.args)-1, k.params-1)
	}
	teams, threads, grid := [3]int{1, 1, 1}, [3]int{1, 1, 1}, gantry.Over(1).InGroups(1)
	if l.family.isGPU() {
		teams, threads = k.geometry(args, hasTeams, &l.info, &l.p.settings)
		grid = gantry.Over(teams[0]*threads[0], teams[1]*threads[1], teams[2]*threads[2]).InGroups(threads[:]...)
		if bytes := max(int(args.dynamicMemory), l.p.dynamicMemory); bytes > 0 {
			l.args = append(l.args, gantry.Local(bytes))
		}
	}
	if l.p.tells(infoDevices) {
		say("%v: launching %s with %d teams of %d threads", l.device, k.Name(), teams[0]*teams[1]*teams[2], threads[0]*threads[1]*threads[2])
	}
	l.queued = true
	return l.stream.Launch(k.Kernel, grid, l.args...)
}

// setValues works out the parameters. All firstprivate ones travel in one copy.
func (l *lane) setValues() error {
	const alignment = 64
	size := 0
	for i := range l.items {
		switch it := &l.items[i]; {
		case it.kind.has(mapLiteral):
			it.value = it.begin
		case it.kind.has(mapPrivate):
			size += int((it.begin - address(size)) % alignment)
			it.value, size = address(size), size+it.size
		default:
			it.value = it.entry.translate(it.pointer())
		}
	}
	if size > 0 {
		if err := l.setPrivates(size); err != nil {
			return err
		}
	}
	for i := range l.items {
		if it := &l.items[i]; it.kind.has(mapCapture) && it.entry != nil {
			if err := l.setCapture(it); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lane) setPrivates(size int) error {
	if err := l.grow(&l.private, size); err != nil {
		return fmt.Errorf("the firstprivate variables do not fit: %w", err)
	}
	l.privates = slices.Grow(l.privates[:0], size)[:size]
	for i := range l.items {
		it := &l.items[i]
		if !it.kind.has(mapPrivate) || it.kind.has(mapLiteral) {
			continue
		}
		mine := l.privates[it.value:][:it.size]
		it.value += l.private.device
		if it.kind.has(mapAttach) { // a pointer, or a descriptor that starts with one
			copy(mine, array[byte](it.base, it.size))
			copy(mine, bytesOf(new(it.entry.translate(it.pointer()))))
			continue
		}
		if it.kind.has(mapTo) {
			copy(mine, array[byte](it.begin, it.size))
		}
		it.value += it.base - it.begin
	}
	return l.write(l.private, l.private.device, l.privates)
}

// setCapture points a reference inside a lambda to the counterpart of what it captured.
func (l *lane) setCapture(it *item) error {
	i := slices.IndexFunc(l.items, func(other item) bool { return other.index == it.kind.parent() })
	if i < 0 {
		return l.about(it, "has an unknown ABI: it is captured by no lambda")
	}
	lambda, in := &l.items[i], l.private
	if !lambda.kind.has(mapPrivate) {
		if lambda.entry == nil {
			return nil
		}
		in = lambda.entry.block
	}
	return l.write(in, lambda.value+(it.base-lambda.base), bytesOf(new(it.entry.translate(it.begin))))
}

// grow makes one of the lane's blocks large enough. No kernel is using it.
func (l *lane) grow(b *block, size int) (err error) {
	if b.buffer.Len() >= size {
		return nil
	}
	if err := b.buffer.Close(); err != nil {
		return err
	}
	*b, err = l.alloc(size)
	return err
}

// launchEnvironment returns the hidden parameter, which only a teams reduction uses.
// The lane keeps the environment and the buffer that follows it, so that a reduction
// costs no allocation and no copy.
func (l *lane) launchEnvironment(k *kernel) (address, error) {
	const header = 256
	size := int(k.reductionSize) * int(k.reductionSlots)
	if size <= 0 {
		return ^address(0), nil
	}
	if l.reduction.buffer.Len() >= header+size {
		return l.reduction.device, nil
	}
	if err := l.grow(&l.reduction, header+size); err != nil {
		return 0, fmt.Errorf("the buffer for a reduction does not fit: %w", err)
	}
	env := launchEnvironment{reduction: l.reduction.device + header}
	return l.reduction.device, l.write(l.reduction, l.reduction.device, bytesOf(&env))
}

// An earlyRead is a small result that was read as the wait for its kernel. Counts may
// drop only after the kernel has ended, so the copy would otherwise be a second wait.
type earlyRead struct {
	item *item
	data [16 << 10]byte
}

// await waits for the kernel of the construct that made that visit.
func (l *lane) await(visit uint64) error {
	for i := 0; i < len(l.items) && l.family.isGPU(); i++ {
		it := &l.items[i]
		if e := it.entry; e != nil && e.born == visit && it.kind.has(mapFrom) && it.kind&mapHasNoEntry == 0 &&
			it.size <= int(unsafe.Sizeof(l.early.data)) && it.size > 0 && e.contains(it.begin, it.size) {
			defer l.ended()
			l.early.item = it
			return l.read(e.block, e.translate(it.begin), l.early.data[:it.size])
		}
	}
	return l.sync()
}

// deliver makes a copy to the host from what was read, if no one else can have changed that.
func (r *earlyRead) deliver(c *copying, host []byte) bool {
	if c.item != r.item || !c.entry.removed || c.entry.shared {
		return false
	}
	copy(host, r.data[:])
	return true
}
