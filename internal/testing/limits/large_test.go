package limits

import (
	"errors"
	"os"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/testdev"
)

// Drivers have counted both the sizes and the offsets of these calls in 32 bits.
func TestFillsAndCopiesReachBeyond32Bits(t *testing.T) {
	testdev.EachReal(t, func(t *testing.T, dev *gantry.Device) {
		size, info := int64(1<<32+1<<20), dev.Info()
		if info.Kind == gantry.CPU && os.Getenv("GANTRY_TEST_LONG") == "" || info.MaxAlloc < size || info.Memory < 4*size || int64(int(size)) != size {
			t.Skip("needs 16 GiB, and a GPU or GANTRY_TEST_LONG")
		}
		must := func(errs ...error) {
			t.Helper()
			if err := errors.Join(errs...); err != nil {
				t.Fatal(err)
			}
		}
		s, err := dev.NewStream()
		must(err)
		defer s.Close()
		n := int(size)
		x, err := gantry.Alloc[byte](s, n, gantry.Uninitialized())
		must(err)
		defer x.Close()
		y, err := gantry.Alloc[byte](s, n, gantry.Uninitialized())
		must(err)
		defer y.Close()

		// Each place is the first of 64 bytes, which lie on both sides of a multiple of 1 GiB.
		places := []int{0, n - 64}
		for at := 1 << 30; at < n; at += 1 << 30 {
			places = append(places, at-32)
		}
		holds := func(what string, b *gantry.Buffer[byte], want func(i int) byte) {
			t.Helper()
			for _, at := range places {
				got := make([]byte, 64)
				must(b.Slice(at, at+64).Read(t.Context(), s, got))
				for i, v := range got {
					if v != want(at+i) {
						t.Fatalf("after %s, byte %#x is %d, want %d", what, at+i, v, want(at+i))
					}
				}
			}
		}

		marks := func(i int) byte { return byte(i % 251) }
		for _, at := range places {
			v := make([]byte, 64)
			for i := range v {
				v[i] = marks(at + i)
			}
			must(x.Slice(at, at+64).Write(t.Context(), s, v))
		}
		holds("writes", x, marks)
		must(gantry.Copy(s, y, x))
		holds("a copy", y, marks)
		must(y.Fill(s, 0))
		holds("a fill", y, func(int) byte { return 0 })
		for _, at := range places {
			must(gantry.Copy(s, y.Slice(at+1, at+64), x.Slice(at+1, at+64)), y.Slice(at, at+1).Fill(s, marks(at)))
		}
		holds("short copies and fills", y, marks)

		words, err := gantry.ViewAs[uint32](y.Slice(4, n-4))
		must(err)
		must(words.Fill(s, 0x03020100))
		wide, err := gantry.ViewAs[[16]byte](x.Slice(16, n-16))
		must(err)
		must(wide.Fill(s, [16]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}))
		for period, b := range map[int]*gantry.Buffer[byte]{4: y, 16: x} {
			holds("a fill of a view", b, func(i int) byte {
				if i < period || i >= n-period {
					return marks(i)
				}
				return byte(i % period)
			})
		}
	})
}
