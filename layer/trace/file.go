package trace

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

const (
	maxBuffer = 64 << 10
	maxDelay  = 50 * time.Millisecond
	trailer   = "\n]\n"
)

// An event is an entry of Chrome's Trace Event Format. Times are microseconds.
type event struct {
	Phase    string  `json:"ph"`
	Name     string  `json:"name"`
	Category string  `json:"cat,omitempty"`
	Process  int     `json:"pid"`
	Thread   int64   `json:"tid"`
	Time     micros  `json:"ts"`
	Duration *micros `json:"dur,omitempty"`
	ID       uint64  `json:"id,omitempty"`
	Binding  string  `json:"bp,omitempty"`
	Args     details `json:"args,omitzero"`
}

type details struct {
	Name   string `json:"name,omitempty"`
	Device string `json:"device,omitempty"`
	Stream int64  `json:"stream,omitempty"`
	Bytes  int    `json:"bytes,omitempty"`
	Size   [3]int `json:"size,omitzero"`
	Group  [3]int `json:"group,omitzero"`
	Polls  int    `json:"polls,omitempty"`
	Error  string `json:"error,omitempty"`
}

type micros float64

func toMicros(d time.Duration) micros { return micros(d) / 1000 }

// A file holds a JSON array that is whole after every write: each one replaces
// the closing bracket and ends with a new one. A pipe gets its bracket only at
// the end, which the format allows.
type file struct {
	mu       sync.Mutex // guards all fields
	f        *os.File   // nil once closed
	seekable bool
	size     int64 // without the trailer
	buffer   []byte
	started  bool
	timer    *time.Timer
	err      error // the first failure; later events are dropped
}

func create(path string) (*file, error) {
	f, err := open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	out := &file{f: f, seekable: err == nil && info.Mode().IsRegular(), buffer: []byte("[")}
	if err := out.flush(); err != nil {
		return nil, errs.Join(err, f.Close())
	}
	return out, nil
}

func open(path string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE
	if !strings.Contains(path, "%d") {
		// A new file, so that a runtime still writing the old one cannot garble it.
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			// Truncating will do if this fails, but Windows refuses because the file is open.
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) && runtime.GOOS == "windows" {
				return nil, errs.Errorf("%w; put %%d in the path, to give each runtime a file of its own", err)
			}
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return os.OpenFile(path, os.O_WRONLY, 0) // a pipe or a device cannot be truncated
		}
		return os.OpenFile(path, flags|os.O_TRUNC, 0o666)
	}
	for n := 1; ; n++ {
		f, err := os.OpenFile(strings.ReplaceAll(path, "%d", strconv.Itoa(n)), flags|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return f, err
		}
	}
}

func (f *file) add(events ...event) {
	text := make([]byte, 0, 256*len(events))
	for _, e := range events {
		line, _ := json.Marshal(&e) // strings and finite numbers cannot fail
		text = append(append(text, ",\n"...), line...)
	}

	defer slim.Hold(&f.mu)()
	if f.f == nil || f.err != nil {
		return
	}
	if !f.started {
		f.started, text = true, text[1:]
	}
	f.buffer = append(f.buffer, text...)
	switch {
	case len(f.buffer) >= maxBuffer:
		f.write()
	case f.timer == nil:
		f.timer = time.AfterFunc(maxDelay, f.save)
	}
}

// save is flush for callers that cannot report a failure. Flush or Stop will.
func (f *file) save() { _ = f.flush() }

func (f *file) flush() error {
	defer slim.Hold(&f.mu)()
	f.write()
	return f.err
}

func (f *file) write() {
	if f.timer != nil {
		f.timer.Stop()
		f.timer = nil
	}
	if len(f.buffer) == 0 {
		return
	}
	var err error
	if !f.seekable {
		_, err = f.f.Write(f.buffer)
	} else if _, err = f.f.WriteAt(append(f.buffer, trailer...), f.size); err != nil && f.size > 0 {
		// Cut a torn write off, so that a full disk leaves a trace that opens.
		_ = f.f.Truncate(f.size)
		_, _ = f.f.WriteAt([]byte(trailer), f.size)
	}
	if err != nil {
		f.err = errs.Errorf("the trace ends early: %w", err)
	}
	f.size += int64(len(f.buffer))
	f.buffer = f.buffer[:0]
}

func (f *file) close() error {
	defer slim.Hold(&f.mu)()
	if f.f == nil {
		return f.err
	}
	if !f.seekable && f.err == nil {
		f.buffer = append(f.buffer, trailer...)
	}
	f.write()
	err := f.f.Close()
	f.f = nil
	return errs.Join(f.err, err)
}
