package vulkan

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/gantry-go/gantry/driver/internal/native"
	"github.com/gantry-go/gantry/driver/internal/vk"
	"github.com/gantry-go/gantry/internal/dl"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

const librarySetting = "GANTRY_VULKAN_LIBRARY"

// search says where the loader may be.
func search() native.Search {
	s := native.Search{Setting: librarySetting}
	switch runtime.GOOS {
	case "darwin":
		s.Names = []string{
			"/opt/homebrew/lib/libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib",
			"/opt/homebrew/lib/libMoltenVK.dylib", "/usr/local/lib/libMoltenVK.dylib",
		}
		s.Remedy = "install MoltenVK, or Vulkan's loader with KosmicKrisp, or name the library in " + librarySetting
	case "windows":
		s.Names, s.Remedy = []string{"vulkan-1.dll"}, "install the GPU's own driver"
	default:
		s.Names, s.Remedy = []string{"libvulkan.so.1"}, "install Vulkan's loader (libvulkan1) or name it in "+librarySetting
	}
	return s
}

// An api is a VkInstance with its functions.
type api struct {
	native vk.Instance
	vk     vk.Funcs
}

// bind finds the functions of an instance, or those that need none if it is zero.
func bind(lib *dl.Library, h vk.Instance) (a *api, missing []string) {
	find := lib.Func("vkGetInstanceProcAddr")
	a = &api{native: h}
	missing = a.vk.Bind(func(name string) dl.Func {
		if find == 0 {
			return 0
		}
		return dl.Func(find.Call(uintptr(h), uintptr(unsafe.Pointer(dl.CString(name)))))
	})
	// A queue takes one call at a time, and runtimes may share it.
	a.vk.Raw.QueueSubmit.Alone = lib
	return a, missing
}

// lacking is the error for the functions that an instance does not have.
func lacking(missing []string) error {
	optional := []string{
		"vkCreateInstance", "vkEnumerateInstanceVersion", "vkEnumerateInstanceExtensionProperties",
		"vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR",
	}
	if i := slices.IndexFunc(missing, func(name string) bool { return !slim.Contains(optional, name) }); i >= 0 {
		return errs.Errorf("the instance has no function %s, so it is not one of Vulkan 1.2", missing[i])
	}
	return nil
}

func (a *api) physicalDevices() ([]vk.PhysicalDevice, error) {
	return native.Enumerate(0, func(count *uint32, first *vk.PhysicalDevice) error {
		return a.vk.EnumeratePhysicalDevices(a.native, count, first)
	})
}

func extensionNames(list func(count *uint32, first *vk.ExtensionProperties) error) (names []string, err error) {
	all, err := native.Enumerate(vk.ExtensionProperties{}, list)
	for i := range all {
		names = append(names, dl.Text(all[i].ExtensionName[:]))
	}
	return names, err
}

func cStrings(names ...string) (count uint32, first **byte) {
	var all []*byte
	for _, name := range names {
		all = append(all, dl.CString(name))
	}
	return array(all)
}

// array returns a slice as Vulkan takes one.
func array[T any](s []T) (count uint32, first *T) { return uint32(len(s)), unsafe.SliceData(s) }

// link puts a struct that starts as all of Vulkan's do at the head of a chain.
func link[T any](chain *unsafe.Pointer, s *T) *T {
	head := (*vk.BaseOutStructure)(unsafe.Pointer(s))
	head.PNext, *chain = (*vk.BaseOutStructure)(*chain), unsafe.Pointer(s)
	return s
}

//go:noinline
func versionText(v uint32) string { return fmt.Sprintf("%d.%d.%d", v>>22, v>>12&0x3ff, v&0xfff) }
