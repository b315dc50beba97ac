package devimage

import (
	"cmp"
	"fmt"
	"sort"

	"github.com/gantry-go/gantry/internal/slim"
)

// Rank returns the indices of the images that the device can run, best first:
// machine code for its own architecture, other compatible machine code,
// portable code, then source. Code for a newer architecture comes before code
// for an older one, and equal images keep their order. A fatbin ranks as its
// best member. The target's GoFormat overrides this for kernels compiled from Go.
//
// If none fits, the error names the device's architecture, what the program has,
// and what to add. It wraps [ErrNoImage] and the images' own Err fields.
func (t Target) Rank(images []Image) (best []int, err error) {
	fits := make([]fit, len(images))
	for i := range images {
		if fits[i] = t.fit(&images[i]); fits[i].tier != tierNone {
			best = append(best, i)
		}
	}
	if len(best) == 0 {
		return nil, t.explain(images, fits)
	}
	sort.SliceStable(best, func(i, j int) bool { return fits[best[j]].compare(fits[best[i]]) < 0 })
	return best, nil
}

// A tier is a class of fit. Higher is better.
type tier int

const (
	tierNone tier = iota
	tierSource
	tierPortable
	tierCompatible
	tierExact
	tierPreferred
)

// A fit says how well an image suits a device.
type fit struct {
	tier        tier
	specificity int

	// For an image that is meant for such a device and still does not fit:
	// what is wrong with it, and the way out.
	obstacle, remedy string
}

func (f fit) compare(g fit) int {
	return cmp.Or(cmp.Compare(f.tier, g.tier), cmp.Compare(f.specificity, g.specificity))
}

func (t *Target) fit(img *Image) fit {
	if !slim.Contains(t.Formats, img.Format) {
		return fit{}
	}
	if img.Err != nil {
		return fit{obstacle: "cannot be used: " + img.Err.Error()}
	}
	f := t.fitCode(img)
	if f.tier == tierNone && f.remedy == "" && img.ABI != 0 && img.Format == FormatPTX {
		f.remedy = "this PTX is from Go kernels: on sm_50 or newer, run gantry gen again; on any GPU, use its opencl device"
	}
	if missing := img.Needs &^ t.Features; missing != 0 && f.tier != tierNone {
		return fit{
			obstacle: "needs " + missing.String() + ", which the device lacks",
			remedy:   "use a device that has " + missing.String() + ", or a kernel that does without",
		}
	}
	if f.tier != tierNone && img.ABI != 0 && img.Format == t.GoFormat {
		f.tier = tierPreferred
	}
	return f
}

func (t *Target) fitCode(img *Image) fit {
	switch img.Format {
	case FormatGo:
		return fit{tier: tierExact}
	case FormatAMDGPU:
		return t.fitAMD(img.Arch)
	case FormatCUDAC, FormatHIPC, FormatOpenCLC:
		return fit{tier: tierSource}
	case FormatSPIRV, FormatVulkan:
		return fitVersion(fit{tier: tierPortable}, "SPIR-V", img.Version, t.SPIRVVersion)
	case FormatPTX:
		return fitVersion(t.fitArch(img.Arch, false), "PTX", img.Version, t.PTXVersion)
	case FormatFatbin:
		return t.fitFatbin(img.Members)
	}
	return t.fitArch(img.Arch, true)
}

// fitArch leaves the last word to the driver when an architecture is unknown.
func (t *Target) fitArch(arch string, machineCode bool) fit {
	code, isCUDA := parseCUDAArch(arch)
	device, onCUDA := parseCUDAArch(t.Arch)
	f := fit{tier: tierCompatible}
	switch {
	case isCUDA && onCUDA:
		if !code.runsOn(device, machineCode) {
			return fit{}
		}
		f.specificity = code.specificity()
		if code.number == device.number {
			f.tier = tierExact
		}
	case arch == "" || t.Arch == "":
	case arch == t.Arch:
		f.tier = tierExact
	default:
		return fit{}
	}
	if !machineCode {
		f.tier = tierPortable
	}
	return f
}

func fitVersion(f fit, language string, used, newest Version) fit {
	newer := cmp.Or(cmp.Compare(used.Major, newest.Major), cmp.Compare(used.Minor, newest.Minor)) > 0
	if f.tier == tierNone || newest == (Version{}) || !newer {
		return f
	}
	return fit{
		obstacle: fmt.Sprintf("needs %s %s, and the driver reads up to %s", language, used, newest),
		remedy:   fmt.Sprintf("update the driver, or add %s %s or older", language, newest),
	}
}

func (t *Target) fitFatbin(members []Image) fit {
	if len(members) == 0 {
		return fit{tier: tierPortable}
	}
	var best fit
	for i := range members {
		if members[i].Format != FormatCubin && members[i].Format != FormatPTX {
			continue
		}
		f := t.fitCode(&members[i])
		if f.compare(best) > 0 || best == (fit{}) {
			best = f
		}
	}
	return best
}
