package devimage_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gantry-go/gantry/devimage"
)

func ExampleParse() {
	images, err := devimage.Parse([]byte(`
		.version 7.0
		.target sm_75
		.address_size 64
		.visible .entry idle() { ret; }`))
	if err != nil {
		log.Fatal(err)
	}
	for _, img := range images {
		fmt.Println(img, img.Version, img.Kernels[0].Name)
	}
	// Output: ptx sm_75 7.0 idle
}

func ExampleImage() {
	img := devimage.OpenCLC(`kernel void scale(global double *x) { x[get_global_id(0)] *= BY; }`, "-DBY=2")
	img.Needs = devimage.Float64 // a device without it passes over the image

	_, err := devimage.Target{Formats: []devimage.Format{devimage.FormatOpenCLC}}.Rank([]devimage.Image{img})
	fmt.Println(img, errors.Is(err, devimage.ErrNoImage))
	// Output: opencl-c true
}

func ExampleTarget_Rank() {
	images := []devimage.Image{
		{Format: devimage.FormatPTX, Arch: "sm_75"},
		{Format: devimage.FormatCubin, Arch: "sm_80"},
		{Format: devimage.FormatCubin, Arch: "sm_90"},
	}
	target := devimage.Target{Formats: []devimage.Format{devimage.FormatCubin, devimage.FormatPTX}, Arch: "sm_90"}
	best, err := target.Rank(images)
	if err != nil {
		log.Fatal(err)
	}
	for _, i := range best {
		fmt.Println(images[i])
	}
	// Output:
	// cubin sm_90
	// ptx sm_75
}
