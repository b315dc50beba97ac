package main

import (
	"strings"
	"testing"
)

func TestBarsShowTheLastSpeedOfEachJobForOneDevice(t *testing.T) {
	const rows = `[
		{"device": "a", "what": "twice as <fast>, against CUB", "gantry_ns": 1, "baseline_ns": 8, "unit": "x time", "target": {}},
		{"device": "a", "what": "twice as <fast>, against CUB", "gantry_ns": 1, "baseline_ns": 2, "unit": "x time", "target": {}},
		{"device": "a", "what": "Write 64 B", "gantry_ns": 1, "baseline_ns": 3, "unit": "x time", "target": {}},
		{"device": "b", "what": "elsewhere", "gantry_ns": 1, "baseline_ns": 4, "unit": "x time", "target": {}}]`
	var svg strings.Builder
	if err := draw(&svg, strings.NewReader(rows), "a"); err != nil {
		t.Fatal(err)
	}
	if got := svg.String(); strings.Count(got, `height="14"`) != 1 || !strings.Contains(got, `&lt;fast&gt;</text><rect x="500.0" y="62" width="90.0"`) || !strings.Contains(got, ">Against CUB<") {
		t.Errorf("got %s", got)
	}
	if err := draw(&svg, strings.NewReader(rows), "c"); err == nil {
		t.Error("a device without rows gave a chart")
	}
}

func TestALossWithNoTargetIsDrawn(t *testing.T) {
	const rows = `[
		{"device": "a", "what": "float16:1x2x3x4, against cuBLAS", "gantry_ns": 2, "baseline_ns": 1, "unit": "x speed"},
		{"device": "a", "what": "a step, by default", "gantry_ns": 4, "baseline_ns": 1, "unit": "x speed"},
		{"device": "a", "what": "a step, no overlap", "gantry_ns": 5, "baseline_ns": 1, "unit": "x speed"}]`
	var svg strings.Builder
	if err := draw(&svg, strings.NewReader(rows), "a"); err != nil {
		t.Fatal(err)
	}
	if got := svg.String(); strings.Count(got, `height="14"`) != 2 || !strings.Contains(got, `>float16 product of 2×4 by 4×3</text><rect x="410.0"`) || !strings.Contains(got, ">a step<") {
		t.Errorf("got %s", got)
	}
}
