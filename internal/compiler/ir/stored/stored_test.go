package stored_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/compiler"
	"github.com/gantry-go/gantry/internal/compiler/archive"
	"github.com/gantry-go/gantry/internal/compiler/ir"
	"github.com/gantry-go/gantry/internal/compiler/ir/stored"
	"github.com/gantry-go/gantry/internal/compiler/ir/text"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

// sample returns a generated file of the module, and its records.
func sample(t testing.TB, name string) (string, []archive.Record) {
	data, err := os.ReadFile("../../../../" + name)
	expect.OK(t, err)
	records, err := archive.Read(string(data))
	expect.OK(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n"), records
}

const (
	wholeLanguage = "internal/testing/language/gantry_gen_test.txt"
	smallKernels  = "bench/internal/kernels/gantry_gen.txt"
)

func kernelsOf(t testing.TB, data string, records []archive.Record) (all []stored.Kernel) {
	file, err := stored.Open(data)
	expect.OK(t, err)
	for _, r := range records {
		if r.Kind == archive.Kernel {
			k, _, err := file.Kernel(r.Name)
			expect.OK(t, err)
			all = append(all, k)
		}
	}
	return all
}

func TestWhatIsReadIsWrittenTheSame(t *testing.T) {
	data, records := sample(t, wholeLanguage)
	kernels := kernelsOf(t, data, records)
	if len(kernels) == 0 || string(stored.Write(kernels)) != data {
		t.Errorf("%d kernels give another file", len(kernels))
	}
	for _, k := range kernels {
		parsed, err := text.Parse(k.Text())
		if err != nil || parsed.Text() != k.Text() {
			t.Errorf("the text of %s reads as another kernel: %v", k.Name, err)
		}
	}
}

func TestAFileAsPeopleSaveItReadsTheSame(t *testing.T) {
	data, records := sample(t, smallKernels)
	for how, saved := range map[string]string{
		"CRLF": strings.ReplaceAll(data, "\n", "\r\n"), "a byte order mark": "\ufeff" + data, "no last newline": strings.TrimSpace(data),
		"trailing spaces": strings.ReplaceAll(data, "\n", " \n"), "blank lines": strings.ReplaceAll(data, "\n", "\n\n"),
	} {
		if got, err := archive.Read(saved); err != nil || !slices.Equal(got, records) {
			t.Errorf("with %s: %v", how, err)
		}
	}
}

func TestADamagedFileIsRefused(t *testing.T) {
	data, _ := sample(t, smallKernels)
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		at := r.IntN(len(data) - 1)
		for _, damaged := range []string{data[:at], data[:at] + "?" + data[at+1:]} {
			if _, err := stored.Open(damaged); !errors.Is(err, archive.ErrDamaged) {
				t.Fatalf("damage at %d gave %v", at, err)
			}
		}
	}
}

// survive gives one record other bytes under a right checksum. Whatever the reader
// then accepts must lower with no panic. It returns whether that record was read.
func survive(records []archive.Record, index int, data []byte) (accepted bool) {
	records = slices.Clone(records)
	records[index] = archive.NewRecord(records[index].Kind, records[index].Name, data)
	file, _ := stored.Open(string(archive.Write(records, false)))
	user := records[index+slices.IndexFunc(records[index:], func(r archive.Record) bool { return r.Kind == archive.Kernel })]
	k, _, err := file.Kernel(user.Name)
	if err != nil {
		return false
	}
	for _, format := range []devimage.Format{devimage.FormatPTX, devimage.FormatOpenCLC, devimage.FormatSPIRV} {
		t := compiler.TargetFor(format, devimage.Target{})
		if lowered, err := compiler.Lower(k.Kernel, t, nil); err == nil {
			t.Emit([]*ir.Kernel{lowered})
		}
	}
	return true
}

func TestNoRecordPanicsTheCompiler(t *testing.T) {
	_, records := sample(t, smallKernels)
	r, accepted, rounds := rand.New(rand.NewPCG(3, 4)), 0, 600
	if os.Getenv("GANTRY_TEST_LONG") != "" {
		rounds *= 100
	} else if testenv.Sampled() {
		rounds /= 10
	}
	for range rounds {
		index := r.IntN(len(records))
		data, _ := records[index].Data()
		if len(data) == 0 {
			continue
		}
		at := r.IntN(len(data))
		data[at] = []byte{data[at] + 1, data[at] - 1, data[at] + 2, byte(r.Uint32())}[r.IntN(4)]
		if survive(records, index, data) {
			accepted++
		}
	}
	if accepted < rounds/20 || accepted > rounds*2/3 {
		t.Errorf("the reader accepted %d of %d changed records", accepted, rounds)
	}
}

func FuzzRecord(f *testing.F) {
	_, records := sample(f, smallKernels)
	for i, r := range records {
		data, _ := r.Data()
		f.Add(uint(i), data)
	}
	f.Fuzz(func(_ *testing.T, index uint, data []byte) { survive(records, int(index%uint(len(records))), data) })
}
