package gantry

import (
	"errors"
	"sync"
)

// failures keeps the errors of steps that have no caller, for a Close to return.
type failures struct {
	mu   sync.Mutex // guards kept
	kept []error
}

func (f *failures) add(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// A lost device fails every call in the same way, so a few tell it all.
	const most = 4
	if len(f.kept) < most {
		f.kept = append(f.kept, err)
	}
}

func (f *failures) take() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := errors.Join(f.kept...)
	f.kept = nil
	return err
}
