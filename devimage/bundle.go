package devimage

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/gantry-go/gantry/internal/decompress"
	"github.com/gantry-go/gantry/internal/errs"
)

const (
	bundleMagic           = "__CLANG_OFFLOAD_BUNDLE__"
	compressedBundleMagic = "CCOB"
	bundleStart           = " " + bundleMagic + "__START__ "
	bundleEnd             = " " + bundleMagic + "__END__ "
)

// parseBundle reads the binary form of a clang offload bundle.
func (p *parser) parseBundle(data []byte) (length uint64, err error) {
	const entrySize = 24
	r := reader{data: data}
	next := uint64(len(bundleMagic) + 8)
	header := r.slice("the header", 0, next)
	if r.err != nil {
		return 0, r.err
	}
	count := u64(header, len(bundleMagic))
	r.table("the entry table", next, count, entrySize)
	for range count {
		entry := r.slice("an entry", next, entrySize)
		if r.err != nil {
			break
		}
		id := r.slice("an entry's name", next+entrySize, u64(entry, 16))
		code := r.slice("an image", u64(entry, 0), u64(entry, 8))
		if err := p.parseBundled(string(id), code); err != nil {
			return 0, err
		}
		next += entrySize + uint64(len(id))
		length = max(length, u64(entry, 0)+u64(entry, 8))
	}
	return max(length, next), r.err
}

// parseBundled adds an entry whose ID is like "hip-amdgcn-amd-amdhsa--gfx90a".
func (p *parser) parseBundled(id string, code []byte) error {
	if strings.HasPrefix(id, "host-") {
		return nil
	}
	var arch string
	if i := max(strings.Index(id, "-sm_"), strings.Index(id, "-gfx")); i >= 0 {
		arch = id[i+1:]
	}
	return in(fmt.Sprintf("entry %.80q", id), p.parseEntry(code, arch))
}

func (p *parser) parseCompressedBundle(data []byte) (length uint64, err error) {
	const methodZstd = 1
	r := reader{data: data}
	header := r.slice("the header", 0, 24) // the shortest header, and what follows it
	if r.err != nil {
		return 0, r.err
	}
	var start, size uint64
	switch version := u16(header, 4); version {
	case 1:
		start, length, size = 20, uint64(len(data)), u32(header, 8)
	case 2:
		start, length, size = 24, u32(header, 8), u32(header, 12)
	case 3:
		start, length, size = 32, u64(header, 8), u64(header, 16)
	default:
		return 0, errs.Errorf("version %d is not 1, 2 or 3", version)
	}
	r.data = r.slice("the bundle", 0, length)
	switch r.slice("the header", 0, start); {
	case r.err != nil:
		return 0, r.err
	case u16(header, 6) != methodZstd:
		return 0, errors.New("only zstd can be read, not zlib or another method; bundle it without -compress")
	case !p.mayUnpack(size):
		return 0, errs.Errorf("it claims to unpack to %d bytes, and the limit is %d in all; bundle it without -compress", size, maxUnpacked)
	}
	bundle, err := p.unpack(decompress.Zstd, r.data[start:], size)
	if err != nil {
		return 0, err
	}
	return length, p.parseEntry(bundle, "")
}

// isTextBundle recognises the form that assembly takes, with entries between
// comment lines.
func isTextBundle(data []byte) bool {
	return hasMagic(bytes.TrimLeft(data, "\r\n#;/"), bundleStart)
}

func (p *parser) parseTextBundle(data []byte) error {
	for {
		_, entry, found := bytes.Cut(data, []byte(bundleStart))
		if !found {
			return nil
		}
		if entry, data, found = bytes.Cut(entry, []byte(bundleEnd)); !found {
			return errors.New("cut short: an entry has no end")
		}
		id, code, _ := bytes.Cut(bytes.TrimRight(entry, "#;/"), []byte("\n"))
		if err := p.parseBundled(string(bytes.TrimSpace(id)), bytes.TrimSuffix(code, []byte("\n"))); err != nil {
			return err
		}
	}
}
