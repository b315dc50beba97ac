// Package native runs the code of package cpu in this process.
//
// The code runs on a goroutine, as a function in assembly would, and uses none of its
// stack. Go cannot preempt it, so it has fuel: when that is spent it returns, and is called again.
package native

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/gantry-go/gantry/internal/compiler/target/cpu"
	"github.com/gantry-go/gantry/internal/errs"
)

// A Kernel is code that has been mapped. Any goroutines may run it at once.
type Kernel struct {
	*cpu.Code
	text     []byte
	contexts sync.Pool
	rivalry  rivalry
}

// Load maps code. Its pages are never writable and executable at once.
func Load(code *cpu.Code) (*Kernel, error) {
	text, err := mapCode(code.Text)
	if err != nil {
		return nil, errs.Errorf("the system denies executable memory: %w", err)
	}
	k := &Kernel{Code: code, text: text}
	k.rivalry.credit.Store(compileCost * int64(len(text)))
	return k, nil
}

// context returns one with so many more bytes than the code's Size.
func (k *Kernel) context(more int) *context {
	size := k.Size + more
	if c, _ := k.contexts.Get().(*context); c != nil && len(*c) >= size {
		return c
	}
	// The Go heap does not move, and the collector does not look into bytes.
	c := make(context, size+63)
	c = c[-uintptr(unsafe.Pointer(&c[0]))&63:][:size]
	for _, d := range k.Data {
		copy(c[d.At:], d.Bytes)
	}
	return &c
}

// Close unmaps the code, which must not be running.
func (k *Kernel) Close() error { return unmapCode(k.text) }

// Probe returns the error that Load would give for any code.
func Probe() error {
	k, err := Load(&cpu.Code{Text: make([]byte, 4)})
	if err != nil {
		return err
	}
	return k.Close()
}

// ErrNoMachine says that there is no code for this processor.
var ErrNoMachine = errors.New("the processor has neither AVX2 nor NEON")

// A context is one worker's memory.
type context []byte

func (c context) word(at int) *int64 { return (*int64)(unsafe.Pointer(&c[at : at+8][0])) }
