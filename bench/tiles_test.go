package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testdev"
	"github.com/gantry-go/gantry/internal/work"
)

func TestTilesGoOnAfterAJobFails(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	dev, err := testdev.Runtime(t).Device("host")
	expect.OK(t, err)
	stream, err := dev.NewStream()
	expect.OK(t, err)
	ballast, err := gantry.Alloc[uint32](stream, 1)
	expect.OK(t, err)
	var printed strings.Builder
	s := &session{ctx: t.Context(), dev: dev, stream: stream, rounds: 1, report: &report{out: &printed}}
	peers, err := s.startWorker("sh", "-c", `while read job; do echo chatter; echo []; read rounds; echo '[{"Name": "peer", "NS": 7000}]'; done`)
	expect.OK(t, err)
	p := matMul{"float32", 1, 5, 7, 9}
	wrong := workload{name: "wrong", setUp: func(s *stage, n int) *trial {
		t := p.workload().setUp(s, n)
		t.untuned = func() error { return nil }
		return t
	}}
	jobs := []job{{workload: wrong, peer: "peer"}, {workload: p.workload(), peer: "peer"}}
	if err := s.compareTiles(jobs, 1, peers, ballast); err == nil || !strings.HasPrefix(err.Error(), "wrong: number") || len(s.report.rows) != 1 {
		t.Errorf("got %v, after:\n%s", err, &printed)
	}
	if err := s.compareTiles(jobs[1:], 1, peers, ballast); err != nil || len(s.report.rows) != 4 || !strings.Contains(printed.String(), "peer 7.0") {
		t.Errorf("got %v, after:\n%s", err, &printed)
	}
	peers.stop()
	if err := s.compareTiles(jobs[1:], 1, peers, ballast); err == nil || !strings.Contains(err.Error(), "has ended") {
		t.Errorf("got %v without the peers", err)
	}
}

func TestTrialsOfTilesAgreeWithPlainGo(t *testing.T) {
	if work.RaceEnabled {
		t.Skip("it is slow, and the kernels have tests of their own")
	}
	dev, err := testdev.Runtime(t).Device("host")
	expect.OK(t, err)
	stream, err := dev.NewStream()
	expect.OK(t, err)
	s := &session{ctx: t.Context(), dev: dev, stream: stream}
	for _, w := range []workload{matMul{"bfloat16", 2, 5, 7, 9}.workload(), {name: "attention", setUp: attention}} {
		expect.OK(t, s.withTrial(w, 3, func(trial *trial) error {
			_, err := trial.check()
			return err
		}))
	}
}
