package gantry

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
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
			return nil, fmt.Errorf("%s: %w", arg.label, err)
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
		return nil, fmt.Errorf("wrong number of arguments: the kernel takes %d, and was given %d", len(k.Params), len(positional))
	}
	for i, arg := range positional {
		param := &k.Params[i]
		if param.Name != "" {
			arg.label += " (" + param.Name + ")"
		}
		if !arg.fits(param, k.Go) {
			return nil, fmt.Errorf("%s: the kernel takes %s, and was given %s%s", arg.label, describeParam(param), arg, arg.hint(param, k.Go))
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
		return fmt.Errorf("a %s is in the program's memory; Upload it, and pass the buffer", t)
	case !plain(t):
		return fmt.Errorf("the type %s holds pointers, which a device cannot follow", t)
	case !goKernel && (t.Kind() == reflect.Int || t.Kind() == reflect.Uint || t.Kind() == reflect.Uintptr):
		return fmt.Errorf("the type %s has no fixed size in device code; convert it to a sized type, such as int32 or int64", t)
	case !goKernel && t.Size() == 0:
		return fmt.Errorf("the type %s has a size of 0", t)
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

func (a *argType) fits(p *devimage.Param, goKernel bool) bool {
	class := classOf(a.elem)
	// A 16-bit float has no Go type, and travels as an integer.
	sameClass := p.Class == "" || class == "" || class == p.Class || a.size == 2
	sameSize := p.Size == 0 || p.Size == a.size

	switch a.kind {
	case driver.ArgLocal:
		return p.Kind == devimage.ParamLocal || p.Kind == ""
	case driver.ArgValue:
		return (p.Kind == devimage.ParamValue || p.Kind == "") && sameSize && sameClass
	}
	switch {
	case p.Kind == "":
		return (p.Size == 0 || p.Size == 8) && p.Class != devimage.ClassFloat
	case p.Kind != devimage.ParamBuffer:
		return false
	case !goKernel && (p.Class == "" || class == "" || p.Size == 1 || a.size == 1):
		// C code is free to view bytes, vectors and structs as something else.
		return true
	}
	return sameSize && sameClass
}

func classOf(t reflect.Type) devimage.Class {
	switch {
	case t == nil:
		return ""
	case t.Kind() <= reflect.Uintptr:
		return devimage.ClassInteger
	case t.Kind() <= reflect.Float64:
		return devimage.ClassFloat
	}
	return ""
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
	if goKernel {
		hint += "; if the type has changed, run go generate"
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
	switch {
	case p.Kind == devimage.ParamLocal:
		return "local memory"
	case p.Kind == devimage.ParamBuffer && size+class == "":
		return "a buffer"
	case p.Kind == devimage.ParamBuffer:
		return "a buffer with" + class + " elements" + size
	case p.Kind == "" && p.Size == 8 && p.Class == "":
		return "a buffer or a value" + size
	case p.Class == devimage.ClassInteger:
		return "an integer value" + size
	}
	return "a" + class + " value" + size
}
