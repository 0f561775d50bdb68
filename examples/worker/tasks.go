package main

import (
	"context"
	"time"

	"github.com/gridrun-go/gridrun/task"
)

// Sleep stands in for your own tasks. Declare those in a package that submitters import too.
type Sleep struct {
	task.Returns[time.Duration]
	For time.Duration
}

// Type tells workers which handler to run.
func (Sleep) Type() string { return "example.sleep" }

func sleep(ctx context.Context, _ *task.Environment, t Sleep) (time.Duration, error) {
	start := time.Now()
	select {
	case <-time.After(t.For):
		return time.Since(start), nil
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}
