// Package vk declares the part of Vulkan that package vulkan uses, with each name
// as in C less its prefix. It is generated from Khronos's registry, vk.xml: use a
// name in that package, and run go generate here. That goes for the fields of a device's
// features and properties too, most of which are blank.
//
// A command takes no allocator. One that records into a command buffer adds itself
// to a batch, and its caller keeps what the arguments point to until that has run.
package vk

import (
	"fmt"
	"reflect"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/internal/dl"
)

//go:generate go run ./generate

// Bind fills in the functions that find has, and returns the names of the others.
func (f *Funcs) Bind(find func(name string) dl.Func) (missing []string) {
	for field, value := range reflect.ValueOf(&f.Raw).Elem().Fields() {
		fn := native.Func{Name: "vk" + field.Name, Explain: explain}
		if fn.Addr = find(fn.Name); !fn.Present() {
			missing = append(missing, fn.Name)
		}
		value.Set(reflect.ValueOf(fn))
	}
	return missing
}

// A Result is a VkResult.
type Result int32

func explain(result int32) error {
	s := &native.Status[Result]{Code: Result(result), Text: resultNames[Result(result)]}
	switch s.Text {
	case "":
		s.Text = fmt.Sprint("VkResult ", result)
	case "VK_ERROR_OUT_OF_HOST_MEMORY", "VK_ERROR_OUT_OF_DEVICE_MEMORY", "VK_ERROR_TOO_MANY_OBJECTS":
		s.Means = driver.ErrOutOfMemory
	case "VK_ERROR_DEVICE_LOST":
		s.Means = driver.ErrDeviceLost
	}
	return s
}
