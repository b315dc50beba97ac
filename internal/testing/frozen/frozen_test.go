package frozen_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/frozen/testdata/first"
	"github.com/gantry-go/gantry/internal/testing/testdev"
)

func TestTheSamplesAreNeverRegenerated(t *testing.T) {
	for name, want := range map[string]string{
		"first/gantry_gen.go": "f37993e0", "first/gantry_gen.txt": "5ddb080e",
		"second/gantry_gen.go": "03758a59", "second/gantry_gen.txt": "d758d6ab",
	} {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		must(t, err)
		if got := fmt.Sprintf("%08x", crc32.ChecksumIEEE(data)); got != want {
			t.Errorf("%s has the checksum %s, want %s: restore it, for users have such files", name, got, want)
		}
	}
}

func TestTheFirstReleasesOutputStillRuns(t *testing.T) {
	testdev.Each(t, func(t *testing.T, dev *gantry.Device) {
		s, err := dev.NewStream()
		must(t, err)
		if dev.Info().Driver == "vulkan" {
			expect.Is(t, first.LaunchLookup(s, gantry.Over(1), upload(t, s, []int32{0})), gantry.ErrNoImage, "run go generate")
			return
		}

		t.Run("structs", func(t *testing.T) {
			const tag = 1 << 40
			ps := upload(t, s, []first.Particle{{X: -1}, {X: 1}, {X: 2, Hits: 4}, {X: 3, Hits: 255}})
			must(t, first.LaunchMove(s, gantry.Over(2, 2), first.Step{Wall: 2, By: 0.5}, tag, ps))
			holds(t, s, ps, []first.Particle{{X: -0.5, ID: tag}, {X: 1.5, ID: tag}, {X: 2.5, Hits: 5, ID: tag + 1}, {X: 3.5, ID: tag + 1}})
		})
		t.Run("a barrier, in a view", func(t *testing.T) {
			x := upload(t, s, []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16})
			groups := upload(t, s, []int32{0})
			must(t, first.LaunchReverse(s, gantry.Over(16), x.Slice(1, 17), groups))
			holds(t, s, x, []int32{0, 8, 7, 6, 5, 4, 3, 2, 1, 16, 15, 14, 13, 12, 11, 10, 9})
			holds(t, s, groups, []int32{2})
		})
		t.Run("a fault, and a table", func(t *testing.T) {
			must(t, first.LaunchLookup(s, gantry.Over(2), upload(t, s, []int32{0, 4})))
			err := s.Sync(t.Context())
			f, ok := errors.AsType[*gantry.FaultError](err)
			if !ok || f.Kernel != "Lookup" || !strings.HasSuffix(f.File, "kernels.go") || f.Line != 50 || !strings.Contains(f.Reason, "out of range") {
				t.Errorf("got %v, want an index out of range in Lookup at kernels.go:50", err)
			}
			x := upload(t, s, []int32{3, 0})
			must(t, first.LaunchLookup(s, gantry.Over(2), x))
			holds(t, s, x, []int32{7, 2})
		})
		t.Run("rounded division", func(t *testing.T) {
			x := upload(t, s, []float32{1, 10, 21})
			must(t, first.LaunchDivide(s, gantry.Over(3), 7, x))
			holds(t, s, x, []float32{1.0 / 7, 10.0 / 7, 3})
		})
		t.Run("float64", func(t *testing.T) {
			const add = 0x1p-40
			x := upload(t, s, []float64{2, 9})
			err := first.LaunchRoot(s, gantry.Over(2), add, x)
			if !dev.Info().Features.Has(devimage.Float64) {
				if !errors.Is(err, gantry.ErrNoImage) {
					t.Errorf("without float64: got %v, want ErrNoImage", err)
				}
				return
			}
			must(t, err)
			holds(t, s, x, []float64{math.Sqrt(2) + add, 3 + add})
		})
	})
}

func TestItsSPIRVStillRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("PoCL is slow to build SPIR-V")
	}
	testdev.AgainInSPIRV(t, "TestTheFirstReleasesOutputStillRuns")
}

func TestOnVulkanItAsksToBeGeneratedAgain(t *testing.T) {
	testdev.AgainOnVulkan(t, "TestTheFirstReleasesOutputStillRuns")
}

func upload[T any](t *testing.T, s *gantry.Stream, values []T) *gantry.Buffer[T] {
	t.Helper()
	b, err := gantry.Upload(t.Context(), s, values)
	must(t, err)
	return b
}

func holds[T comparable](t *testing.T, s *gantry.Stream, b *gantry.Buffer[T], want []T) {
	t.Helper()
	got := make([]T, b.Len())
	must(t, b.Read(t.Context(), s, got))
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

var must = expect.OK
