package main

import (
	"os"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/testing/testenv"
	"github.com/gantry-go/gantry/internal/work"
)

func TestDevicesAgreeWithPlainGo(t *testing.T) {
	n, long := 67, os.Getenv("GANTRY_TEST_LONG") != ""
	if long {
		n = 390 // which comes round the stages of large tiles
	}
	agrees := func(t *testing.T, dev *gantry.Device) {
		if err := run(t.Context(), dev, 2, n); err != nil {
			t.Error(err)
		}
	}
	testdev.EachReal(t, func(t *testing.T, dev *gantry.Device) {
		switch info := dev.Info(); {
		case testdev.Is(info, testenv.Rusticl):
			t.Skip("it finds even the smallest tiles too large for its shared memory")
		case (info.Kind == gantry.CPU && info.Driver != "host" || work.RaceEnabled) && !long:
			t.Skip("it is slow; set GANTRY_TEST_LONG")
		}
		agrees(t, dev)
	})
	if testdev.OnlyVulkan() {
		return
	}
	if name := t.Name(); long {
		t.Run("lavapipe", func(t *testing.T) { testdev.AgainOnVulkan(t, name) }) // whose groups share only 32 KiB
	}
	if !work.RaceEnabled {
		t.Run("sm_70", func(t *testing.T) { agrees(t, testdev.Simulator(t, "sm_70")) })
		t.Run("sm_75", func(t *testing.T) { agrees(t, testdev.Simulator(t, "sm_75")) })
		t.Run("sm_90", func(t *testing.T) { agrees(t, testdev.Simulator(t, "sm_90")) })
		t.Run("sm_90a", func(t *testing.T) { agrees(t, testdev.Simulator(t, "sm_90a")) })
	}
}
