package vulkan

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/shader"
)

func (d *device) launch(h driver.Stream, l *driver.Launch) error {
	s, k := d.streams.Get(h), d.kernels.Get(l.Kernel)
	if s == nil || k == nil {
		return native.Stale("stream or kernel")
	}
	if len(l.Args) != len(k.Params) {
		return errs.Errorf("the shader takes %d arguments, and was given %d", len(k.Params), len(l.Args))
	}
	p, err := k.pipeline(l.Group)
	if err != nil {
		return err
	}
	dispatch := func(b *batch) error {
		if err := b.pass(k, l.Args); err != nil {
			return err
		}
		b.use(p)
		d.vk.CmdDispatch(&b.calls, b.commands, uint32(l.Groups[0]), uint32(l.Groups[1]), uint32(l.Groups[2]))
		return nil
	}
	return s.change(func() error { return s.addKernel(l.Job, dispatch) })
}

func (b *batch) use(p *pipeline) {
	if b.bound != p.native {
		b.bound = p.native
		b.dev.vk.CmdBindPipeline(&b.calls, b.commands, vk.PipelineBindPointCompute, p.native)
	}
}

// pass puts the arguments where the shader finds them.
func (b *batch) pass(k *kernel, args []driver.Arg) error {
	d := b.dev
	b.push, b.ranges = append(b.push[:0], make([]byte, k.Push)...), append(b.ranges[:0], make([]vk.DescriptorBufferInfo, len(k.Bindings))...)
	block, binding := b.push, -1
	for i := range args {
		p := &k.Params[i]
		if p.Binding != binding {
			if block, binding = b.push, p.Binding; binding >= 0 && p.Kind != shader.Bound {
				size := k.Bindings[binding].Size
				mem, at, err := b.room(size)
				if err != nil {
					return err
				}
				block, b.ranges[binding] = mem, vk.DescriptorBufferInfo{Buffer: at.native, Offset: at.offset, Range: uint64(size)}
			}
		}
		if err := b.passOne(k, p, &args[i], block); err != nil {
			return errs.Errorf("argument %d: %w", i+1, err)
		}
	}
	if len(k.sets) > 0 {
		if err := b.bind(k); err != nil {
			return err
		}
	}
	if k.Push > 0 {
		d.vk.CmdPushConstants(&b.calls, b.commands, k.layout, vk.ShaderStageComputeBit, 0, uint32(k.Push), unsafe.Pointer(&b.push[0]))
	}
	return nil
}

func (b *batch) passOne(k *kernel, p *shader.Param, arg *driver.Arg, block []byte) (err error) {
	if p.Kind == shader.Value {
		if arg.Kind != driver.ArgValue || len(arg.Value) != p.Size {
			return errs.Errorf("the shader takes a value of %d bytes", p.Size)
		}
		copy(block[p.Offset:], arg.Value) // the padding of the last may not fit
		return nil
	}
	buf := b.dev.buffers.Get(arg.View.Buffer)
	switch {
	case arg.Kind != driver.ArgBuffer:
		return errors.New("the shader takes a buffer")
	case buf == nil && arg.View.Buffer != 0:
		return native.Stale("buffer")
	case p.Kind == shader.Bound:
		b.ranges[p.Binding], err = b.rangeOf(buf, arg.View, k.Bindings[p.Binding].Size)
		return err
	}
	var address uint64
	if buf != nil {
		address = buf.addressAt(arg.View.Offset)
	}
	binary.LittleEndian.PutUint64(block[p.Offset:], address)
	return nil
}

// rangeOf describes a view as a storage buffer, which has at least that size.
func (b *batch) rangeOf(buf *buffer, v driver.View, least int) (info vk.DescriptorBufferInfo, err error) {
	limits := &b.dev.properties.Limits
	var at place
	switch align := limits.MinStorageBufferOffsetAlignment; {
	case v.Size < least:
		err = errs.Errorf("the buffer has %d bytes, and the shader's block has %d", v.Size, least)
	case buf == nil: // no descriptor is empty, but one byte holds no element of most arrays
		_, at, err = b.room(1)
	case uint64(v.Offset)%align != 0:
		err = errs.Errorf("%w: the view starts at byte %d, and a storage buffer must be aligned to %d; a buffer reference need not", errors.ErrUnsupported, v.Offset, align)
	case v.Size > int(limits.MaxStorageBufferRange):
		err = errs.Errorf("%w: a storage buffer has at most %d bytes, and this has %d; a buffer reference has no limit", errors.ErrUnsupported, limits.MaxStorageBufferRange, v.Size)
	default:
		at = buf.at(v.Offset)
	}
	return vk.DescriptorBufferInfo{Buffer: at.native, Offset: at.offset, Range: uint64(max(v.Size, 1))}, err
}

// bind gives the shader b.ranges.
func (b *batch) bind(k *kernel) error {
	d := b.dev
	if err := b.descriptors(k.sets, len(k.Bindings)); err != nil {
		return err
	}
	b.writes = b.writes[:0]
	for i, to := range k.Bindings {
		if b.ranges[i].Buffer != 0 { // a block with no members has none
			b.writes = append(b.writes, *vk.WriteDescriptorSet{
				DstSet: b.sets[to.Set], DstBinding: to.Number, DescriptorCount: 1, DescriptorType: descriptorType(to), PBufferInfo: &b.ranges[i],
			}.Typed())
		}
	}
	count, writes := array(b.writes)
	d.vk.UpdateDescriptorSets(d.native, count, writes, 0, nil)
	d.vk.CmdBindDescriptorSets(&b.calls, b.commands, vk.PipelineBindPointCompute, k.layout, 0, uint32(len(b.sets)), &b.sets[0], 0, nil)
	return nil
}
