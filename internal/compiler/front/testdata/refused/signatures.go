package refused

//gantry:kernel
func noThread(x []int) {} // want first parameter of a kernel must be a kernel.Thread

//gantry:kernel
func result(t T) int { return 0 } // want has no results

//gantry:kernel
func generic[_ any](t T) {} // want type parameter named _

//gantry:kernel
func (list) method(t T) {} // want cannot be a method

//gantry:kernel
func variadic(t T, x ...int) {} // want cannot be variadic

//gantry:kernel
func _(t T) {} // want _ cannot be a kernel

//gantry:kernel
func pointer(t T, p *int) {} // want pass the int itself

//gantry:kernel
func jagged(t T, x [][]int) {} // want []int holds a pointer or a slice

//gantry:kernel
func sizeless(t T, x []struct{}) {} // want has no size

//gantry:kernel
func heavy(t T, x, y [300]int) {} // want the parameters take

// want+2 bad option "group=0"
//
//gantry:kernel group=0
func emptyGroup(t T) {}

// want+2 has 2048 items
//
//gantry:kernel group=32,64
func largeGroup(t T) {}

// want+2 bad option "group=16,"
//
//gantry:kernel group=16, 16
func spacedGroup(t T) {}

// want+2 unknown or repeated option "fast"
//
//gantry:kernel fast
func unknownOption(t T) {}

// want+2 "registers=8"; write a number from 24 to 255
//
//gantry:kernel registers=8
func fewRegisters(t T) {}

// want+2 bad option "registers=many"
//
//gantry:kernel registers=many
func namedRegisters(t T) {}

// want+2 unknown directive //gantry:kernal
//
//gantry:kernal
func misspelt(t T) {}

// want+1 no space after the slashes
// gantry:kernel
func spaced(t T) {}

// want+2 marks nothing here
//
//gantry:kernel
var notAFunction int
