package levelzero

import (
	"unsafe"

	"github.com/gantry-go/gantry/driver/internal/native"
)

// Native handles, and an address in memory that Level Zero allocated.
type (
	zeDriver  uintptr
	zeDevice  uintptr
	zeContext uintptr
	zeList    uintptr
	zePool    uintptr
	zeEvent   uintptr
	zeModule  uintptr
	zeLog     uintptr
	zeKernel  uintptr
	zePointer uintptr
)

// api holds the loader's functions, each named as in C without its "ze".
type api struct {
	Init, DriverGet, DriverGetProperties, DriverGetExtensionProperties function
	InitDrivers                                                        function `c:",optional"` // older loaders lack it

	DeviceGet, DeviceGetProperties, DeviceGetComputeProperties, DeviceGetModuleProperties function
	DeviceGetMemoryProperties, DeviceGetCommandQueueGroupProperties                       function

	ContextCreate, ContextDestroy, ContextGetStatus, ContextMakeMemoryResident function

	CommandListCreateImmediate, CommandListDestroy, CommandListHostSynchronize              function
	CommandListIsImmediate, CommandListGetContextHandle, CommandListGetDeviceHandle         function
	CommandListGetOrdinal, CommandListAppendBarrier, CommandListAppendWaitOnEvents          function
	CommandListAppendMemoryCopy, CommandListAppendMemoryFill, CommandListAppendLaunchKernel function
	CommandListAppendWriteGlobalTimestamp                                                   function

	EventPoolCreate, EventPoolDestroy, EventPoolGetContextHandle, EventPoolGetFlags function
	EventCreate, EventDestroy, EventGetEventPool                                    function
	EventHostReset, EventHostSignal, EventQueryStatus                               function

	MemAllocDevice, MemAllocHost, MemFree, MemGetAllocProperties, MemGetAddressRange function

	ModuleCreate, ModuleDestroy, ModuleGetKernelNames function
	ModuleBuildLogGetString, ModuleBuildLogDestroy    function

	KernelCreate, KernelDestroy, KernelGetProperties, KernelSetGroupSize, KernelSetArgumentValue function
}

// A function is an entry point of the loader.
type function = native.Func

// get calls a function that tells one thing about h.
func get[T any, H ~uintptr](f *function, h H, into *T) error {
	return f.Call(uintptr(h), uintptr(unsafe.Pointer(into)))
}

// enumerate calls a function whose last two parameters are a count and an array,
// after the handles in of. It gives the function elements that equal blank.
func enumerate[T any](f *function, blank T, of ...uintptr) ([]T, error) {
	return native.Enumerate(blank, func(count *uint32, first *T) error {
		if len(of) == 0 {
			return f.Call(uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(first)))
		}
		return f.Call(of[0], uintptr(unsafe.Pointer(count)), uintptr(unsafe.Pointer(first)))
	})
}
