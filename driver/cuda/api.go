package cuda

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/gantry-go/gantry/internal/dl"
)

// Native handles.
type (
	cuDevice   int32
	cuContext  uintptr
	cuStream   uintptr
	cuEvent    uintptr
	cuPointer  uintptr
	cuModule   uintptr
	cuFunction uintptr
	cuGraph    uintptr
	cuExec     uintptr
)

// api holds libcuda's functions. Each field's tag lists the symbols that will
// do, newest first. An optional one is absent from drivers as old as CUDA 11.4.
type api struct {
	GetErrorName     function `c:"cuGetErrorName"`
	GetErrorString   function `c:"cuGetErrorString"`
	Init             function `c:"cuInit"`
	DriverGetVersion function `c:"cuDriverGetVersion"`

	DeviceGetCount     function `c:"cuDeviceGetCount"`
	DeviceGet          function `c:"cuDeviceGet"`
	DeviceGetName      function `c:"cuDeviceGetName"`
	DeviceGetAttribute function `c:"cuDeviceGetAttribute"`
	DeviceTotalMem     function `c:"cuDeviceTotalMem_v2"`

	PrimaryCtxRetain   function `c:"cuDevicePrimaryCtxRetain"`
	PrimaryCtxRelease  function `c:"cuDevicePrimaryCtxRelease_v2"`
	PrimaryCtxGetState function `c:"cuDevicePrimaryCtxGetState"`
	CtxPushCurrent     function `c:"cuCtxPushCurrent_v2"`
	CtxPopCurrent      function `c:"cuCtxPopCurrent_v2"`
	CtxGetCurrent      function `c:"cuCtxGetCurrent"`
	CtxGetDevice       function `c:"cuCtxGetDevice"`
	CtxDestroy         function `c:"cuCtxDestroy_v2"`

	StreamCreate      function `c:"cuStreamCreate"`
	StreamDestroy     function `c:"cuStreamDestroy_v2"`
	StreamGetCtx      function `c:"cuStreamGetCtx"`
	StreamQuery       function `c:"cuStreamQuery"`
	StreamSynchronize function `c:"cuStreamSynchronize"`
	StreamWaitEvent   function `c:"cuStreamWaitEvent"`

	EventCreate      function `c:"cuEventCreate"`
	EventDestroy     function `c:"cuEventDestroy_v2"`
	EventRecord      function `c:"cuEventRecord"`
	EventQuery       function `c:"cuEventQuery"`
	EventElapsedTime function `c:"cuEventElapsedTime_v2 cuEventElapsedTime"`

	MemGetInfo              function `c:"cuMemGetInfo_v2"`
	MemAlloc                function `c:"cuMemAlloc_v2"`
	MemFree                 function `c:"cuMemFree_v2"`
	MemHostAlloc            function `c:"cuMemHostAlloc"`
	MemHostGetDevicePointer function `c:"cuMemHostGetDevicePointer_v2"`
	MemFreeHost             function `c:"cuMemFreeHost"`
	PointerGetAttributes    function `c:"cuPointerGetAttributes"`
	MemsetD8Async           function `c:"cuMemsetD8Async"`
	MemsetD16Async          function `c:"cuMemsetD16Async"`
	MemsetD32Async          function `c:"cuMemsetD32Async"`
	MemcpyAsync             function `c:"cuMemcpyAsync"`
	MemcpyHtoDAsync         function `c:"cuMemcpyHtoDAsync_v2"`
	MemcpyDtoHAsync         function `c:"cuMemcpyDtoHAsync_v2"`

	ModuleLoadDataEx         function `c:"cuModuleLoadDataEx"`
	ModuleUnload             function `c:"cuModuleUnload"`
	ModuleGetFunction        function `c:"cuModuleGetFunction"`
	ModuleGetFunctionCount   function `c:"cuModuleGetFunctionCount,optional"`
	ModuleEnumerateFunctions function `c:"cuModuleEnumerateFunctions,optional"`
	FuncGetName              function `c:"cuFuncGetName,optional"`
	FuncGetParamInfo         function `c:"cuFuncGetParamInfo,optional"`
	FuncGetAttribute         function `c:"cuFuncGetAttribute"`
	FuncSetAttribute         function `c:"cuFuncSetAttribute"`
	LaunchKernel             function `c:"cuLaunchKernel"`

	StreamBeginCapture function `c:"cuStreamBeginCapture_v2"`
	StreamEndCapture   function `c:"cuStreamEndCapture"`
	StreamIsCapturing  function `c:"cuStreamIsCapturing"`
	GraphInstantiate   function `c:"cuGraphInstantiateWithFlags"`
	GraphDestroy       function `c:"cuGraphDestroy"`
	GraphLaunch        function `c:"cuGraphLaunch"`
	GraphExecDestroy   function `c:"cuGraphExecDestroy"`
}

// A function is an entry point of libcuda or NVRTC.
type function struct {
	name string // without its version suffix, as NVIDIA's manual has it
	addr dl.Func
	// fail turns a result other than zero into an error.
	fail func(call string, result int32) error
}

func (f *function) present() bool { return f.addr != 0 }

// call calls f, with the pointer rules of [dl.Func.Call]. It allocates, so hot
// paths use a frame instead.
//
//go:uintptrescapes
func (f *function) call(args ...uintptr) error {
	return f.check(int32(f.addr.Call(args...)))
}

func (f *function) check(result int32) error {
	if result == 0 {
		return nil
	}
	return f.fail(f.name, result)
}

// bind fills in a struct of tagged functions from lib.
func bind[T api | nvrtcAPI](table *T, lib *dl.Library, fail func(string, int32) error) error {
	for field, value := range reflect.ValueOf(table).Elem().Fields() {
		list, optional := strings.CutSuffix(field.Tag.Get("c"), ",optional")
		symbols := strings.Fields(list)
		f := function{name: strings.TrimSuffix(symbols[0], "_v2"), fail: fail}
		for _, symbol := range symbols {
			if f.addr = lib.Func(symbol); f.present() {
				break
			}
		}
		if !f.present() && !optional {
			return fmt.Errorf("it has no function %s", f.name)
		}
		value.Set(reflect.ValueOf(f))
	}
	return nil
}
