package main

import (
	"errors"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func TestBenchPrintsItsFiguresAsJSON(t *testing.T) {
	testenv.OnlyInFull(t, "it measures for seconds")
	wantJSON(t, nil, []string{"bench", "--device", "host"},
		`{"selector":"host","name":`, `"figures":[{"key":"launch","what":"Launch","value":`, `"unit":"GFLOP/s"}]}`)
}

func TestBenchRefusesAnUnknownDevice(t *testing.T) {
	if out, err := execute(imaginedMachine(), "bench", "--device", "gpu:7"); !errors.Is(err, gantry.ErrNoDevice) || out != "" {
		t.Errorf("printed %q, with error %v", out, err)
	}
}
