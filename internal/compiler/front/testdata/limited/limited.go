// Package limited has kernels with a limit on their registers.
package limited

import "github.com/gantry-go/gantry/kernel"

//gantry:kernel registers=40
func anyGroup(t kernel.Thread, x []int) { x[t.Global().X]++ }

//gantry:kernel group=384 registers=80
func twoGroupsFit(t kernel.Thread, x []int) { x[t.Global().X]++ }

//gantry:kernel group=416 registers=255
func oneGroupHasToFit(t kernel.Thread, x []int) { x[t.Global().X]++ }
