package opencl

import (
	"errors"
	"strconv"
	"strings"
	"unsafe"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
)

// learnParams reads the parameters of all of a module's kernels. The driver names
// typedefs and structs and no more, so their source, if given, is asked about them.
func (m *module) learnParams(source []byte, options string) error {
	undefined := map[string][]*devimage.Param{} // by the name of their type
	for _, name := range m.names {
		params, types, err := m.readParams(name)
		if exhausted(err) {
			return err
		} else if err != nil {
			continue // whoever asks for that kernel is told
		}
		m.known[name] = params
		for i, typeName := range types {
			if typeName != "" {
				undefined[typeName] = append(undefined[typeName], &params[i])
			}
		}
	}
	if len(source) == 0 {
		return nil
	}
	types, err := m.dev.probeTypes(source, options, undefined)
	for name, t := range types {
		for _, p := range undefined[name] {
			t.describe(p)
		}
	}
	return err
}

// exhausted reports whether a failure is the device's, and says nothing of the code.
func exhausted(err error) bool {
	return errors.Is(err, driver.ErrOutOfMemory) || errors.Is(err, driver.ErrDeviceLost)
}

// inspect calls f with a cl_kernel of the module that lasts as long.
func (m *module) inspect(name string, f func(kernelID) error) error {
	h, err := m.dev.createKernel.create(uintptr(m.id), uintptr(unsafe.Pointer(dl.CString(name))))
	if err != nil {
		return err
	}
	return errs.Join(f(kernelID(h)), drop(&m.dev.releaseKernel, kernelID(h), false))
}

// readParams also returns, for each parameter, the name of a type that is not built in.
func (m *module) readParams(name string) (params []devimage.Param, types []string, err error) {
	err = m.inspect(name, func(id kernelID) error {
		info := m.dev.getKernelInfo.about(uintptr(id))
		n := get[uint32](info, kernelNumArgs)
		params, types = make([]devimage.Param, n), make([]string, n)
		for i := range params {
			q := m.dev.getKernelArgInfo.about(uintptr(id), uintptr(i))
			if params[i], types[i] = readParam(q); exhausted(q.err) {
				return q.err
			}
		}
		return info.err
	})
	return params, types, err
}

// readParam leaves p unknown if the program has no argument information.
func readParam(q *query) (p devimage.Param, undefined string) {
	space, qualifiers := get[uint32](q, kernelArgAddressQualifier), get[uint64](q, kernelArgTypeQualifier)
	name, typeName := q.text(kernelArgName), q.text(kernelArgTypeName)
	if q.err != nil {
		return p, ""
	}
	p.Name = name
	typeName, pointer := strings.CutSuffix(typeName, "*")
	typeName = strings.TrimSpace(typeName)
	switch {
	// An image is in global memory without being a pointer, whatever it is called.
	case qualifiers&kernelArgTypePipe != 0, space == kernelArgAddressGlobal && !pointer && isImage(q, typeName):
		p.Kind = devimage.ParamOpaque
		return p, ""
	case space == kernelArgAddressLocal:
		p.Kind = devimage.ParamLocal
		return p, ""
	case space == kernelArgAddressGlobal, space == kernelArgAddressConstant:
		p.Kind = devimage.ParamBuffer
		p.ReadOnly = space == kernelArgAddressConstant || qualifiers&kernelArgTypeConst != 0
	default:
		p.Kind = devimage.ParamValue
	}
	t, builtIn := builtInType(typeName)
	if t.describe(&p); builtIn {
		return p, ""
	}
	return p, typeName
}

func isImage(q *query, typeName string) bool {
	access := get[uint32](q, kernelArgAccessQualifier)
	return q.err == nil && access != kernelArgAccessNone || strings.HasPrefix(typeName, "image") && strings.HasSuffix(typeName, "_t")
}

// A cType is what the checks of a launch need to know of a type.
type cType struct {
	size   int
	class  devimage.Class // of the number, or of a vector's lanes
	lanes  int            // 0 unless it is a vector
	opaque bool
}

func (t cType) describe(p *devimage.Param) {
	switch {
	case t.opaque:
		p.Kind = devimage.ParamOpaque
	case t.lanes > 0:
		p.Size, p.Lanes, p.LaneClass = t.size, t.lanes, t.class
	default:
		p.Size, p.Class = t.size, t.class
	}
}

// builtInType knows the numbers and their vectors, in which 3 lanes take the room of 4.
func builtInType(name string) (t cType, ok bool) {
	scalar := strings.TrimRight(name, "0123456789")
	switch strings.Replace(scalar, "unsigned ", "u", 1) {
	case "void":
	case "sampler_t", "queue_t":
		t.opaque = true
	case "char", "uchar":
		t = cType{size: 1, class: devimage.ClassInteger}
	case "short", "ushort":
		t = cType{size: 2, class: devimage.ClassInteger}
	case "int", "uint":
		t = cType{size: 4, class: devimage.ClassInteger}
	case "long", "ulong":
		t = cType{size: 8, class: devimage.ClassInteger}
	case "half":
		t = cType{size: 2, class: devimage.ClassFloat}
	case "float":
		t = cType{size: 4, class: devimage.ClassFloat}
	case "double":
		t = cType{size: 8, class: devimage.ClassFloat}
	default:
		return cType{}, false
	}
	switch width := name[len(scalar):]; width {
	case "":
	case "2", "3", "4", "8", "16":
		t.lanes, _ = strconv.Atoi(width)
		t.lanes += t.lanes % 2
		t.size *= t.lanes
	default:
		return cType{}, false
	}
	return t, true
}
