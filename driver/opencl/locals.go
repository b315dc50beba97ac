package opencl

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/errs"
)

// llvmpipeLanes is the most items that llvmpipe runs at once, whatever the group's size.
const llvmpipeLanes = 16

// fitStack lowers the limit on a Go kernel's groups to what the device's stack
// holds, and refuses a kernel that cannot have so few items.
func (k *kernel) fitStack() error {
	d, locals, group := k.module.dev, k.module.locals[k.info.Name], k.info.Group
	if locals == 0 {
		return nil
	}
	most, together := d.stack/locals, llvmpipeLanes
	if d.name == pocl {
		together = max(1, group[0]*group[1]*group[2])
		k.info.MaxGroupSize = min(k.info.MaxGroupSize, most)
	}
	if together > most {
		return errs.Errorf("%w: the kernel has %d bytes of local variables, and this device keeps those of %d items on a stack of %d bytes; "+
			"use smaller arrays or groups, or raise ulimit -s", errors.ErrUnsupported, locals, together, d.stack)
	}
	return nil
}

// localBytes returns the size of each Go kernel's arrays, where the device limits
// them. It reads the code: generated files do not say, and PoCL's answer is a constant.
func (d *device) localBytes(img *devimage.Image) map[string]int {
	if d.stack == 0 || !slices.ContainsFunc(img.Kernels, isGoEntry) {
		return nil
	}
	if img.Format == devimage.FormatSPIRV {
		return localsInSPIRV(img.Data)
	}
	return localsInC(string(img.Data))
}

func localsInC(source string) map[string]int {
	sizes := map[string]int{"uchar": 1, "ushort": 2, "uint": 4, "ulong": 8}
	found, entry := map[string]int{}, ""
	for line := range strings.Lines(source) {
		line = strings.TrimLeft(line, "\t")
		if strings.HasPrefix(line, "__kernel ") {
			_, entry, _ = strings.Cut(line, "void ")
			entry, _, _ = strings.Cut(entry, "(")
			found[entry] = found[""] // the functions that it calls come first
		} else if array, ok := strings.CutPrefix(line, "__private "); ok { // such as "uint a[8];"
			element, _, _ := strings.Cut(array, " ")
			_, length, _ := strings.Cut(array, "[")
			length, _, _ = strings.Cut(length, "];")
			n, _ := strconv.Atoi(length) // 0 if it is no array
			found[entry] += n * sizes[element]
		}
	}
	return found
}

func localsInSPIRV(code []byte) map[string]int {
	const (
		headerSize = 20

		opEntryPoint, opTypeInt, opTypeArray, opTypePointer = 15, 21, 28, 32
		opConstant, opFunction, opVariable                  = 43, 54, 59
	)
	found, entries, entry := map[string]int{}, map[int]string{}, ""
	widths, constants := map[int]int{}, map[int]int{}
	arrays := map[int]int{} // the size of an array type, also under its pointer's type
	for code = code[min(headerSize, len(code)):]; len(code) >= 4; {
		op, size := binary.LittleEndian.Uint16(code), 4*int(binary.LittleEndian.Uint16(code[2:]))
		if size == 0 || size > len(code) {
			break
		}
		var operands [3]int
		for i := range min(len(operands), size/4-1) {
			operands[i] = int(binary.LittleEndian.Uint32(code[4+4*i:]))
		}
		switch a, b, c := operands[0], operands[1], operands[2]; op {
		case opEntryPoint:
			entries[b], _, _ = strings.Cut(string(code[min(12, size):size]), "\x00")
		case opTypeInt:
			widths[a] = b / 8
		case opConstant:
			constants[b] = c
		case opTypeArray:
			arrays[a] = widths[b] * constants[c]
		case opTypePointer:
			arrays[a] = arrays[c]
		case opFunction:
			entry = entries[b]
		case opVariable:
			found[entry] += arrays[a]
		}
		code = code[size:]
	}
	return found
}
