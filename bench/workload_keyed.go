package main

import (
	"context"
	"fmt"
	"time"
)

func init() { workloads["keyed"] = keyed }

const sequenceKeys = 1000

// A sequencer is a system that can keep tasks in order by key.
type sequencer interface {
	// submitKeyed is submit, with the tasks spread evenly over the given number of keys.
	submitKeyed(ctx context.Context, n, keys int) (time.Duration, error)
}

// keyed is end to end over sequence keys. A system that has none runs the same tasks unordered.
func keyed(ctx context.Context, _ *server, sys system, tasks int) ([]figure, error) {
	var submit time.Duration
	var err error
	if s, ok := sys.(sequencer); ok {
		submit, err = s.submitKeyed(ctx, tasks, sequenceKeys)
	} else {
		submit, err = sys.submit(ctx, tasks)
	}
	if err != nil {
		return nil, fmt.Errorf("submit: %w", err)
	}
	drain, err := sys.drain(ctx, tasks)
	if err != nil {
		return nil, fmt.Errorf("drain: %w", err)
	}
	return []figure{{"keyed (peers unordered), tasks/s", float64(tasks) / (submit + drain).Seconds()}}, sys.verify(ctx)
}
