package main

import (
	"context"
	"fmt"
	"time"
)

func init() { workloads["throughput"] = throughput }

// throughput submits a backlog, drains it, and notes what both cost Redis.
func throughput(ctx context.Context, srv *server, sys system, tasks int) ([]figure, error) {
	empty, err := srv.usage(ctx)
	if err != nil {
		return nil, err
	}
	submit, err := sys.submit(ctx, tasks)
	if err != nil {
		return nil, fmt.Errorf("submit: %w", err)
	}
	queued, err := srv.usage(ctx)
	if err != nil {
		return nil, err
	}
	drain, err := sys.drain(ctx, tasks)
	if err != nil {
		return nil, fmt.Errorf("drain: %w", err)
	}
	drained, err := srv.usage(ctx)
	if err != nil {
		return nil, err
	}
	n := float64(tasks)
	return []figure{
		{"submit, tasks/s", n / submit.Seconds()},
		{"drain, tasks/s", n / drain.Seconds()},
		{"end to end, tasks/s", n / (submit + drain).Seconds()},
		{"Redis CPU, µs/task", (drained.cpuSeconds - empty.cpuSeconds) * 1e6 / n},
		{"bytes per queued task", (queued.memoryBytes - empty.memoryBytes) / n},
	}, sys.verify(ctx)
}

// endToEnd submits a backlog, drains it, and returns the tasks per second over both.
func endToEnd(ctx context.Context, sys system, tasks int, submit func(context.Context, int) (time.Duration, error)) (float64, error) {
	submitting, err := submit(ctx, tasks)
	if err != nil {
		return 0, fmt.Errorf("submit: %w", err)
	}
	draining, err := sys.drain(ctx, tasks)
	if err != nil {
		return 0, fmt.Errorf("drain: %w", err)
	}
	return float64(tasks) / (submitting + draining).Seconds(), sys.verify(ctx)
}
