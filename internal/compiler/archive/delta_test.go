package archive

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestInstancesInALargeFileCostTheirDifferences(t *testing.T) {
	size, tight := 4000, testenv.Sampled() // a tight file of any size is written as a large one is
	if tight {
		size = 400
	}
	random, data := rand.New(rand.NewPCG(1, 2)), make([]byte, size)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	var records []Record
	for i := range maxChain + 20 {
		at := random.IntN(len(data))
		data = slices.Insert(slices.Delete(data, at, min(at+i%5, len(data))), at/2, byte(i), 7)
		records = append(records, NewRecord(Kernel, fmt.Sprintf("k[%d]", i), data), NewRecord("file", "f.go", nil))
	}
	file := Write(records, tight)
	read, err := Read(string(file))
	if err != nil || len(read) != len(records) || len(file) > 20_000 {
		t.Fatalf("got %d records and %v from %d bytes", len(read), err, len(file))
	}
	for i, r := range read {
		want, _ := records[i].Data()
		if got, err := r.Data(); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s has changed: %v", r.Name, err)
		}
	}
	if !bytes.Equal(Write(read, tight), file) {
		t.Error("what was read is written differently")
	}
}

func TestDamagedDifferencesAreAnError(t *testing.T) {
	base := make([]byte, 100)
	for _, steps := range [][]byte{{1}, {2, 0}, {0}, {0, 5}, {0, 101, 0}, {0, 100, 1}, {0x80}, bytes.Repeat([]byte{0, 100, 0}, 11_000)} {
		if _, err := patch(base, steps); !errors.Is(err, ErrDamaged) {
			t.Errorf("the steps %.10v gave %v", steps, err)
		}
	}
}

func TestAChainOfDifferencesHasALimit(t *testing.T) {
	for length, want := range map[int]error{maxChain: nil, maxChain + 1: ErrDamaged} {
		lines := append([]string{`func "f" AAAA`}, slices.Repeat([]string{`func "f" 1:AAMA`}, length)...)
		sum := crc32.ChecksumIEEE([]byte(strings.Join(lines, "")))
		if _, err := Read(fmt.Sprintf("gantry-gen 3\n%s\nend %08x\n", strings.Join(lines, "\n"), sum)); !errors.Is(err, want) {
			t.Errorf("a chain of %d gave %v", length, err)
		}
	}
}
