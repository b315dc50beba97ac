package hip

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/amdgpu"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// comgrAPI holds the functions of AMD's compiler library. Its handles are structs
// of one word, which every calling convention passes as it does that word.
type comgrAPI struct {
	GetVersion   function `c:"amd_comgr_get_version"`
	StatusString function `c:"amd_comgr_status_string"`
	GetISACount  function `c:"amd_comgr_get_isa_count"`
	GetISAName   function `c:"amd_comgr_get_isa_name"`

	CreateData  function `c:"amd_comgr_create_data"`
	ReleaseData function `c:"amd_comgr_release_data"`
	SetData     function `c:"amd_comgr_set_data"`
	SetDataName function `c:"amd_comgr_set_data_name"`
	GetData     function `c:"amd_comgr_get_data"`

	CreateSet  function `c:"amd_comgr_create_data_set"`
	DestroySet function `c:"amd_comgr_destroy_data_set"`
	SetAdd     function `c:"amd_comgr_data_set_add"`
	SetCount   function `c:"amd_comgr_action_data_count"`
	SetGet     function `c:"amd_comgr_action_data_get_data"`

	CreateInfo  function `c:"amd_comgr_create_action_info"`
	DestroyInfo function `c:"amd_comgr_destroy_action_info"`
	SetISAName  function `c:"amd_comgr_action_info_set_isa_name"`
	SetLanguage function `c:"amd_comgr_action_info_set_language"`
	SetOptions  function `c:"amd_comgr_action_info_set_option_list"`
	SetLogging  function `c:"amd_comgr_action_info_set_logging"`
	DoAction    function `c:"amd_comgr_do_action"`
}

// comgr is the loaded library.
type comgr struct {
	comgrAPI
	lib        *dl.Library
	version    devimage.Version
	processors []string // that it compiles for

	// The actions that take source to bitcode, that to an object, and that to a code object.
	toBitcode, toObject, link action

	once        sync.Once // sets precompiled
	precompiled bool      // its own header works
}

func startComgr(lib *dl.Library) (*comgr, error) {
	c := &comgr{lib: lib}
	if err := native.Bind(&c.comgrAPI, lib, "", c.explain); err != nil {
		return nil, err
	}
	c.GetVersion.Raw(uintptr(unsafe.Pointer(&c.version.Major)), uintptr(unsafe.Pointer(&c.version.Minor)))
	switch c.version.Major {
	case 2:
		c.toBitcode, c.toObject, c.link = actionCompile2, actionGenerate2, actionLink2
	case 3:
		c.toBitcode, c.toObject, c.link = actionCompile3, actionGenerate3, actionLink3
	default:
		return nil, errs.Errorf("its version is %s, and only 2 and 3 are known", c.version)
	}
	var count, isa uintptr
	err := c.GetISACount.Call(uintptr(unsafe.Pointer(&count)))
	for i := uintptr(0); i < count && err == nil; i++ {
		err = c.GetISAName.Call(i, uintptr(unsafe.Pointer(&isa)))
		c.processors = append(c.processors, strings.TrimPrefix(dl.GoString(isa), amdgpu.Triple))
	}
	return c, err
}

func (c *comgr) file() string { return c.DoAction.Addr.File() }

// knows reports whether target is a GPU that it compiles for, with features that this GPU can have.
func (c *comgr) knows(target amdgpu.Target) bool {
	return slim.Contains(c.processors, target.Processor) && !strings.HasSuffix(target.Processor, "-generic") &&
		c.begin(nil, target, nil).end() == nil
}

func (c *comgr) explain(result int32) error {
	var text uintptr
	c.StatusString.Raw(uintptr(result), uintptr(unsafe.Pointer(&text)))
	if result == comgrOutOfResources {
		return errs.Errorf("%s: %w", dl.GoString(text), driver.ErrOutOfMemory)
	}
	return errors.New(dl.GoString(text))
}

//go:embed base.cl
var base string

// header returns what stands before OpenCL C where there is no precompiled header.
func header() []byte {
	var macros bytes.Buffer
	for _, number := range strings.Fields("char uchar short ushort int uint long ulong half float double") {
		for _, lanes := range []string{"", "2", "3", "4", "8", "16"} {
			fmt.Fprintf(&macros, "#define as_%s(x) __builtin_astype((x), %[1]s)\n", number+lanes)
		}
	}
	return []byte(strings.Replace(base, "GANTRY_AS", macros.String(), 1))
}

// compile builds OpenCL C. A comgr that was moved after it was built, as conda's
// is, has a precompiled header that fails at the first use of one of its macros.
func (c *comgr) compile(source []byte, target amdgpu.Target, options []string) (code []byte, log string, err error) {
	c.once.Do(func() {
		j := c.begin([]byte("kernel void k(global uint *x) { *x = as_uint(NAN); barrier(CLK_LOCAL_MEM_FENCE); }"), target, nil)
		j.run(actionAddHeaders)
		j.run(c.toBitcode)
		c.precompiled = j.end() == nil
	})
	if options = append([]string{"-O3"}, options...); !c.precompiled {
		source, options = append(header(), source...), append(options, "-Xclang", "-fdeclare-opencl-builtins")
	}
	j := c.begin(source, target, options)
	if c.precompiled {
		j.run(actionAddHeaders)
	}
	j.run(c.toBitcode, options...)
	// Of the image's options, those for the machine matter in both steps.
	j.run(c.toObject, slim.DeleteFunc(options, func(o string) bool { return !strings.HasPrefix(o, "-m") && !strings.HasPrefix(o, "-O") })...)
	j.run(c.link)
	code = j.take(j.set, dataExecutable)
	return code, j.log.String(), j.end()
}

// A job takes one source through a series of actions. Its first error sticks, and
// the later steps do nothing.
type job struct {
	*comgr
	info uintptr
	set  uintptr // what the last action has made
	log  bytes.Buffer
	err  error
	undo []func() error
}

//go:uintptrescapes
func (j *job) call(fn *function, args ...uintptr) {
	if j.err == nil {
		j.err = fn.Call(args...)
	}
}

// keep has a handle that was just made destroyed at the job's end.
//
//go:noinline
func (j *job) keep(h uintptr, destroy *function) {
	if j.err == nil {
		j.undo = append(j.undo, func() error { return destroy.Call(h) })
	}
}

func (j *job) newSet() (set uintptr) {
	j.call(&j.CreateSet, uintptr(unsafe.Pointer(&set)))
	j.keep(set, &j.DestroySet)
	return set
}

func (c *comgr) begin(source []byte, target amdgpu.Target, options []string) *job {
	j, language := &job{comgr: c}, uintptr(languageOpenCL12)
	if slim.Contains(options, "-cl-std=CL2.0") {
		language = languageOpenCL20
	}
	j.call(&c.CreateInfo, uintptr(unsafe.Pointer(&j.info)))
	j.keep(j.info, &c.DestroyInfo)
	j.call(&c.SetISAName, j.info, uintptr(unsafe.Pointer(dl.CString(amdgpu.Triple+target.String()))))
	j.call(&c.SetLanguage, j.info, language)
	j.call(&c.SetLogging, j.info, 1)

	var data uintptr
	source = append(slices.Clip(source), '\n') // comgr refuses no bytes at all
	j.call(&c.CreateData, uintptr(dataSource), uintptr(unsafe.Pointer(&data)))
	j.keep(data, &c.ReleaseData)
	j.call(&c.SetData, data, uintptr(len(source)), uintptr(unsafe.Pointer(&source[0])))
	j.call(&c.SetDataName, data, uintptr(unsafe.Pointer(dl.CString("kernel.cl"))))
	j.set = j.newSet()
	j.call(&c.SetAdd, j.set, data)
	return j
}

func (j *job) run(a action, options ...string) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	j.call(&j.SetOptions, j.info, uintptr(unsafe.Pointer(dl.CStrings(&pinner, options))), uintptr(len(options)))
	made := j.newSet()
	if j.err != nil {
		return
	}
	var err error
	// LLVM's options belong to the process, and older versions take no lock for them.
	j.lib.Exclusive(func() { err = dl.Guarded(func() error { return j.DoAction.Call(uintptr(a), j.info, j.set, made) }) })
	j.log.Write(j.take(made, dataLog))
	j.set, j.err = made, cmp.Or(err, j.err)
}

// take returns a set's data of one kind.
func (j *job) take(set uintptr, kind dataKind) (all []byte) {
	var count, data, size uintptr
	j.call(&j.SetCount, set, uintptr(kind), uintptr(unsafe.Pointer(&count)))
	for i := range count {
		j.call(&j.SetGet, set, uintptr(kind), i, uintptr(unsafe.Pointer(&data)))
		j.keep(data, &j.ReleaseData)
		if j.call(&j.GetData, data, uintptr(unsafe.Pointer(&size)), 0); size > 0 {
			part := make([]byte, size)
			j.call(&j.GetData, data, uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&part[0])))
			all = append(all, part...)
		}
	}
	return all
}

func (j *job) end() error {
	for _, undo := range slices.Backward(j.undo) {
		j.err = cmp.Or(j.err, undo())
	}
	return j.err
}
