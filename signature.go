package gantry

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
)

// A signature is a list of argument types that was checked against a kernel.
type signature struct {
	args       []argType
	valueBytes int
}

type argType struct {
	word   unsafe.Pointer // typeIn of such an argument
	typ    reflect.Type
	label  string // names the argument in errors
	kind   driver.ArgKind
	elem   reflect.Type // of a buffer; for a value, the type itself
	size   int          // of elem
	offset int          // of a value, among the launch's values
}

func (sig *signature) matches(args []any) bool {
	if sig == nil || len(sig.args) != len(args) {
		return false
	}
	for i := range args {
		if typeIn(&args[i]) != sig.args[i].word {
			return false
		}
	}
	return true
}

// typeIn returns an interface's first word, which differs from type to type.
func typeIn(v *any) unsafe.Pointer { return (*[2]unsafe.Pointer)(unsafe.Pointer(v))[0] }

// pointerIn returns an interface's second word: the value itself if that is a
// pointer, and otherwise its address.
func pointerIn(v *any) unsafe.Pointer { return (*[2]unsafe.Pointer)(unsafe.Pointer(v))[1] }

func checkSignature(types []reflect.Type, k *driver.KernelInfo) (*signature, error) {
	sig := &signature{args: make([]argType, len(types))}
	var positional []*argType
	for i, typ := range types {
		arg := &sig.args[i]
		arg.typ, arg.label = typ, fmt.Sprintf("argument %d", i+1)
		if err := arg.classify(k.Go); err != nil {
			return nil, errs.Errorf("%s: %w", arg.label, err)
		}
		arg.word = typeIn(new(reflect.Zero(typ).Interface()))
		if arg.kind == driver.ArgValue {
			arg.offset = sig.valueBytes
			sig.valueBytes += (arg.size + 7) &^ 7
		}
		if arg.kind != driver.ArgLocal || !k.DynamicLocal {
			positional = append(positional, arg)
		}
	}
	if len(types)-len(positional) > 1 {
		return nil, errors.New("the kernel takes at most one Local argument")
	}
	if k.Params == nil {
		return sig, nil
	}
	if len(positional) != len(k.Params) {
		return nil, errs.Errorf("wrong number of arguments: the kernel takes %d, and was given %d", len(k.Params), len(positional))
	}
	for i, arg := range positional {
		param := &k.Params[i]
		if param.Name != "" {
			arg.label += " (" + param.Name + ")"
		}
		if !arg.fits(param, k.Go) {
			return nil, errs.Errorf("%s: the kernel takes %s, and was given %s%s", arg.label, describeParam(param), arg, arg.hint(param, k.Go))
		}
	}
	return sig, nil
}

func (a *argType) classify(goKernel bool) error {
	switch t := a.typ; {
	case t == nil:
		return errors.New("it is nil; pass an empty buffer for a null pointer")
	case t == reflect.TypeFor[LocalMemory]():
		a.kind = driver.ArgLocal
		return nil
	case bufferElem(t) != nil:
		a.kind, a.elem = driver.ArgBuffer, bufferElem(t)
	case t.Kind() == reflect.Slice:
		return errs.Errorf("a %s is in the program's memory; Upload it, and pass the buffer", t)
	case !plain(t):
		return errs.Errorf("the type %s holds pointers, which a device cannot follow", t)
	case !goKernel && (t.Kind() == reflect.Int || t.Kind() == reflect.Uint || t.Kind() == reflect.Uintptr):
		return errs.Errorf("the type %s has no fixed size in device code; convert it to a sized type, such as int32 or int64", t)
	case !goKernel && t.Size() == 0:
		return errs.Errorf("the type %s has a size of 0", t)
	default:
		a.kind, a.elem = driver.ArgValue, t
	}
	a.size = int(a.elem.Size())
	return nil
}

// bufferElem returns T if t is *Buffer[T], and otherwise nil.
func bufferElem(t reflect.Type) reflect.Type {
	if t.Kind() != reflect.Pointer {
		return nil
	}
	if t = t.Elem(); t.Kind() != reflect.Struct || t.NumField() != 2 || t.Field(1).Type != reflect.TypeFor[view]() {
		return nil
	}
	return t.Field(0).Type.Elem().Elem()
}

func (a *argType) String() string {
	switch a.kind {
	case driver.ArgBuffer:
		return fmt.Sprintf("a buffer of %s", a.elem)
	case driver.ArgLocal:
		return "local memory"
	}
	return fmt.Sprintf("a value of type %s (%d bytes)", a.typ, a.size)
}

// hint explains a struct or array whose size is not the one that p has.
func (a *argType) hint(p *devimage.Param, goKernel bool) string {
	if a.elem == nil || a.elem.Kind() != reflect.Struct && a.elem.Kind() != reflect.Array || p.Size == 0 || p.Size == a.size {
		return ""
	}
	hint := ""
	if a.kind == driver.ArgBuffer {
		hint = fmt.Sprintf(" (%d bytes each)", a.size)
	}
	switch {
	case goKernel:
		hint += "; if the type has changed, run go generate"
	case p.Lanes == 4 && 4*a.size == 3*p.Size:
		hint += "; in OpenCL C, a vector of 3 takes the room of 4"
	case p.Lanes == 0 && p.Class == "":
		hint += "; device code aligns a vector to its size, so the Go struct may need padding fields"
	}
	return hint
}

func describeParam(p *devimage.Param) string {
	size := ""
	if p.Size > 0 {
		size = fmt.Sprintf(" of %d bytes", p.Size)
	}
	class := ""
	if p.Class != "" {
		class = " " + string(p.Class)
	}
	if p.Lanes > 0 {
		class = " " + string(p.LaneClass) + " vector"
		size += fmt.Sprintf(" (%d lanes of %d)", p.Lanes, p.Size/p.Lanes)
	}
	switch {
	case p.Kind == devimage.ParamLocal:
		return "local memory"
	case p.Kind == devimage.ParamOpaque:
		return "an image, a sampler, a pipe or a queue"
	case p.Kind == devimage.ParamBuffer && size+class == "":
		return "a buffer"
	case p.Kind == devimage.ParamBuffer:
		return "a buffer with" + class + " elements" + size
	case p.Kind == "" && p.Size == 8 && p.Class == "":
		return "a buffer or a value" + size
	case p.Class == devimage.ClassInteger || p.LaneClass == devimage.ClassInteger:
		return "an" + class + " value" + size
	}
	return "a" + class + " value" + size
}

// fits reports whether the argument agrees with all that is known of p.
func (a *argType) fits(p *devimage.Param, goKernel bool) bool {
	switch {
	case a.kind == driver.ArgLocal:
		return p.Kind == devimage.ParamLocal || p.Kind == ""
	case a.kind == driver.ArgValue && (p.Kind == devimage.ParamOpaque || p.TakesAddress):
		return a.size == 8 && numbersIn(a.elem).unsigned // a native handle, or an address
	case a.kind == driver.ArgValue:
		return (p.Kind == devimage.ParamValue || p.Kind == "") && a.agrees(p) && (goKernel || !a.misread(p))
	case p.Kind == "":
		return (p.Size == 0 || p.Size == 8) && p.Class != devimage.ClassFloat
	case p.Kind != devimage.ParamBuffer:
		return false
	case goKernel:
		return a.agrees(p)
	}
	return a.viewableAs(p)
}

// agrees compares the size, and the class of a single number.
func (a *argType) agrees(p *devimage.Param) bool {
	class := classOf(a.elem)
	// A 16-bit float has no Go type, and travels as an integer.
	return (p.Size == 0 || p.Size == a.size) && (p.Class == "" || class == "" || class == p.Class || a.size == 2)
}

// viewableAs reports whether foreign code can mean to see a buffer as p's
// elements. C is free to view bytes as anything, and numbers as vectors or structs.
func (a *argType) viewableAs(p *devimage.Param) bool {
	single, half := classOf(a.elem) != "", p.Class == devimage.ClassFloat && p.Size == 2
	switch {
	case p.Size <= 1 || a.size <= 1:
		return true
	case a.misread(p):
		return false
	case single:
		return p.Class == "" || half || a.agrees(p)
	case p.Class != "":
		return true
	case p.Lanes > 0:
		return a.size%p.Size == 0 || p.Size%a.size == 0
	}
	t := a.elem
	for t.Kind() == reflect.Array && int(t.Size()) != p.Size {
		t = t.Elem()
	}
	return int(t.Size()) == p.Size
}

// misread reports whether the argument is all numbers of one type, which the
// kernel would take for numbers of another. Narrow integers pass for anything,
// and a buffer may be read through integer vectors, as copying kernels do.
func (a *argType) misread(p *devimage.Param) bool {
	have, class, size := numbersIn(a.elem), p.Class, p.Size
	if p.Lanes > 0 {
		class, size = p.LaneClass, p.Size/p.Lanes
	}
	switch {
	case have.size <= 2 || size == 0:
		return false
	case class == devimage.ClassInteger:
		return have.class == devimage.ClassFloat && a.kind == driver.ArgValue
	case class == devimage.ClassFloat && have.class == devimage.ClassFloat:
		return have.size != size
	}
	return class == devimage.ClassFloat && size > 2 // integers may hold 16-bit floats
}

// numbers describes what a type is made of. It is zero for a mixture.
type numbers struct {
	class    devimage.Class
	size     int
	unsigned bool
}

func numbersIn(t reflect.Type) (all numbers) {
	switch kind := t.Kind(); kind {
	case reflect.Array:
		return numbersIn(t.Elem())
	case reflect.Complex64, reflect.Complex128:
		return numbers{class: devimage.ClassFloat, size: int(t.Size()) / 2}
	case reflect.Struct:
	default:
		return numbers{classOf(t), int(t.Size()), reflect.Uint <= kind && kind <= reflect.Uintptr}
	}
	for field := range t.Fields() {
		if field.Name == "_" || field.Type.Size() == 0 {
			continue
		}
		next := numbersIn(field.Type)
		if next == (numbers{}) || all != (numbers{}) && next != all {
			return numbers{}
		}
		all = next
	}
	return all
}

func classOf(t reflect.Type) devimage.Class {
	switch {
	case t.Kind() <= reflect.Uintptr:
		return devimage.ClassInteger
	case t.Kind() <= reflect.Float64:
		return devimage.ClassFloat
	}
	return ""
}
