package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/option"
	"github.com/gridrun-go/gridrun/internal/worker"
)

// core is what the executors that run tasks have in common.
type core struct {
	conn   *conn.Conn
	config config

	mu       sync.RWMutex
	handlers handlers
	mistakes []error
	worker   *worker.Worker // while it runs
}

func newCore(g *grid.Grid, queue string, options []Option) *core {
	c := &core{conn: (*conn.Conn)(g), config: defaultConfig(queue)}
	if err := cmp.Or(checkGrid(g), option.Apply(&c.config, options)); err != nil {
		c.mistakes = append(c.mistakes, err)
	}
	return c
}

func checkGrid(g *grid.Grid) error {
	if g == nil {
		return errors.New("gridrun: an executor needs a grid, not nil")
	}
	return nil
}

func (c *core) run(ctx context.Context) error {
	if c.conn != nil { // begin reports one that is not
		need := conn.ToWork
		if c.conn.KnownFormat() >= format.Raised {
			need = conn.ToWorkInTurns
		}
		if err := c.conn.Require(ctx, need); err != nil {
			return err
		}
	}
	w, err := c.begin(ctx)
	if err != nil {
		return err
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.worker = nil
	}()
	return w.Run(ctx)
}

func (c *core) begin(ctx context.Context) (*worker.Worker, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(c.mistakes) > 0:
		return nil, errors.Join(c.mistakes...)
	case c.worker != nil:
		return nil, errors.New("gridrun: the executor is already running")
	}
	c.worker = worker.New(ctx, c.conn, worker.Config{
		Concurrency: c.config.concurrency, Lease: c.config.lease, Grace: c.config.grace, Weights: c.config.weights, Handlers: c,
	})
	return c.worker, nil
}

// register changes the handlers. A mistake stops a running executor, as it would have kept it from starting.
func (c *core) register(change func(*handlers) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := change(&c.handlers)
	if err != nil {
		c.mistakes = append(c.mistakes, err)
	}
	switch {
	case c.worker == nil:
	case err != nil:
		c.worker.Fail(fmt.Errorf("%w (added while running)", err))
	default:
		c.worker.HandlersChanged()
	}
}
