package devimage

import (
	"errors"

	"github.com/gantry-go/gantry/internal/errs"
)

// The limits of Parse.
const (
	maxInput     = 2<<30 - 1
	maxUnpacked  = 256 << 20 // bytes decompressed in all
	maxImages    = 1 << 16   // a fatbin's members count too
	maxDepth     = 4         // containers around an image
	maxDeclared  = 1 << 20   // kernels and parameters; in SPIR-V, functions and types too
	maxNameBytes = 64 << 20  // of those kernels and parameters
	maxArchBytes = 256       // of a container's word on an architecture

	// maxPasses bounds the bytes that are read, as a multiple of those that
	// there are. Only tables whose entries point at the same bytes get near it.
	maxPasses = 16
)

// A budget counts what one file has used of the limits. A few bytes can declare
// what takes a hundred to describe, so the limits on bytes alone bound too little.
type budget struct {
	count     int   // images and fatbin members
	declared  int   // see maxDeclared
	nameBytes int   // see maxNameBytes
	unpacked  int64 // bytes decompressed
	credit    int64 // bytes that may still be read
}

// spend counts n bytes as read.
func (b *budget) spend(n int) error {
	if b.credit -= int64(n); b.credit < 0 {
		return errors.New("its entries overlap")
	}
	return nil
}

// spendCopy counts a copy of n bytes that an image keeps. It costs so much that
// entries which point at the same bytes cannot each have one.
func (b *budget) spendCopy(n int) error { return b.spend(n * maxPasses / 2) }

func (b *budget) countImage() error {
	if b.count++; b.count > maxImages {
		return errs.Errorf("there are more than %d images", maxImages)
	}
	return nil
}

// declare counts a declaration, and returns its name unless that is over a limit.
func (b *budget) declare(name []byte) string {
	b.declared++
	if b.nameBytes += len(name); b.full() {
		return ""
	}
	return string(name)
}

func (b *budget) full() bool { return b.declared > maxDeclared || b.nameBytes > maxNameBytes }

// excess says which limit on declarations has been passed, if any.
func (b *budget) excess() error {
	switch {
	case b.declared > maxDeclared:
		return errs.Errorf("the file declares more than %d kernels, parameters and types; split it", maxDeclared)
	case b.nameBytes > maxNameBytes:
		return errs.Errorf("the names of the file's kernels and parameters take more than %d MiB; split it", maxNameBytes>>20)
	}
	return nil
}

// mayUnpack reports whether size more bytes may be decompressed.
func (b *budget) mayUnpack(size uint64) bool { return size <= uint64(maxUnpacked-b.unpacked) }

func (b *budget) unpack(method func([]byte, int) ([]byte, error), data []byte, size uint64) ([]byte, error) {
	data, err := method(data, int(size))
	b.unpacked += int64(len(data))
	b.credit += maxPasses * int64(len(data))
	return data, err
}
