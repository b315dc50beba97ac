package hip

import (
	"errors"
	"runtime"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/amdgpu"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

// hiprtc holds the functions of the compiler for HIP C++.
type hiprtc struct {
	GetErrorString    function `c:"hiprtcGetErrorString"`
	CreateProgram     function `c:"hiprtcCreateProgram"`
	DestroyProgram    function `c:"hiprtcDestroyProgram"`
	CompileProgram    function `c:"hiprtcCompileProgram"`
	GetProgramLogSize function `c:"hiprtcGetProgramLogSize"`
	GetProgramLog     function `c:"hiprtcGetProgramLog"`
	GetCodeSize       function `c:"hiprtcGetCodeSize"`
	GetCode           function `c:"hiprtcGetCode"`
}

func startHiprtc(lib *dl.Library) (*hiprtc, error) {
	h := new(hiprtc)
	return h, native.Bind(h, lib, "", h.explain)
}

func (h *hiprtc) file() string { return h.CompileProgram.Addr.File() }

func (h *hiprtc) explain(result int32) error {
	err := errors.New(dl.GoString(h.GetErrorString.Raw(uintptr(result))))
	if result == hiprtcOutOfMemory {
		return errs.Errorf("%w: %w", err, driver.ErrOutOfMemory)
	}
	return err
}

func (h *hiprtc) compile(source []byte, target amdgpu.Target, options []string) (code []byte, log string, err error) {
	var program uintptr
	var pinner runtime.Pinner
	defer pinner.Unpin()
	// Most source includes the runtime's header. hiprtc has its contents, but no such file.
	headers, names := dl.CStrings(&pinner, []string{"\n"}), dl.CStrings(&pinner, []string{"hip/hip_runtime.h"})
	err = dl.Guarded(func() error { // it loads comgr
		return h.CreateProgram.Call(uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(dl.CString(string(source)+"\n"))),
			uintptr(unsafe.Pointer(dl.CString("kernel.hip"))), 1, uintptr(unsafe.Pointer(headers)), uintptr(unsafe.Pointer(names)))
	})
	if err != nil {
		return nil, "", err
	}
	defer func() { err = errs.Join(err, h.DestroyProgram.Call(uintptr(unsafe.Pointer(&program)))) }()

	options = append([]string{"--offload-arch=" + target.String()}, options...)
	err = dl.Guarded(func() error {
		return h.CompileProgram.Call(program, uintptr(len(options)), uintptr(unsafe.Pointer(dl.CStrings(&pinner, options))))
	})
	text, logErr := culike.Fetch(program, &h.GetProgramLogSize, &h.GetProgramLog)
	if err = errs.Join(err, logErr); err == nil {
		code, err = culike.Fetch(program, &h.GetCodeSize, &h.GetCode)
	}
	return code, dl.Text(text), err
}
