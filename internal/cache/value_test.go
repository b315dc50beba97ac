package cache

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/gantry-go/gantry/devimage"
)

type sample struct {
	Image devimage.Image
	Known map[string][]devimage.Param
}

func newSample() sample {
	params := []devimage.Param{{Name: "x\xff", Kind: devimage.ParamBuffer, Size: 4, ReadOnly: true}, {Size: math.MinInt}}
	return sample{
		Image: devimage.Image{
			Format: devimage.FormatPTX, Version: devimage.Version{Major: 7, Minor: 8}, Needs: devimage.Float64, Data: []byte("code\n\x00"),
			Kernels: []devimage.Kernel{{Name: "k", Params: params, Group: [3]int{256, 0, 1}}, {Params: []devimage.Param{}}, {}},
			Members: []devimage.Image{{Data: []byte{}}},
		},
		Known: map[string][]devimage.Param{"k": params, "none": {}, "unknown": nil},
	}
}

func TestAValueComesBackAsItWas(t *testing.T) {
	var got sample
	rest, err := Decode(append(Encode(newSample()), "more"...), &got)
	if err != nil || string(rest) != "more" || !reflect.DeepEqual(got, newSample()) {
		t.Errorf("got %#v, and then %q, %v", got, rest, err)
	}
}

func TestAnEntryOfAnotherFormatIsAnError(t *testing.T) {
	entry := Encode(newSample())
	for n := range entry {
		if _, err := Decode(entry[:n], new(sample)); err == nil {
			t.Fatalf("the first %d bytes are accepted", n)
		}
	}
	if _, err := Decode(Encode(struct{ A, B int }{}), new(struct{ B, A int })); err == nil {
		t.Error("fields in another order are accepted")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		changed := slices.Clone(entry)
		changed[random.IntN(len(entry))] = byte(random.Uint32())
		if rest, err := Decode(changed, new(sample)); err != nil && rest != nil {
			t.Fatalf("an error comes with %d bytes", len(rest))
		}
	}
}
