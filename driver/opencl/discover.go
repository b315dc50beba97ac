package opencl

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/gantry-go/gantry/internal/errs"
)

const (
	vendorSuffix  = ".icd"
	maxVendorFile = 64 << 10
)

// discover lists the vendor libraries to try, in a stable order. It loads none.
// An entry that leads to no library has its Err set.
func discover(set *settings) []*library {
	var libs []*library
	for _, name := range set.list("OCL_ICD_FILENAMES") {
		libs = append(libs, named(name, "OCL_ICD_FILENAMES", nil))
	}

	folders, variable := set.list("OPENCL_VENDOR_PATH"), "OPENCL_VENDOR_PATH"
	if len(folders) == 0 {
		folders, variable = set.folders, ""
	}
	if entries := set.list("OCL_ICD_VENDORS"); len(entries) > 0 {
		for _, entry := range entries {
			libs = append(libs, vendorEntry(entry, folders)...)
		}
		return libs
	}
	for _, folder := range folders {
		libs = append(libs, vendorFolder(folder, variable)...)
	}
	if variable == "" {
		for _, name := range set.unlisted {
			libs = append(libs, named(name, "", nil))
		}
	}
	return libs
}

// vendorEntry resolves an entry of OCL_ICD_VENDORS: a folder, a vendor file or
// a library. The bare name of a vendor file is looked for in the usual folders.
func vendorEntry(entry string, folders []string) []*library {
	const variable = "OCL_ICD_VENDORS"
	if info, err := os.Stat(entry); err == nil && info.IsDir() {
		return vendorFolder(entry, variable)
	}
	if !strings.HasSuffix(entry, vendorSuffix) {
		return []*library{named(entry, variable, nil)}
	}
	if filepath.IsAbs(entry) {
		return []*library{vendorFile(entry)}
	}
	if filepath.Base(entry) != entry {
		return []*library{named(entry, variable, errRelative)}
	}
	for _, folder := range folders {
		path := filepath.Join(folder, entry)
		if _, err := os.Lstat(path); err == nil && filepath.IsAbs(path) {
			return []*library{vendorFile(path)}
		}
	}
	return []*library{named(entry, variable, errs.Errorf("no such vendor file in %s", strings.Join(folders, ", ")))}
}

var errRelative = errors.New("the path is relative, and nothing is loaded from the working directory; give an absolute path")

// vendorFolder reads a folder's vendor files by name. Only a folder that a
// variable names has to exist and to hold any.
func vendorFolder(folder, variable string) []*library {
	if !filepath.IsAbs(folder) {
		return []*library{named(folder, variable, errRelative)}
	}
	entries, err := os.ReadDir(folder)
	var libs []*library
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), vendorSuffix) {
			libs = append(libs, vendorFile(filepath.Join(folder, entry.Name())))
		}
	}
	switch {
	case variable == "" && (err == nil || errors.Is(err, fs.ErrNotExist)):
	case err != nil:
		libs = append(libs, named(folder, variable, errs.Errorf("cannot read the vendor folder: %w", err)))
	case len(libs) == 0:
		libs = append(libs, named(folder, variable, errors.New("the folder has no vendor file (*.icd)")))
	}
	return libs
}

func vendorFile(path string) *library {
	name, err := readVendorFile(path)
	if err != nil {
		name = path
	}
	return named(name, path, err)
}

// readVendorFile returns the first line that is neither blank nor a comment.
func readVendorFile(path string) (string, error) {
	info, err := os.Stat(path)
	if target, linkErr := os.Readlink(path); errors.Is(err, fs.ErrNotExist) && linkErr == nil {
		return "", errs.Errorf("the vendor file is a dangling link to %s; reinstall its driver, or remove it", target)
	}
	var data []byte
	switch {
	case err != nil:
	case !info.Mode().IsRegular(): // reading a pipe would block
		return "", errors.New("the vendor file is not a regular file")
	case info.Size() > maxVendorFile:
		return "", errs.Errorf("the vendor file has %d bytes; it should hold only a library's name", info.Size())
	default:
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return "", errs.Errorf("cannot read the vendor file: %w", err)
	}

	for line := range strings.FieldsFuncSeq(decodeText(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == 0 })
		switch {
		case line == "" || line[0] == '#':
		case strings.ContainsFunc(line, unicode.IsControl):
			return "", errors.New("the vendor file is not text; it should hold only a library's name")
		default:
			return line, nil
		}
	}
	return "", errors.New("the vendor file is empty; it should hold a library's name")
}

// decodeText follows a byte order mark, and drops it.
func decodeText(data []byte) string {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && order.Uint16(data) == 0xFEFF {
			units := make([]uint16, len(data)/2-1)
			for i := range units {
				units[i] = order.Uint16(data[2+2*i:])
			}
			return string(utf16.Decode(units))
		}
	}
	return string(bytes.TrimPrefix(data, []byte("\uFEFF")))
}
