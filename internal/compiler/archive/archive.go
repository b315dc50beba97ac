// Package archive is the frame of generated format 3: lines of text, which
// survive git and editors, and any of which can be read without decoding them all.
//
//	gantry-gen 3
//	KIND "NAME" BASE64     a record, as often as needed
//	KIND "NAME" N:BASE64   a record, as its differences from the Nth before it
//	end CHECKSUM
//
// The checksum is the CRC-32 of the records' lines, without the space around
// them. Package stored says what the records hold.
package archive

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"unsafe"
)

// Version is the number of the format.
const Version = 3

// Magic starts every file that gantry gen writes beside its Go.
const Magic = "gantry-gen "

// ErrDamaged says that a file is not as gantry gen wrote it.
var ErrDamaged = errors.New("the data file is damaged; run go generate")

// A Record is one line.
type Record struct {
	Kind, Name string
	text       string
	base       *Record // if the text has only the differences from that
	chain      int     // how many bases it takes to read it
}

// Kernel is the Kind of a kernel's record.
const Kernel = "kernel"

// NewRecord returns a record of some bytes.
func NewRecord(kind, name string, data []byte) Record {
	return Record{Kind: kind, Name: name, text: base64.RawStdEncoding.EncodeToString(data)}
}

// Data returns the record's bytes.
func (r Record) Data() ([]byte, error) {
	data, err := base64.RawStdEncoding.DecodeString(r.text)
	if err != nil || r.base == nil {
		return data, err
	}
	base, err := r.base.Data()
	if err != nil {
		return nil, err
	}
	return patch(base, data)
}

// Write returns the file that holds the records. A large file, or a tight
// one, stores records as their differences from earlier ones.
func Write(records []Record, tight bool) []byte {
	file, sum := fmt.Appendln(nil, Magic+strconv.Itoa(Version)), uint32(0)
	for i, text := range texts(records, tight) {
		line := bytes.TrimSpace(fmt.Appendf(nil, "%s %+q %s", records[i].Kind, records[i].Name, text))
		file, sum = append(append(file, line...), '\n'), crc32.Update(sum, crc32.IEEETable, line)
	}
	return fmt.Appendf(file, "end %08x\n", sum)
}

// VersionOf returns the format of a generated file, or 0 if it is none.
func VersionOf(file string) int {
	first, _, _ := strings.Cut(strings.TrimPrefix(file, "\ufeff"), "\n")
	number, ok := strings.CutPrefix(strings.TrimSpace(first), Magic)
	if version, err := strconv.Atoi(number); ok && err == nil {
		return version
	}
	return 0
}

// Read returns the records of a file, and decodes none of them.
func Read(file string) ([]Record, error) {
	if VersionOf(file) != Version {
		return nil, ErrDamaged
	}
	_, file, _ = strings.Cut(file, "\n")
	records, sum := make([]Record, 0, strings.Count(file, "\n")), uint32(0)
	for line := range strings.Lines(file) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		kind, rest, _ := strings.Cut(line, " ")
		if kind == "end" && rest == fmt.Sprintf("%08x", sum) {
			return records, nil
		}
		quoted, err := strconv.QuotedPrefix(rest)
		if err != nil {
			break
		}
		name, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		r := Record{Kind: kind, Name: name, text: strings.TrimSpace(rest[len(quoted):])}
		if number, text, ok := strings.Cut(r.text, ":"); ok {
			back, _ := strconv.Atoi(number)
			if back < 1 || back > len(records) || records[len(records)-back].chain == maxChain {
				break
			}
			r.text, r.base = text, &records[len(records)-back]
			r.chain = r.base.chain + 1
		}
		records = append(records, r)
		sum = crc32.Update(sum, crc32.IEEETable, unsafe.Slice(unsafe.StringData(line), len(line)))
	}
	return nil, ErrDamaged
}
