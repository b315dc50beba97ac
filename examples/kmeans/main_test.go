//go:build linux

package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/collective"
	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/examples/internal/vectors"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// plain is k-means by its definition, in float64.
func plain(all vectors.Set, k, steps int) []cluster {
	point := func(i int) (p []float64) {
		for _, x := range all.Numbers[i*all.Dims:][:all.Dims] {
			p = append(p, float64(x))
		}
		return p
	}
	clusters := make([]cluster, k)
	for j := range clusters {
		clusters[j].centre = point(j * all.Len() / k)
	}
	for range steps {
		members := make([][][]float64, k)
		for i := range all.Len() {
			p, squares := point(i), make([]float64, k)
			for j, c := range clusters {
				for d, x := range c.centre {
					squares[j] += (p[d] - x) * (p[d] - x)
				}
			}
			j := slices.Index(squares, slices.Min(squares))
			members[j] = append(members[j], p)
		}
		for j, points := range members {
			if clusters[j].size = len(points); len(points) > 0 {
				clear(clusters[j].centre)
			}
			for _, p := range points {
				for d, x := range p {
					clusters[j].centre[d] += x / float64(len(points))
				}
			}
		}
	}
	return clusters
}

func TestTheClustersAreThoseOfPlainGo(t *testing.T) {
	far := sample(200, 3, 4)
	for i := range far.Numbers {
		far.Numbers[i] += 1e6
	}
	testdev.EachReal(t, func(t *testing.T, dev *gantry.Device) {
		if info := dev.Info(); info.Kind == gantry.CPU && info.Driver != "host" && os.Getenv("GANTRY_TEST_LONG") == "" {
			t.Skip("a CPU's driver takes long to build the kernels; set GANTRY_TEST_LONG")
		}
		c := expect.Value(collective.Join(t.Context(), dev.Runtime(), collective.WithDevice(dev)))(t)
		defer c.Close()
		check := func(name string, got []cluster, all vectors.Set, k int, tolerance float64) {
			near := func(a, b float64) bool { return math.Abs(a-b) <= tolerance }
			for j, want := range plain(all, k, 3) {
				if got[j].size != want.size || !slices.EqualFunc(got[j].centre, want.centre, near) {
					t.Errorf("%s: cluster %d is %v, want %v", name, j, got[j], want)
				}
			}
		}
		for name, in := range map[string]struct {
			all vectors.Set
			k   int
		}{
			"several tiles each way": {sample(300, 19, 20), 21},
			"far from the origin":    {far, 4},
			"an empty cluster":       {vectors.Set{Dims: 1, Numbers: []float32{5, 5, 9}, Lines: []int{1, 2, 3}}, 3},
		} {
			check(name, expect.Value(kmeans[float32](t.Context(), c, in.all, in.k, 3))(t), in.all, in.k, 1e-4)
			if dev.Info().Features.Has(devimage.Float64) {
				check(name+", in float64", expect.Value(kmeans[float64](t.Context(), c, in.all, in.k, 3))(t), in.all, in.k, 1e-7)
			}
		}
	})
}

func TestRanksShareThePoints(t *testing.T) {
	testenv.MPIExec(t, testenv.MPICH, 1) // skips before the build
	program := filepath.Join(testenv.Examples(t, "kmeans"), "kmeans")
	for text, want := range map[string]string{
		"1 1\n2 1\n3 4\n10 20\n12 20\n10 22\n12 22\n": "3 points around [2 2]\n4 points around [11 21]\n",
		"1\n3\n": "1 points around [1]\n1 points around [3]\n", // one rank has none
	} {
		t.Run(fmt.Sprint(strings.Count(text, "\n"), " points"), func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "vectors.txt")
			expect.OK(t, os.WriteFile(file, []byte(text), 0o600))
			out, err := testenv.MPIExec(t, testenv.MPICH, 3, program, "-device", "host", "-k", "2", "-steps", "3", "-float64", file).CombinedOutput()
			if err != nil || strings.Count(string(out), want) != 1 {
				t.Errorf("got %v\n%swant\n%s", err, out, want)
			}
		})
	}
}
