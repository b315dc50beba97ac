package gokernel

import (
	"encoding/binary"
	"slices"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/internal/goabi"
	"github.com/gantry-go/gantry/internal/slim"
)

// rounded returns img with the request, or nil if it has no use for it.
func rounded(img *devimage.Image) *devimage.Image {
	r := *img
	r.Options = append(slices.Clip(img.Options), goabi.RoundedOption)
	switch img.Format {
	case devimage.FormatOpenCLC:
		r.Options = append(r.Options, "-D"+goabi.RoundedMacro)
		return &r
	case devimage.FormatSPIRV:
		const headerSize, opConstantTrue, opConstantFalse = 20, 41, 42
		le := binary.LittleEndian
		for at := headerSize; at+12 <= len(img.Data); at += 4 * max(1, int(le.Uint16(img.Data[at+2:]))) {
			if le.Uint16(img.Data[at:]) == opConstantFalse && le.Uint32(img.Data[at+8:]) == goabi.RoundedID {
				r.Data = slim.Clone(img.Data)
				le.PutUint16(r.Data[at:], opConstantTrue)
				return &r
			}
		}
	}
	return nil
}
