package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// A worker is the process that times the peers of the group "tiles". It takes turns with Gantry, job by job.
//
// It reads a line with a job's key, and gets ready for that. Then it reads a line with the rounds,
// and times each way to do the job. It answers each line with a line of timings in JSON.
type worker struct {
	cmd *exec.Cmd
	in  io.Writer
	out *bufio.Scanner
}

type timing struct {
	Name string
	NS   float64
}

func (s *session) startWorker(program string, args ...string) (*worker, error) {
	cmd := exec.CommandContext(s.ctx, program, args...)
	cmd.Dir, cmd.Stderr = s.dir, os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	return &worker{cmd, in, bufio.NewScanner(out)}, nil
}

func (w *worker) ask(line any) (all []timing, err error) {
	const patience = 2 * time.Minute // Python may take one to load its libraries
	defer time.AfterFunc(patience, func() { _ = w.cmd.Process.Kill() }).Stop()
	for _, err = fmt.Fprintln(w.in, line); err == nil && w.out.Scan(); {
		if json.Unmarshal(w.out.Bytes(), &all) == nil { // other lines are a library's
			return all, nil
		}
	}
	return nil, fmt.Errorf("the peers' process has ended, or gave no answer in %v", patience)
}

func (w *worker) stop() {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
}
