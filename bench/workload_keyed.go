package main

import (
	"context"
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
	submit := sys.submit
	if s, ok := sys.(sequencer); ok {
		submit = func(ctx context.Context, n int) (time.Duration, error) { return s.submitKeyed(ctx, n, sequenceKeys) }
	}
	rate, err := endToEnd(ctx, sys, tasks, submit)
	return []figure{{"keyed (peers unordered), tasks/s", rate}}, err
}
