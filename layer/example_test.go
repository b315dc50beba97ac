package layer_test

import (
	"fmt"
	"log"

	"github.com/gantry-go/gantry/layer"
)

// A program can take its layers from a flag, and give them to gantry.WithLayers.
func ExampleParse() {
	layers, err := layer.Parse("fault=alloc:3:oom,validate")
	if err != nil {
		log.Fatal(err)
	}
	for _, l := range layers {
		fmt.Println(l.Name())
	}
	// Output:
	// fault
	// validate
}
