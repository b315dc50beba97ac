// Package cache keeps compiled code on disk between runs.
//
// An entry is one file, which appears by a rename and carries a checksum, so
// processes share a folder without locks and a damaged entry is only a miss. It also holds
// its whole key. So the hash in its name need not be one of crypto's, which would enlarge every program.
package cache

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"time"

	"github.com/gantry-go/gantry/internal/errs"
)

const (
	entrySuffix = ".gantry"
	tempSuffix  = ".gantry-tmp"

	// blockSize is what the smallest file is taken to occupy, which also bounds
	// the number of files.
	blockSize = 4096

	// abandonedAfter is the age at which a temporary file's writer has died.
	abandonedAfter = time.Hour
)

// A Cache is a folder of entries. It holds nothing open, and is safe from any
// goroutine. The nil Cache is one that is turned off.
type Cache struct {
	dir   string
	limit int64

	variables []string // the vendors', when it was opened
}

// A Key is all that an entry depends on.
type Key string

// NewKey makes a key from everything that the entry depends on. The boundaries
// between the parts count.
//
//go:noinline
func NewKey(parts ...string) Key {
	var all []byte
	for _, part := range parts {
		all = append(binary.LittleEndian.AppendUint64(all, uint64(len(part))), part...)
	}
	return Key(all)
}

// path has as many digits as in the first release, so that trim counts its entries too.
func (c *Cache) path(key Key) string {
	h := fnv.New128a()
	h.Write([]byte(key))
	return filepath.Join(c.dir, fmt.Sprintf("%064x", h.Sum(nil))+entrySuffix)
}

// A file is a header of this size, the key and the data.
const headerSize = len("2 ") + 16 + 1 + 8 + 1 + 16 + 1

func header(key Key, data []byte) []byte {
	return fmt.Appendf(nil, "2 %016x %08x %016x ", len(data), crc32.ChecksumIEEE(data), len(key))
}

// Get returns what Put stored under key, if it is still there and intact.
func (c *Cache) Get(key Key) (data []byte, ok bool) {
	if c == nil {
		return nil, false
	}
	path := c.path(key)
	// Opening a pipe would block, and nothing over the limit is an entry.
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > c.limit {
		return nil, false
	}
	file, err := os.ReadFile(path)
	start := headerSize + len(key)
	if err != nil || len(file) < start || Key(file[headerSize:start]) != key {
		return nil, false
	}
	if data = file[start:]; !bytes.Equal(file[:headerSize], header(key, data)) {
		return nil, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // a read-only cache still serves
	return data, true
}

// Put stores data under key, in place of what was there, and drops the entries
// used longest ago to keep within the limit. Its error is only worth a log line.
func (c *Cache) Put(key Key, data []byte) error {
	if c == nil {
		return nil
	}
	file := append(append(header(key, data), key...), data...)
	if size := occupied(int64(len(file))); size > c.limit {
		return errs.Errorf("cache: an entry of %d bytes is over the limit of %d; raise %s", size, c.limit, sizeSetting)
	}
	path := c.path(key)
	if err := c.write(path, file); err != nil {
		return errs.Errorf("cache: %w", err)
	}
	c.trim(filepath.Base(path))
	return nil
}

// write does not sync: the checksum catches what a power cut leaves.
func (c *Cache) write(path string, file []byte) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(c.dir, "*"+tempSuffix)
	if err != nil {
		return err
	}
	_, err = f.Write(file)
	if err = errs.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		os.Remove(f.Name())
	}
	return err
}

func occupied(size int64) int64 { return max(1, (size+blockSize-1)/blockSize) * blockSize }

// trim spares the named entry, and every file that the cache did not make.
// Other processes may be trimming too, so a file that has gone is no error.
func (c *Cache) trim(spare string) {
	files, _ := os.ReadDir(c.dir)
	var entries []os.FileInfo
	var total int64
	for _, file := range files {
		info, err := file.Info()
		switch name := file.Name(); {
		case err != nil || !info.Mode().IsRegular():
		case strings.HasSuffix(name, tempSuffix) && time.Since(info.ModTime()) > abandonedAfter:
			os.Remove(filepath.Join(c.dir, name))
		case strings.HasSuffix(name, entrySuffix) && len(name) == len(spare):
			entries = append(entries, info)
			total += occupied(info.Size())
		}
	}
	sort.SliceStable(entries, func(i, j int) bool { return entries[i].ModTime().Before(entries[j].ModTime()) })
	for _, entry := range entries {
		if total <= c.limit {
			return
		}
		if entry.Name() != spare {
			os.Remove(filepath.Join(c.dir, entry.Name()))
			total -= occupied(entry.Size())
		}
	}
}
