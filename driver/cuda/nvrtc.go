package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/culike"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

// nvrtcAPI holds NVRTC's functions, all of which it has had since 11.2.
type nvrtcAPI struct {
	GetErrorString       function `c:"nvrtcGetErrorString"`
	Version              function `c:"nvrtcVersion"`
	GetNumSupportedArchs function `c:"nvrtcGetNumSupportedArchs"`
	GetSupportedArchs    function `c:"nvrtcGetSupportedArchs"`
	CreateProgram        function `c:"nvrtcCreateProgram"`
	DestroyProgram       function `c:"nvrtcDestroyProgram"`
	CompileProgram       function `c:"nvrtcCompileProgram"`
	GetProgramLogSize    function `c:"nvrtcGetProgramLogSize"`
	GetProgramLog        function `c:"nvrtcGetProgramLog"`
	GetCUBINSize         function `c:"nvrtcGetCUBINSize"`
	GetCUBIN             function `c:"nvrtcGetCUBIN"`
	GetPTXSize           function `c:"nvrtcGetPTXSize"`
	GetPTX               function `c:"nvrtcGetPTX"`
}

// nvrtc is the loaded library.
type nvrtc struct {
	nvrtcAPI
	path    string
	libs    []*dl.Library
	version release
	archs   []int32 // the compute capabilities that it compiles for
}

func openNVRTC(path string) (*nvrtc, error) {
	lib, err := dl.Open(path)
	if err != nil {
		return nil, err
	}
	n := &nvrtc{path: path, libs: []*dl.Library{lib}}
	if err := n.start(); err != nil {
		return nil, errs.Join(errs.Errorf("%s: %w", path, err), n.close())
	}
	// NVRTC opens its other half by name, which may fail outside the linker's
	// folders unless it is loaded already.
	if builtins := builtinsBeside(path, n.version); builtins != "" {
		if lib, err := dl.Open(builtins); err == nil {
			n.libs = append(n.libs, lib)
		}
	}
	return n, nil
}

func (n *nvrtc) start() error {
	if err := native.Bind(&n.nvrtcAPI, n.libs[0], "", n.explain); err != nil {
		return err
	}
	var major, minor, count int32
	if err := n.Version.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor))); err != nil {
		return err
	}
	n.version = release(1000*major + 10*minor)
	if err := n.GetNumSupportedArchs.Call(uintptr(unsafe.Pointer(&count))); err != nil {
		return err
	}
	n.archs = make([]int32, count)
	return n.GetSupportedArchs.Call(uintptr(unsafe.Pointer(unsafe.SliceData(n.archs))))
}

func (n *nvrtc) close() (err error) {
	for _, lib := range n.libs {
		err = errs.Join(err, lib.Close(false))
	}
	return err
}

func (n *nvrtc) explain(result int32) error {
	err := errors.New(dl.GoString(n.GetErrorString.Raw(uintptr(result))))
	if result == nvrtcOutOfMemory {
		return errs.Errorf("%w: %w", err, driver.ErrOutOfMemory)
	}
	return err
}

// arch returns the option that compiles for a device: machine code if NVRTC
// knows the device, since a driver may be too old for NVRTC's PTX.
func (n *nvrtc) arch(capability int) (string, error) {
	older := slices.DeleteFunc(slices.Clone(n.archs), func(a int32) bool { return int(a) > capability })
	if len(older) == 0 {
		return "", errs.Errorf("%w: NVRTC %s does not compile for sm_%d; name an older one in %s",
			errors.ErrUnsupported, n.version, capability, nvrtcSetting)
	}
	if best := int(slices.Max(older)); best != capability {
		return fmt.Sprintf("--gpu-architecture=compute_%d", best), nil
	}
	return fmt.Sprintf("--gpu-architecture=sm_%d", capability), nil
}

// compile returns a cubin, or PTX if the options ask for no machine code.
func (n *nvrtc) compile(source []byte, options []string) (code []byte, log string, err error) {
	var program uintptr
	err = n.CreateProgram.Call(uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(dl.CString(string(source)))),
		uintptr(unsafe.Pointer(dl.CString("kernel.cu"))), 0, 0, 0)
	if err != nil {
		return nil, "", err
	}
	defer func() { err = errs.Join(err, n.DestroyProgram.Call(uintptr(unsafe.Pointer(&program)))) }()

	var pinner runtime.Pinner
	defer pinner.Unpin()
	err = dl.Guarded(func() error {
		return n.CompileProgram.Call(program, uintptr(len(options)), uintptr(unsafe.Pointer(dl.CStrings(&pinner, options))))
	})
	text, logErr := culike.Fetch(program, &n.GetProgramLogSize, &n.GetProgramLog)
	log = dl.Text(text)
	if err = errs.Join(err, logErr); err != nil {
		return nil, log, err
	}
	if code, err = culike.Fetch(program, &n.GetCUBINSize, &n.GetCUBIN); err == nil && len(code) == 0 {
		code, err = culike.Fetch(program, &n.GetPTXSize, &n.GetPTX)
	}
	return code, log, err
}
