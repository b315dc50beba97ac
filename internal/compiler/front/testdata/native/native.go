package native

import (
	"math/bits"

	"github.com/gantry-go/gantry/kernel"
)

//gantry:kernel
func addChain(_ kernel.Thread, x []uint64) {
	low, carry := bits.Add64(x[0], x[2], 0)
	high, carry := bits.Add64(x[1], x[3], carry)
	x[0], x[1], x[2] = low, high, carry
}

//gantry:kernel
func subChain(_ kernel.Thread, x []uint64) {
	low, carry := bits.Sub64(x[0], x[2], 0)
	high, carry := bits.Sub64(x[1], x[3], carry)
	x[0], x[1], x[2] = low, high, carry
}

//gantry:kernel
func dotInt8(_ kernel.Thread, x []uint32, sum []int32) { sum[0] = kernel.DotInt8(x[0], x[1], sum[0]) }

//gantry:kernel
func dotUint8(_ kernel.Thread, x []uint32) { x[0] = kernel.DotUint8(x[0], x[1], x[2]) }

//gantry:kernel
func addFloat16(_ kernel.Thread, x []kernel.Float16) { x[0] = x[0].Add(x[1]) }

//gantry:kernel
func subFloat16(_ kernel.Thread, x []kernel.Float16) { x[0] = x[0].Sub(x[1]) }

//gantry:kernel
func mulFloat16(_ kernel.Thread, x []kernel.Float16) { x[0] = x[0].Mul(x[1]) }

//gantry:kernel
func fmaFloat16(_ kernel.Thread, x []kernel.Float16) { x[0] = x[0].FMA(x[1], x[2]) }

//gantry:kernel
func addBFloat16(_ kernel.Thread, x []kernel.BFloat16) { x[0] = x[0].Add(x[1]) }

//gantry:kernel
func subBFloat16(_ kernel.Thread, x []kernel.BFloat16) { x[0] = x[0].Sub(x[1]) }

//gantry:kernel
func mulBFloat16(_ kernel.Thread, x []kernel.BFloat16) { x[0] = x[0].Mul(x[1]) }

//gantry:kernel
func fmaBFloat16(_ kernel.Thread, x []kernel.BFloat16) { x[0] = x[0].FMA(x[1], x[2]) }

//gantry:kernel
func toBFloat16(_ kernel.Thread, x []kernel.BFloat16, v float32) { x[0] = kernel.ToBFloat16(v) }
