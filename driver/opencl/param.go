package opencl

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/devimage"
)

// readParam leaves p unknown if the program has no argument information.
func readParam(p *devimage.Param, q *query) error {
	space, qualifiers := get[uint32](q, kernelArgAddressQualifier), get[uint64](q, kernelArgTypeQualifier)
	name, typeName := q.text(kernelArgName), q.text(kernelArgTypeName)
	if q.err != nil {
		return nil
	}
	if qualifiers&kernelArgTypePipe != 0 || typeName == "sampler_t" || typeName == "queue_t" ||
		strings.HasPrefix(typeName, "image") && strings.HasSuffix(typeName, "_t") && space == kernelArgAddressGlobal {
		return fmt.Errorf("%w: parameter %s is a %s, and only buffers, local memory and values can be passed", errors.ErrUnsupported, name, typeName)
	}

	p.Name = name
	size, class, lanes := parseType(strings.TrimRight(typeName, "* "))
	switch space {
	case kernelArgAddressLocal:
		p.Kind = devimage.ParamLocal
	case kernelArgAddressGlobal, kernelArgAddressConstant:
		p.Kind = devimage.ParamBuffer
		p.ReadOnly = space == kernelArgAddressConstant || qualifiers&kernelArgTypeConst != 0
		if lanes == 1 { // a pointer to vectors is as often given their lanes
			p.Size, p.Class = size, class
		}
	default:
		p.Kind, p.Size = devimage.ParamValue, size*lanes
		if lanes == 1 {
			p.Class = class
		}
	}
	return nil
}

// parseType knows the built-in numbers and their vectors, in which 3 lanes take
// the room of 4. For any other type it gives zeros.
func parseType(name string) (size int, class devimage.Class, lanes int) {
	scalar := strings.TrimRight(name, "0123456789")
	switch width := name[len(scalar):]; width {
	case "":
		lanes = 1
	case "3":
		lanes = 4
	case "2", "4", "8", "16":
		lanes, _ = strconv.Atoi(width)
	default:
		return 0, "", 0
	}
	switch strings.Replace(scalar, "unsigned ", "u", 1) {
	case "char", "uchar":
		return 1, devimage.ClassInteger, lanes
	case "short", "ushort":
		return 2, devimage.ClassInteger, lanes
	case "int", "uint":
		return 4, devimage.ClassInteger, lanes
	case "long", "ulong":
		return 8, devimage.ClassInteger, lanes
	case "half": // Go holds its bits in an integer
		return 2, "", lanes
	case "float":
		return 4, devimage.ClassFloat, lanes
	case "double":
		return 8, devimage.ClassFloat, lanes
	}
	return 0, "", 0
}
