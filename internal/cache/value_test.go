package cache

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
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

func encoded(t *testing.T, value any) []byte {
	t.Helper()
	entry, err := encode(value)
	must(t, err)
	return entry
}

func TestAValueThatWouldNotComeBackIsRefused(t *testing.T) {
	type hidden struct{ n int }
	for part, value := range map[string]any{
		"float32": []float32{0, 1},
		"*int":    map[string]*int{"a": new(int)},
		"error":   devimage.Image{Err: errors.ErrUnsupported},
		"int":     [1]hidden{{1}},
	} {
		if entry, err := encode(value); entry != nil || err == nil || !strings.HasSuffix(err.Error(), "type "+part) {
			t.Errorf("%s: got %q, %v", part, entry, err)
		}
	}
}

func TestAValueComesBackAsItWas(t *testing.T) {
	var got sample
	rest, err := Decode(append(encoded(t, newSample()), "more"...), &got)
	if err != nil || string(rest) != "more" || !reflect.DeepEqual(got, newSample()) {
		t.Errorf("got %#v, and then %q, %v", got, rest, err)
	}
}

func TestAnEntryOfAnotherFormatIsAnError(t *testing.T) {
	entry := encoded(t, newSample())
	for n := range entry {
		if _, err := Decode(entry[:n], new(sample)); err == nil {
			t.Fatalf("the first %d bytes are accepted", n)
		}
	}
	if _, err := Decode(encoded(t, struct{ A, B int }{}), new(struct{ B, A int })); err == nil {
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
