package cuda

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/slim"
)

// A cubin tells only the sizes of parameters, so that an int would pass for a
// float. The source is therefore compiled once more, with a deliberate error for
// each kernel whose message spells out its types. Errors stop NVRTC before it
// makes code, and a kernel that cannot be named spoils nothing for the others.

// probeHeading makes each parameter's type a number: see describeParam.
const probeHeading = `

struct __half;
struct __nv_bfloat16;
template <unsigned long long...> struct gantry_facts;
template <class G, class = char> struct gantry_size { static const unsigned long long value = 0; };
template <class G> struct gantry_size<G, decltype(char(sizeof(G)))> { static const unsigned long long value = sizeof(G); };
template <class G> struct gantry_type { static const unsigned long long value = gantry_size<G>::value * 1000; };
template <> struct gantry_type<void> { static const unsigned long long value = 0; };
template <class G> struct gantry_type<const G> : gantry_type<G> {};
template <class G> struct gantry_type<volatile G> : gantry_type<G> {};
template <class G> struct gantry_type<const volatile G> : gantry_type<G> {};
template <class G> struct gantry_param : gantry_type<G> {};
template <class G> struct gantry_param<G *> { static const unsigned long long value = gantry_type<G>::value + 100; };
#define GANTRY_TYPE(G, size, class_, lanes) template <> struct gantry_type<G> { static const unsigned long long value = size * 1000 + class_ * 10 + lanes; };
#define GANTRY_NUMBER(G, class_) GANTRY_TYPE(G, sizeof(G), class_, 0)
#define GANTRY_INTEGER(G) GANTRY_NUMBER(signed G, 1) GANTRY_NUMBER(unsigned G, 1)
#define GANTRY_VECTORS(G, class_) GANTRY_TYPE(G##2, sizeof(G##2), class_, 2) GANTRY_TYPE(G##3, sizeof(G##3), class_, 3) GANTRY_TYPE(G##4, sizeof(G##4), class_, 4)
GANTRY_INTEGER(char) GANTRY_INTEGER(short) GANTRY_INTEGER(int) GANTRY_INTEGER(long) GANTRY_INTEGER(long long)
GANTRY_NUMBER(float, 2) GANTRY_NUMBER(double, 2) GANTRY_TYPE(__half, 2, 2, 0) GANTRY_TYPE(__nv_bfloat16, 2, 2, 0)
GANTRY_VECTORS(char, 1) GANTRY_VECTORS(uchar, 1) GANTRY_VECTORS(short, 1) GANTRY_VECTORS(ushort, 1)
GANTRY_VECTORS(int, 1) GANTRY_VECTORS(uint, 1) GANTRY_VECTORS(float, 2) GANTRY_VECTORS(double, 2)
template <int K, class... G> __device__ gantry_facts<K, gantry_param<G>::value...> *gantry_describe(void (*)(G...));
`

// kernelsPerProbe stays below the 100 errors at which NVRTC gives up.
const kernelsPerProbe = 40

const pointerSize = 8

// describe adds to the kernels what their source says of their parameters.
func (n *nvrtc) describe(kernels []devimage.Kernel, source []byte, options []string) error {
	var named []*devimage.Kernel
	for i, k := range kernels {
		if len(k.Params) > 0 && !strings.HasPrefix(k.Name, "_Z") { // a mangled name is not the source's
			named = append(named, &kernels[i])
		}
	}
	for group := range slices.Chunk(named, kernelsPerProbe) {
		text := slim.Concat(source, []byte(probeHeading))
		for i, k := range group {
			text = fmt.Appendf(text, "int gantry_probe%d = decltype(gantry_describe<%[1]d>(%s))();\n", i, k.Name)
		}
		_, log, err := n.compile(text, append(slices.Clip(options), "-w"))
		if errors.Is(err, driver.ErrOutOfMemory) {
			return err
		}
		for _, after := range strings.Split(log, `"gantry_facts<`)[1:] {
			list, _, _ := strings.Cut(after, ">")
			if facts := numbersIn(list); len(facts) > 0 && facts[0] < len(group) && len(facts)-1 == len(group[facts[0]].Params) {
				for i, fact := range facts[1:] {
					describeParam(&group[facts[0]].Params[i], fact)
				}
			}
		}
	}
	return nil
}

// numbersIn reads a list such as "0ULL, 4120ULL", and gives nil for anything else.
func numbersIn(list string) (numbers []int) {
	for word := range strings.SplitSeq(list, ",") {
		n, err := strconv.ParseUint(strings.Trim(word, " \r\nUL"), 10, 62)
		if err != nil {
			return nil
		}
		numbers = append(numbers, int(n))
	}
	return numbers
}

// describeParam reads a fact's decimal digits: a size, then 1 if the parameter
// points to that, then 1 for integers or 2 for floats, then a vector's lanes.
func describeParam(p *devimage.Param, fact int) {
	size, pointer, lanes := fact/1000, fact/100%10 == 1, fact%10
	class := map[int]devimage.Class{1: devimage.ClassInteger, 2: devimage.ClassFloat}[fact/10%10]
	switch {
	case pointer && (p.Kind == devimage.ParamBuffer || p.Size == pointerSize):
		p.Kind, p.TakesAddress = devimage.ParamBuffer, true
	case pointer || size != p.Size:
		return // the code has the last word
	case size != pointerSize || lanes > 0 || class == devimage.ClassFloat: // an integer or a struct may hold an address
		p.Kind = devimage.ParamValue
	}
	if p.Size, p.Class = size, class; lanes > 0 {
		p.Class, p.Lanes, p.LaneClass = "", lanes, class
	}
}
