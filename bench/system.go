package main

import (
	"context"
	"time"
)

// Each system and each workload adds itself here from its own file.
var (
	systems   = map[string]opener{}
	workloads = map[string]workload{}
)

// An opener connects a system to an empty Redis, for one run.
type opener func(ctx context.Context, srv *server) (system, error)

// A system is a task queue under test. It times its own steps, so that a peer in another
// language can run them in a process of its own without the hand-over being counted.
type system interface {
	// submit stores n tasks, one a call, from concurrent callers while no worker runs.
	submit(ctx context.Context, n int) (time.Duration, error)
	// drain runs one worker, and times it from its start until the nth result is stored.
	drain(ctx context.Context, n int) (time.Duration, error)
	// verify reads back the results of a sample of the submitted tasks and checks them.
	verify(ctx context.Context) error
	// roundTrips times single tasks on an idle worker, each from submit to result in hand.
	roundTrips(ctx context.Context, n int) ([]time.Duration, error)
	close() error
}

// A workload measures a system once. One that needs more than the system interface declares
// an interface for that, and returns no figures for a system that lacks it.
type workload func(ctx context.Context, srv *server, sys system, tasks int) ([]figure, error)
