package language

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/testdev"
)

func TestTheHostCompilesInstances(t *testing.T) {
	if testdev.OnlyVulkan() {
		t.Skip("this run has no host device")
	}
	var log strings.Builder
	rt := testdev.Runtime(t, gantry.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	dev, err := rt.Device("host")
	must(t, err)
	if code := dev.Info().Code; strings.HasPrefix(code, "go") {
		t.Skip("the host's code is", code)
	}
	s, err := dev.NewStream()
	must(t, err)
	x, err := gantry.Alloc[float32](s, 2)
	must(t, err)
	must(t, errors.Join(launchRotate(s, gantry.Over(1), x.Slice(0, 1), x.Slice(1, 2)), s.Sync(t.Context()), rt.Close()))
	if !strings.Contains(log.String(), `has compiled a kernel" kernel=rotate[float32]`) {
		t.Errorf("the log has only\n%s", &log)
	}
}
