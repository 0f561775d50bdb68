package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// What follows is the load itself, shared by the systems that are written in Go.

const (
	concurrency = 64 // of callers, and of a worker
	payloadSize = 100
	resultSize  = 8
	sampleSize  = 200
)

// payload starts with the task's number, which its handler returns as the result.
func payload(task int) []byte {
	p := make([]byte, payloadSize)
	binary.BigEndian.PutUint64(p, uint64(task))
	return p
}

func resultOf(payload []byte) []byte { return payload[:resultSize] }

func checkResult(task int, got []byte) error {
	if want := resultOf(payload(task)); !bytes.Equal(got, want) {
		return fmt.Errorf("task %d has the result %x, not %x", task, got, want)
	}
	return nil
}

// sample holds the IDs of some submitted tasks by their numbers.
type sample map[int]string

// submitConcurrently calls submit for each of n tasks. The sample always has the last task.
func submitConcurrently(ctx context.Context, n int, submit func(ctx context.Context, task int) (id string, err error)) (sample, time.Duration, error) {
	var (
		next   atomic.Int64
		mu     sync.Mutex
		ids    = sample{}
		stride = max(1, n/sampleSize)
	)
	callers, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for range concurrency {
		callers.Go(func() error {
			for {
				task := int(next.Add(1)) - 1
				if task >= n {
					return nil
				}
				id, err := submit(ctx, task)
				if err != nil {
					return err
				}
				if (n-1-task)%stride == 0 {
					mu.Lock()
					ids[task] = id
					mu.Unlock()
				}
			}
		})
	}
	err := callers.Wait()
	return ids, time.Since(start), err
}

func (s sample) verify(fetch func(id string) ([]byte, error)) error {
	for task, id := range s {
		result, err := fetch(id)
		if err != nil {
			return fmt.Errorf("reading the result of task %d: %w", task, err)
		}
		if err := checkResult(task, result); err != nil {
			return err
		}
	}
	return nil
}

// checklist notices when every task has run. A repeat does not make up for a lost task.
type checklist struct {
	ran      []atomic.Bool
	left     atomic.Int64
	complete chan struct{}
}

func newChecklist(n int) *checklist {
	c := &checklist{ran: make([]atomic.Bool, n), complete: make(chan struct{})}
	c.left.Store(int64(n))
	return c
}

func (c *checklist) tick(payload []byte) {
	if !c.ran[binary.BigEndian.Uint64(payload)].Swap(true) && c.left.Add(-1) == 0 {
		close(c.complete)
	}
}

func (c *checklist) wait(ctx context.Context) error {
	select {
	case <-c.complete:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%d tasks have not run: %w", c.left.Load(), context.Cause(ctx))
	}
}

const (
	tripBudget = 10 * time.Second     // a system that polls needs a second for each trip
	tripPause  = 2 * time.Millisecond // lets the worker fall idle
)

// timeTrips times up to n calls of trip, after one that warms the connections up.
func timeTrips(n int, trip func(task int) (result []byte, err error)) ([]time.Duration, error) {
	var times []time.Duration
	deadline := time.Now().Add(tripBudget)
	for task := range 1 + n {
		time.Sleep(tripPause)
		start := time.Now()
		result, err := trip(task)
		times = append(times, time.Since(start))
		if err == nil {
			err = checkResult(task, result)
		}
		if err != nil {
			return nil, err
		}
		if time.Now().After(deadline) {
			break
		}
	}
	if len(times) == 1 {
		return nil, errors.New("the warm-up trip used up all the time")
	}
	return times[1:], nil
}

// poll calls done until it reports true or fails.
func poll(ctx context.Context, done func() (bool, error)) error {
	for ctx.Err() == nil {
		if ok, err := done(); ok || err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return context.Cause(ctx)
}
