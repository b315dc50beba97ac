package dl

import (
	"os"
	"strings"

	"github.com/gantry-go/gantry/internal/slim"
)

// Keeping is [Guarded] for a call that loads libraries which its library would unload later. They stay
// loaded instead. One that is unloaded may leave a destructor with each thread that has called it, and the
// process then crashes when such a thread ends.
func Keeping(f func() error) error {
	before := mappedCode()
	err := Guarded(f)
	for _, path := range mappedCode() {
		if slim.Contains(before, path) {
			continue
		}
		h := resident(path)
		table.mu.Lock()
		ours := table.mappings[h] != nil // another goroutine has opened it meanwhile, and decides
		table.mu.Unlock()
		if h != 0 && !ours {
			Guard(func() { _, _ = open(path) }) // this reference is never dropped
		}
	}
	return err
}

// mappedCode returns the files that the process has mapped for execution.
func mappedCode() (paths []string) {
	maps, _ := os.ReadFile("/proc/self/maps") // without it nothing is kept
	for line := range strings.Lines(string(maps)) {
		if i := strings.Index(line, " /"); i >= 0 && strings.Contains(line[:i], " r-xp ") && !strings.HasPrefix(line[i:], " /dev/") {
			paths = append(paths, strings.TrimSpace(line[i:]))
		}
	}
	return paths
}
