package devimage_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

const (
	ptxHeading  = ".version 8.0\n.target sm_75\n"
	maxDeclared = 1 << 20
)

// spirvOf returns a module of the instructions, each an operation and its operands.
func spirvOf(instructions ...[]uint32) []byte {
	words := []uint32{0x07230203, 0x10000, 0, 9, 0}
	for _, in := range instructions {
		words = append(append(words, uint32(len(in))<<16|in[0]), in[1:]...)
	}
	data, _ := binary.Append(nil, binary.LittleEndian, words)
	return data
}

// cubinOf returns a cubin of n kernels, which all point at one name.
func cubinOf(n int, name string) []byte {
	le := binary.LittleEndian
	symbols := bytes.Repeat(append([]byte{1, 0, 0, 0, 2, 0x10, 1, 0}, make([]byte, 16)...), n)
	names := []byte("\x00" + name + "\x00")
	section := func(kind, link uint32, at, size int) []byte {
		entry := make([]byte, 64)
		le.PutUint32(entry[4:], kind)
		le.PutUint64(entry[24:], uint64(at))
		le.PutUint64(entry[32:], uint64(size))
		le.PutUint32(entry[40:], link)
		return entry
	}
	header := append([]byte("\x7fELF\x02\x01"), make([]byte, 58)...)
	header[18], header[40], header[58], header[60], header[62] = 190, 64, 64, 3, 1
	return slices.Concat(header, section(0, 0, 0, 0), section(3, 0, 256, len(names)), section(2, 1, 256+len(names), len(symbols)), names, symbols)
}

// fatbinOf returns a fatbin whose LZ4 member is PTX with n kernels.
func fatbinOf(n int) []byte {
	const kernel = ".entry k(){}\n"
	le := binary.LittleEndian
	length := func(n int) []byte { return append(bytes.Repeat([]byte{255}, n/255), byte(n%255)) }
	repeated := (n - 1) * len(kernel)
	packed := slices.Concat([]byte{0xff}, length(len(ptxHeading+kernel)-15), []byte(ptxHeading+kernel), []byte{byte(len(kernel)), 0}, length(repeated-19), []byte{0})
	member := make([]byte, 64)
	member[0], member[4], member[28], member[41] = 1, 64, 75, 0x20
	le.PutUint64(member[8:], uint64(len(packed)))
	le.PutUint32(member[16:], uint32(len(packed)))
	le.PutUint64(member[56:], uint64(len(ptxHeading+kernel)+repeated))
	return slices.Concat(le.AppendUint64([]byte("\x50\xed\x55\xba\x01\x00\x10\x00"), uint64(64+len(packed))), member, packed)
}

func TestWhatIsShortToDeclareIsBounded(t *testing.T) {
	testenv.OnlyInFull(t, "it makes millions of declarations")
	const tooMany, opEntryPoint, opTypeInt, opFunction, opParameter, opEnd = "more than 1048576 kernels", 15, 21, 54, 55, 56
	many := func(n int, in ...uint32) [][]uint32 { return slices.Repeat([][]uint32{in}, n) }
	long := strings.Repeat("n", 1<<20)
	for name, c := range map[string]struct {
		data func() []byte
		want string
	}{
		"PTX parameters": {func() []byte {
			return []byte(ptxHeading + ".entry k(" + strings.Repeat(".u8 a,", maxDeclared) + ".u8 a){}")
		}, tooMany},
		"cubin kernels":     {func() []byte { return cubinOf(maxDeclared+1, "k") }, tooMany},
		"cubin names":       {func() []byte { return append(cubinOf(65, long), make([]byte, 4<<20)...) }, "more than 64 MiB"},
		"SPIR-V types":      {func() []byte { return spirvOf(many(maxDeclared+1, opTypeInt)...) }, tooMany},
		"SPIR-V parameters": {func() []byte { return spirvOf(many(maxDeclared+1, opParameter)...) }, tooMany},
		"SPIR-V kernels that share their parameters": {func() []byte {
			return spirvOf(slices.Concat(many(1100, opEntryPoint, 6, 1, 'k'), many(1, opFunction, 0, 1), many(1000, opParameter), many(1, opEnd))...)
		}, tooMany},
		"entries that would each copy the same PTX": {func() []byte { return []byte(bundleOf(3, ptxHeading+"\r\n//"+long)) }, "overlap"},
		"an architecture's name": {func() []byte {
			return []byte("# __CLANG_OFFLOAD_BUNDLE____START__ a-gfx" + long + "\n?\n# __CLANG_OFFLOAD_BUNDLE____END__ a\n")
		}, "more than 256 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := devimage.Parse(c.data())
			expect.Names(t, err, c.want)
		})
	}
}

func TestAFatbinOfTooManyKernelsLoadsWithoutTheirList(t *testing.T) {
	testenv.OnlyInFull(t, "it makes millions of declarations")
	parse := func(n int) (img devimage.Image, used uint64) {
		data := fatbinOf(n)
		used = allocated(func() { img = expect.Value(devimage.Parse(data))(t)[0] })
		return img, used
	}
	if img, _ := parse(1000); len(img.Members[0].Kernels) != 1000 {
		t.Errorf("got %d kernels of 1000", len(img.Members[0].Kernels))
	}
	// Describing them all would take four times as much.
	if img, used := parse(4 * maxDeclared); img.Kernels != nil || used > 1<<30 {
		t.Errorf("got %d kernels, with %d bytes allocated", len(img.Kernels), used)
	}
}
