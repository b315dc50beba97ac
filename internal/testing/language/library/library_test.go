package library

import (
	"bytes"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/kernel"
)

type row [8]int64

func pure(d time.Duration) (r row) {
	a, b := [2]byte{byte(d), 7}, [2]byte{byte(d >> 8), 7}
	var text [4]byte
	hex.Encode(text[:], a[:])
	r[0], r[1], r[2] = int64(d.Seconds()), int64(d.Round(time.Millisecond)), int64(d.Abs())
	r[3], r[4] = int64(subtle.ConstantTimeCompare(a[:], b[:])), int64(text[1])
	for i, yes := range [...]bool{bytes.Equal(a[:], b[:]), bytes.Equal(a[:1], a[:]), bytes.HasSuffix(a[:], b[1:])} {
		if yes {
			r[5+i] = 1
		}
	}
	return r
}

//gantry:kernel
func callPure(t kernel.Thread, in []time.Duration, out []row) {
	out[t.Global().X] = pure(in[t.Global().X])
}

func TestPureFunctionsOfAnyStandardPackageMeanWhatGoMeans(t *testing.T) {
	inputs := []time.Duration{0, 1, 0x0a0a, -1500 * time.Microsecond, 90 * time.Minute, math.MinInt64, math.MaxInt64}
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) {
		if dev.Info().Features&devimage.Float64 == 0 {
			t.Skip("Duration.Seconds needs float64")
		}
		s, err := dev.NewStream()
		if err != nil {
			t.Fatal(err)
		}
		got := make([]row, len(inputs))
		in, errIn := gantry.Upload(t.Context(), s, inputs)
		out, errOut := gantry.Upload(t.Context(), s, got)
		if err := errors.Join(errIn, errOut, launchCallPure(s, gantry.Over(len(inputs)), in, out), out.Read(t.Context(), s, got)); err != nil {
			t.Fatal(err)
		}
		for i, d := range inputs {
			if want := pure(d); got[i] != want {
				t.Errorf("%v: got %v, want %v", d, got[i], want)
			}
		}
	})
}

func TestKernelsMeanTheSameOnVulkan(t *testing.T) { testdev.AllAgainOnVulkan(t) }
