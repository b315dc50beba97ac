package lifetime

import (
	"sync"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// Failures keeps the errors of steps that have no caller, for a Close to return.
type Failures struct {
	mu   sync.Mutex // guards kept
	kept []error
}

// Add keeps err, if it is among the first few.
func (f *Failures) Add(err error) {
	defer slim.Hold(&f.mu)()
	// A lost device fails every call in the same way, so a few tell it all.
	const most = 4
	if len(f.kept) < most {
		f.kept = append(f.kept, err)
	}
}

// Take returns the errors, and forgets them.
func (f *Failures) Take() error {
	defer slim.Hold(&f.mu)()
	err := errs.Join(f.kept...)
	f.kept = nil
	return err
}
