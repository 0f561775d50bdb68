package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

func init() { systems[product] = openGridrun }

type echo struct {
	task.Returns[[]byte]
	Payload []byte
}

func (echo) Type() string { return "echo" }

type gridrunSystem struct {
	url     string
	grid    *grid.Grid
	session *session.ProcessingSession
	sample  sample
}

func openGridrun(ctx context.Context, srv *server) (system, error) {
	url := "redis://" + srv.addr
	g, err := grid.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	s, err := session.New(g)
	if err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return &gridrunSystem{url: url, grid: g, session: s}, nil
}

func (s *gridrunSystem) close() error { return errors.Join(s.session.Close(), s.grid.Close()) }

func (s *gridrunSystem) submit(ctx context.Context, n int) (time.Duration, error) {
	return s.submitWith(ctx, n, func(int) []submission.Option { return nil })
}

var _ sequencer = (*gridrunSystem)(nil) // or the keyed workload would run it unordered

func (s *gridrunSystem) submitKeyed(ctx context.Context, n, keys int) (time.Duration, error) {
	return s.submitWith(ctx, n, func(task int) []submission.Option {
		return []submission.Option{submission.WithKey(strconv.Itoa(task % keys))}
	})
}

func (s *gridrunSystem) submitWith(ctx context.Context, n int, options func(task int) []submission.Option) (elapsed time.Duration, err error) {
	s.sample, elapsed, err = submitConcurrently(ctx, n, func(ctx context.Context, task int) (string, error) {
		out, err := session.Submit(ctx, s.session, echo{Payload: payload(task)}, options(task)...)
		if err != nil {
			return "", err
		}
		return string(out.ID()), nil
	})
	return elapsed, err
}

// withWorker runs a worker for as long as during takes, and returns once its results are
// stored. The worker has a grid of its own, as it would in a process of its own.
func (s *gridrunSystem) withWorker(ctx context.Context, ran func(payload []byte), during func(context.Context) error) error {
	g, err := grid.Open(ctx, s.url)
	if err != nil {
		return err
	}
	worker := executor.NewGrid(g, executor.WithConcurrency(concurrency))
	executor.Handle(worker, func(_ context.Context, _ *task.Environment, t echo) ([]byte, error) {
		ran(t.Payload)
		return resultOf(t.Payload), nil
	})
	ctx, stop := context.WithCancel(ctx)
	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return worker.Run(ctx) })
	err = during(ctx)
	stop()
	return errors.Join(err, running.Wait(), g.Close())
}

func (s *gridrunSystem) drain(ctx context.Context, n int) (time.Duration, error) {
	tasks := newChecklist(n)
	start := time.Now()
	err := s.withWorker(ctx, tasks.tick, tasks.wait)
	return time.Since(start), err
}

func (s *gridrunSystem) verify(ctx context.Context) error {
	return s.sample.verify(func(id string) ([]byte, error) {
		// No worker is left, so a result that is not stored by now never will be.
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		out, err := session.Attach[echo](ctx, s.session, submission.ID(id))
		if err != nil {
			return nil, err
		}
		return out.Wait(ctx)
	})
}

func (s *gridrunSystem) roundTrips(ctx context.Context, n int) (times []time.Duration, err error) {
	err = s.withWorker(ctx, func([]byte) {}, func(ctx context.Context) (err error) {
		times, err = timeTrips(n, func(task int) ([]byte, error) {
			out, err := session.Submit(ctx, s.session, echo{Payload: payload(task)})
			if err != nil {
				return nil, err
			}
			return out.Wait(ctx)
		})
		return err
	})
	return times, err
}
