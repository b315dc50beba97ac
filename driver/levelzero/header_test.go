package levelzero

import (
	"embed"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/testenv"
)

//go:embed constants.go structs.go
var declarations embed.FS

func cStructs() map[string]any {
	return map[string]any{
		"base_desc": base{}, "init_driver_type_desc": initDesc{}, "driver_properties": driverProperties{}, "device_properties": deviceProperties{},
		"device_compute_properties": computeProperties{}, "device_module_properties": moduleProperties{},
		"device_memory_properties": memoryProperties{}, "command_queue_group_properties": queueGroupProperties{},
		"context_desc": contextDesc{}, "command_queue_desc": queueDesc{}, "event_pool_desc": poolDesc{}, "event_desc": eventDesc{},
		"device_mem_alloc_desc": deviceAllocDesc{}, "host_mem_alloc_desc": hostAllocDesc{},
		"memory_allocation_properties": allocProperties{}, "module_desc": moduleDesc{}, "kernel_desc": kernelDesc{},
		"kernel_properties": kernelProperties{}, "group_count": groupCount{},
		"driver_extension_properties": extensionProperties{}, "float_atomic_ext_properties": floatAtomicProperties{},
	}
}

// The order of each call's arguments is checked by the test driver, which is
// compiled against the same header.
func TestDeclarationsMatchTheHeader(t *testing.T) {
	var c strings.Builder
	same := func(expression string, value any) {
		fmt.Fprintf(&c, "_Static_assert(%s == %v, %q);\n", expression, value, expression)
	}

	constants, _ := declarations.ReadFile("constants.go")
	found := regexp.MustCompile(`= (\w+) +// (ZE_\w+)\n`).FindAllSubmatch(constants, -1)
	if all := strings.Count(string(constants), " = "); len(found) != all {
		t.Errorf("only %d of %d constants have a C name", len(found), all)
	}
	for _, m := range found {
		same(string(m[2]), string(m[1]))
	}

	named := 0
	for _, first := range []status{0x70000000, 0x70010000, 0x70020000, 0x78000000, 0x7fffff00} {
		for n := range status(0x100) {
			if name := (first + n).String(); strings.HasPrefix(name, "ZE_") {
				same(name, int32(first+n))
				named++
			}
		}
	}
	structs, _ := declarations.ReadFile("structs.go")
	if all := strings.Count(string(structs), "\ntype "); len(cStructs()) != all || named < 30 {
		t.Errorf("the test knows %d of %d structs, and %d results", len(cStructs()), all, named)
	}
	for name, value := range cStructs() {
		name, typ := "ze_"+name+"_t", reflect.TypeOf(value)
		same("sizeof("+name+")", typ.Size())
		for field := range typ.Fields() {
			if field.Anonymous || field.Name == "_" {
				continue
			}
			member := field.Tag.Get("c")
			if member == "" {
				member = field.Name
			}
			same(fmt.Sprintf("offsetof(%s, %s)", name, member), field.Offset)
			same(fmt.Sprintf("sizeof(((%s *)0)->%s)", name, member), field.Type.Size())
		}
	}
	same("sizeof(ze_bool_t)", 1)
	same("sizeof(void *)", pointerSize)
	for field := range reflect.TypeFor[api]().Fields() {
		same("sizeof &ze"+field.Name, pointerSize)
	}
	testenv.Compile(t, "check.o", "#include <level_zero/ze_api.h>\n"+c.String(), "-c", "-I"+testenv.LevelZeroInclude(t))
}
