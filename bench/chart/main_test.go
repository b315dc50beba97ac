package main

import (
	"strings"
	"testing"
)

func TestBarsShowSpeedForOneDevice(t *testing.T) {
	const rows = `[
		{"device": "a", "what": "twice as <fast>, against CUB", "gantry_ns": 1, "baseline_ns": 2, "unit": "x time", "target": {}},
		{"device": "a", "what": "Write 64 B", "gantry_ns": 1, "baseline_ns": 3, "unit": "x time", "target": {}},
		{"device": "b", "what": "elsewhere", "gantry_ns": 1, "baseline_ns": 4, "unit": "x time", "target": {}}]`
	var svg strings.Builder
	if err := draw(&svg, strings.NewReader(rows), "a"); err != nil {
		t.Fatal(err)
	}
	if got := svg.String(); strings.Count(got, `height="14"`) != 1 || !strings.Contains(got, `&lt;fast&gt;</text><rect x="440.0" y="62" width="90.0"`) || !strings.Contains(got, ">Against CUB<") {
		t.Errorf("got %s", got)
	}
	if err := draw(&svg, strings.NewReader(rows), "c"); err == nil {
		t.Error("a device without rows gave a chart")
	}
}
