package main

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"syscall"
)

// Each trial runs in a child process. So none inherits another's heap,
// and two builds of this program, with two revisions of gridrun, are measured in the same way.

// assignmentVariable marks a child. It holds its assignment in JSON.
const assignmentVariable = "GRIDRUN_BENCH_TRIAL"

// An assignment tells a child which trial to run. All else comes from the flags, which are its parent's.
type assignment struct {
	Workload, System, Trial string
	Label                   string // names the run for people
}

// runInChild has program carry out the assignment, and returns its figures.
func runInChild(ctx context.Context, program string, a assignment) (figures []figure, err error) {
	encoded, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, program, os.Args[1:]...)
	child.Env = append(os.Environ(), assignmentVariable+"="+string(encoded))
	child.Stderr = os.Stderr
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) } // a kill would leave its servers
	output, err := child.Output()
	if err != nil {
		return nil, err
	}
	err = gob.NewDecoder(bytes.NewReader(output)).Decode(&figures)
	return figures, err
}

// serveParent is the child's side of runInChild. It answers in gob, since JSON has no NaN.
func serveParent(ctx context.Context, o options, encoded string) (err error) {
	signal.Ignore(syscall.SIGPIPE) // a write to a closed socket raises it too, and must not end a run
	var a assignment
	if err := json.Unmarshal([]byte(encoded), &a); err != nil {
		return fmt.Errorf("reading %s: %w", assignmentVariable, err)
	}
	t, err := a.trial()
	if err != nil {
		return err
	}
	if o.profiles != "" {
		stopProfile, startErr := startProfile(o.profiles, a.Label)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, stopProfile()) }()
	}
	figures, err := t.run(ctx, o)
	if err != nil {
		return err
	}
	return gob.NewEncoder(os.Stdout).Encode(figures)
}

func (a assignment) trial() (trial, error) {
	w, workloadErr := find("workload", workloads, a.Workload)
	s, systemErr := find("system", systems, a.System)
	if err := errors.Join(workloadErr, systemErr); err != nil {
		return trial{}, err
	}
	return find("trial", w.trials(s), a.Trial)
}

func startProfile(dir, label string) (stop func() error, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, strings.NewReplacer(", ", "_", " ", "-").Replace(label)+".prof"))
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}
