package deep

import "github.com/gantry-go/gantry/kernel"

const base = 40

var Table = [2]int{0, 2}

//gantry:kernel
func Answer(_ kernel.Thread, x []int) { x[0] = base + Table[len(x)] }
