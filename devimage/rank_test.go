package devimage_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/devimage"
)

func nvidia(arch string) devimage.Target {
	return devimage.Target{
		Formats: []devimage.Format{devimage.FormatPTX, devimage.FormatCubin, devimage.FormatFatbin, devimage.FormatCUDAC},
		Arch:    arch, PTXVersion: devimage.Version{Major: 8, Minor: 4}, Features: devimage.Float64,
	}
}

// program makes images from names such as "cubin sm_90; cuda-c++".
func program(list string) (images []devimage.Image) {
	for name := range strings.SplitSeq(list, "; ") {
		format, arch, _ := strings.Cut(name, " ")
		images = append(images, devimage.Image{Format: devimage.Format(format), Arch: arch})
	}
	return images
}

func fatbin(members ...devimage.Image) devimage.Image {
	return devimage.Image{Format: devimage.FormatFatbin, Members: members}
}

func TestRankFollowsNVIDIAsCompatibilityRules(t *testing.T) {
	devices := strings.Fields("sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_101 sm_103 sm_120 sm_121")
	for image, want := range map[string]string{
		"cubin sm_80":    "sm_80 sm_86 sm_89",
		"cubin sm_86":    "sm_86 sm_89",
		"cubin sm_90a":   "sm_90",
		"cubin sm_100":   "sm_100 sm_103",
		"cubin sm_100a":  "sm_100",
		"cubin sm_120f":  "sm_120 sm_121",
		"ptx sm_90":      "sm_90 sm_100 sm_101 sm_103 sm_120 sm_121",
		"ptx compute_90": "sm_90 sm_100 sm_101 sm_103 sm_120 sm_121",
		"ptx sm_90a":     "sm_90",
		"ptx sm_100f":    "sm_100 sm_103",
		"ptx sm_103f":    "sm_103",
		"cubin gfx90a":   "",
		"spir-v":         "",
		"cubin":          strings.Join(devices, " "),
	} {
		var got []string
		for _, arch := range devices {
			if _, err := nvidia(arch).Rank(program(image)); err == nil {
				got = append(got, arch)
			}
		}
		equal(t, image+" runs on", strings.Join(got, " "), want)
	}
}

func TestRankPrefersExactThenCompatibleThenPortableThenSource(t *testing.T) {
	images := program("cuda-c++; ptx sm_50; ptx sm_89; cubin sm_80; cubin sm_90; cubin sm_86; cuda-c++; cubin sm_89; opencl-c")
	images = append(images, fatbin(program("cubin sm_90; ptx sm_75")...), fatbin(program("ptx sm_75; cubin sm_89")...), fatbin(program("cubin sm_90")...))
	best, err := nvidia("sm_89").Rank(images)
	equal(t, "error", err, nil)
	equal(t, "order", best, []int{7, 10, 5, 3, 2, 9, 1, 0, 6})

	best, _ = nvidia("sm_90").Rank(program("cubin sm_90; cubin sm_90a"))
	equal(t, "with a specific architecture", best, []int{1, 0})
}

func TestRankSaysWhatIsWrongAndWhatToAdd(t *testing.T) {
	opencl := devimage.Target{Formats: []devimage.Format{devimage.FormatOpenCLC, devimage.FormatSPIRV}, SPIRVVersion: devimage.Version{Major: 1, Minor: 2}}
	newPTX := devimage.Image{Format: devimage.FormatPTX, Arch: "sm_75", Version: devimage.Version{Major: 9}}
	for _, c := range []struct {
		target devimage.Target
		images []devimage.Image
		want   string
	}{
		{nvidia("sm_75"), program("cubin sm_90; cubin sm_90; spir-v"),
			"sm_75: the program has cubin sm_90, spir-v; add PTX for sm_75 or older, or a cubin for sm_75, or CUDA C++"},
		{nvidia("sm_75"), []devimage.Image{newPTX},
			"sm_75: the program has ptx sm_75 (needs PTX 9.0, and the driver reads up to 8.4); update the driver, or add PTX 8.4 or older"},
		{nvidia("sm_75"), []devimage.Image{fatbin(program("cubin sm_90")[0], newPTX)},
			"sm_75: the program has fatbin (cubin sm_90, ptx sm_75) (needs PTX 9.0, and the driver reads up to 8.4); update the driver, or add PTX 8.4 or older"},
		{opencl, program("a; b; c; d; e; f; g; h; i; j; k; l; m; n"),
			"the device: the program has a, b, c, d, e, f, g, h, i, j, k, l, and 2 more kinds; add OpenCL C, or SPIR-V"},
		{opencl, nil, "the device: the program has no images; add OpenCL C, or SPIR-V"},
		{opencl, []devimage.Image{{Format: devimage.FormatSPIRV, Version: devimage.Version{Major: 1, Minor: 4}}},
			"the device: the program has spir-v (needs SPIR-V 1.4, and the driver reads up to 1.2); update the driver, or add SPIR-V 1.2 or older"},
		{opencl, []devimage.Image{{Format: devimage.FormatOpenCLC, Needs: devimage.Float64}},
			"the device: the program has opencl-c (needs float64, which the device lacks); use a device that has float64, or a kernel that does without"},
	} {
		if best, err := c.target.Rank(c.images); best != nil || !errors.Is(err, devimage.ErrNoImage) || err.Error() != "no image fits "+c.want {
			t.Errorf("got %v, %v\nwant %s", best, err, c.want)
		}
	}
}

func TestRankPassesOverABrokenImageAndReportsIt(t *testing.T) {
	cause := errors.New("stale")
	images := program("cubin sm_90; ptx sm_75")
	images[0].Err = cause
	best, _ := nvidia("sm_90").Rank(images)
	equal(t, "with another image", best, []int{1})
	if _, err := nvidia("sm_90").Rank(images[:1]); !errors.Is(err, cause) || !strings.Contains(err.Error(), "stale") {
		t.Errorf("got %v, want it to wrap the image's error", err)
	}
}

func TestGoFormatRanksOnlyGoKernelsThatFit(t *testing.T) {
	source := devimage.Image{Format: devimage.FormatOpenCLC}
	portable := devimage.Image{Format: devimage.FormatSPIRV, Version: devimage.Version{Major: 1, Minor: 3}}
	for _, c := range []struct {
		preferred       devimage.Format
		abi, reads, top int
	}{
		{"", 1, 3, 1}, {devimage.FormatOpenCLC, 1, 3, 0}, {devimage.FormatOpenCLC, 0, 3, 1}, {devimage.FormatSPIRV, 1, 3, 1}, {devimage.FormatSPIRV, 1, 2, 0},
	} {
		source.ABI, portable.ABI = c.abi, c.abi
		target := devimage.Target{
			Formats:      []devimage.Format{devimage.FormatOpenCLC, devimage.FormatSPIRV},
			SPIRVVersion: devimage.Version{Major: 1, Minor: c.reads}, GoFormat: c.preferred,
		}
		if best, err := target.Rank([]devimage.Image{source, portable}); err != nil || best[0] != c.top {
			t.Errorf("%+v: got %v, %v", c, best, err)
		}
	}
}
