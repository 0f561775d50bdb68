package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"

	"github.com/gridrun-go/gridrun/grid"
)

// runWorker is the whole life of a worker process.
func runWorker(ctx context.Context, o options) error {
	g, err := openGrid(ctx, o.redisURL)
	if err != nil {
		return err
	}
	defer g.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if o.supervised {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // an error means the same as the end
			stop()
		}()
	}
	return newCounter().serve(ctx, g)
}

// startEmbeddedWorker runs a worker in this process, and calls abort if it fails.
func startEmbeddedWorker(ctx context.Context, g *grid.Grid, abort func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { abort(newCounter().serve(ctx, g)) })
	return func() {
		cancel()
		running.Wait()
	}
}

// startWorkerProcesses starts copies of this program as workers, and calls abort when the
// last has ended. They share a pipe as standard input and stop when it closes, which it
// does however this process ends.
func startWorkerProcesses(o options, stderr io.Writer, abort func(error)) (stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	stdin, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	var (
		running sync.WaitGroup
		ended   atomic.Int64
	)
	stop = func() {
		lifeline.Close()
		running.Wait()
	}
	if o.workers == 0 {
		fmt.Fprintln(stderr, "relying on workers started with -worker")
	}
	for range o.workers {
		worker := exec.Command(self, "-redis", o.redisURL, "-worker", "-supervised")
		worker.Stdin, worker.Stderr = stdin, stderr
		if err := worker.Start(); err != nil {
			stop()
			return nil, fmt.Errorf("starting a worker: %w", err)
		}
		fmt.Fprintln(stderr, "started worker process", worker.Process.Pid)
		running.Go(func() {
			if err := worker.Wait(); err != nil {
				fmt.Fprintf(stderr, "\nworker process %d ended: %v\n", worker.Process.Pid, err)
			}
			if ended.Add(1) == int64(o.workers) {
				abort(errors.New("every worker process has ended"))
			}
		})
	}
	return stop, nil
}
