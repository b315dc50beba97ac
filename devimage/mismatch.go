package devimage

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/gantry-go/gantry/internal/slim"
)

// ErrNoImage means that none of a program's images fits a device.
var ErrNoImage = errors.New("no image fits")

// A mismatch says why no image fits.
type mismatch struct {
	text   string
	causes []error
}

func (m *mismatch) Error() string { return m.text }

func (m *mismatch) Unwrap() []error { return m.causes }

func (t *Target) explain(images []Image, fits []fit) error {
	var has, remedies []string
	causes := []error{ErrNoImage}
	seen := map[string]bool{}
	appendNew := func(list []string, s string) []string {
		if s == "" || seen[s] {
			return list
		}
		seen[s] = true
		return append(list, s)
	}
	for i, img := range images {
		name, obstacle := img.String(), fits[i].obstacle
		if img.Err != nil {
			causes = append(causes, img.Err)
			name, obstacle = cmp.Or(name, "an image"), "cannot be used: "+img.Err.Error()
		}
		if obstacle != "" {
			name += " (" + obstacle + ")"
		}
		has = appendNew(has, cmp.Or(name, "an image with no format"))
		remedies = appendNew(remedies, fits[i].remedy)
		if img.ABI != 0 && img.Format != FormatVulkan && slim.Contains(t.Formats, FormatVulkan) {
			remedies = appendNew(remedies, "these Go kernels are from a gantry gen that knew no Vulkan: run go generate in their package, or upgrade it")
		}
	}
	if len(images) == 1 && images[0].Err != nil { // adding an image is no remedy
		return &mismatch{causes: causes, text: fmt.Sprintf("%v: %v", ErrNoImage, images[0].Err)}
	}
	if shown := 12; len(has) > shown {
		has = append(has[:shown], fmt.Sprintf("and %d more kinds", len(has)-shown))
	}
	if len(remedies) == 0 {
		remedies = []string{t.wanted()}
	}
	return &mismatch{causes: causes, text: fmt.Sprintf("%v %s: the program has %s; %s", ErrNoImage,
		cmp.Or(t.Arch, "the device"), cmp.Or(strings.Join(has, ", "), "no images"), strings.Join(remedies, "; "))}
}

// wanted says what to add to a program so that it runs on the device.
func (t *Target) wanted() string {
	var forArch string
	if t.Arch != "" {
		forArch = " for " + t.Arch
	}
	var kinds []string
	for _, format := range t.Formats {
		switch format {
		case FormatFatbin: // only a wrapper for the next two
		case FormatCubin:
			kinds = append(kinds, "a cubin"+forArch)
		case FormatPTX:
			if forArch == "" {
				kinds = append(kinds, "PTX")
			} else {
				kinds = append(kinds, "PTX"+forArch+" or older")
			}
		case FormatGo:
			kinds = append(kinds, "a Go kernel")
		case FormatCUDAC:
			kinds = append(kinds, "CUDA C++")
		case FormatAMDGPU:
			kinds = append(kinds, "a code object"+forArch)
		case FormatHIPC:
			kinds = append(kinds, "HIP C++")
		case FormatOpenCLC:
			kinds = append(kinds, "OpenCL C")
		case FormatSPIRV:
			kinds = append(kinds, "SPIR-V")
		case FormatVulkan:
			kinds = append(kinds, "a compute shader in SPIR-V for Vulkan")
		default:
			kinds = append(kinds, string(format))
		}
	}
	if len(kinds) == 0 {
		return "the device's driver loads no code"
	}
	return "add " + strings.Join(kinds, ", or ")
}
