// Planted makes the mistake that its argument names, for Oclgrind and
// compute-sanitizer to find.
package main

import (
	"context"
	"flag"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/examples/internal/demo"
)

const source = `
kernel void overrun(global int *p) { p[get_global_id(0) + (1 << 24)] = 1; }
kernel void race(global int *p) { p[0] = get_global_id(0); }
`

const ptx = `
.version 6.0
.target sm_60
.address_size 64
.visible .entry overrun(.param .u64 p) {
	.reg .b64 %p;
	ld.param.u64 %p, [p];
	st.global.u32 [%p+16], 1;
	ret;
}
.visible .entry race(.param .u64 p) {
	.shared .u32 word;
	.reg .b32 %i;
	mov.u32 %i, %tid.x;
	st.volatile.shared.u32 [word], %i;
	ret;
}
`

func main() {
	demo.Main("", func(ctx context.Context, dev *gantry.Device) error {
		s, err := dev.NewStream()
		if err != nil {
			return err
		}
		p, err := gantry.Alloc[int32](s, 4)
		if err != nil {
			return err
		}
		images, err := devimage.Parse([]byte(ptx))
		if err != nil {
			return err
		}
		program := gantry.NewProgram(append(images, devimage.OpenCLC(source))...)
		if err := s.Launch(program.Kernel(flag.Arg(0)), gantry.Over(64).InGroups(64), p); err != nil {
			return err
		}
		return s.Sync(ctx)
	})
}
