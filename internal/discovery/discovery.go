// Package discovery lets a process be told which vendor library it is about to
// run, and leave one out. No process survives a crash in C, so that is how
// another can name the library, and try again without it.
package discovery

import (
	"log/slog"
	"path/filepath"

	"github.com/gantry-go/gantry/internal/slim"
)

// SkipSetting lists the libraries that no driver loads, by the names that it would use.
const SkipSetting = "GANTRY_SKIP_LIBRARIES"

// A Step is what is about to be done to a library.
type Step string

// The steps.
const (
	Loading   Step = "loading"
	Starting  Step = "starting"
	Unloading Step = "unloading"
)

// Announcement is the message of the log record that comes before each step.
const Announcement = "gantry: vendor library"

// Announce logs a step. The logger may be nil.
func Announce(log *slog.Logger, step Step, library string) {
	if log != nil {
		log.Debug(Announcement, "step", step, "library", library)
	}
}

// A SkippedError says that SkipSetting names a library.
type SkippedError struct{ Library string }

func (e *SkippedError) Error() string { return SkipSetting + " names " + e.Library }

// Check returns a *SkippedError if list, the value of SkipSetting, has the library.
func Check(list, library string) error {
	if slim.Contains(filepath.SplitList(list), library) {
		return &SkippedError{library}
	}
	return nil
}
