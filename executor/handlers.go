package executor

import (
	"context"
	"fmt"

	"github.com/gridrun-go/gridrun/internal/attempt"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/task"
)

type handler struct {
	call func(context.Context, *task.Environment) (any, error)
}

// handlers finds the handler for a task type.
type handlers struct {
	byType map[string]*handler
}

func (all *handlers) add(taskType string, options []HandleOption, call func(context.Context, *task.Environment) (any, error)) error {
	if all.byType[taskType] != nil {
		return fmt.Errorf("gridrun: task type %q has two handlers on one executor: remove one, or give each task its own type", taskType)
	}
	h := &handler{call: call}
	for _, option := range options {
		option(h)
	}
	if all.byType == nil {
		all.byType = map[string]*handler{}
	}
	all.byType[taskType] = h
	return nil
}

// handlerFor returns what runs a lane's tasks, or nil if this executor does not.
func (c *core) handlerFor(lane store.Lane) attempt.Handler {
	c.mu.RLock()
	defer c.mu.RUnlock()
	h := c.handlers.byType[lane.Type]
	if h == nil || c.config.weights[lane.Queue] == 0 {
		return nil
	}
	return func(ctx context.Context, run work.Run) ([]byte, error) {
		result, err := h.call(ctx, (*task.Environment)(work.NewEnvironment(run)))
		if err != nil {
			return nil, err
		}
		return work.Encode(run, "the result", result)
	}
}
