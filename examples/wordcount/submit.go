package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
)

// plan returns a task for each directory at or below root that holds regular files.
func plan(root string) ([]CountDirectory, error) {
	root, err := filepath.Abs(root) // workers have working directories of their own
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, unreadable(err)
	}
	var tasks []CountDirectory
	here := CountDirectory{Path: root}
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			here.Files = append(here.Files, entry.Name())
		} else if entry.IsDir() {
			below, err := plan(filepath.Join(root, entry.Name()))
			if err != nil {
				return nil, err
			}
			tasks = append(tasks, below...)
		}
	}
	if len(here.Files) > 0 {
		tasks = append(tasks, here)
	}
	return tasks, nil
}

// countAll submits the tasks, shows their progress on display and adds up their results.
func countAll(ctx context.Context, g *grid.Grid, tasks []CountDirectory, display io.Writer) (Tally, error) {
	s, err := session.New(g)
	if err != nil {
		return Tally{}, err
	}
	defer s.Close()
	outcomes, err := session.SubmitAll(ctx, s, tasks)
	if err != nil {
		return Tally{}, err
	}

	bar := newProgressBar(display, tasks)
	defer bar.close()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var (
		waiting sync.WaitGroup
		mu      sync.Mutex
		total   = Tally{Frequencies: map[string]int{}}
	)
	for i, outcome := range outcomes {
		waiting.Go(func() {
			tally, err := follow(ctx, outcome, func(files int) { bar.advance(i, files) })
			if err != nil {
				abort(fmt.Errorf("counting %q: %w", tasks[i].Path, err))
				withdraw(ctx, outcome)
				return
			}
			bar.advance(i, tally.Files)
			mu.Lock()
			defer mu.Unlock()
			total.add(tally)
		})
	}
	waiting.Wait()
	return total, context.Cause(ctx)
}

// follow waits for a task's result, and meanwhile reports how many files it has counted.
func follow(ctx context.Context, outcome *submission.Outcome[Tally], counted func(files int)) (Tally, error) {
	err := outcome.Listen(ctx, func(e submission.Event) {
		if e.Kind == submission.EventProgress {
			counted(e.Status.Progress.Done)
		}
	})
	if err != nil {
		return Tally{}, err
	}
	return outcome.Wait(ctx)
}

// withdraw cancels a task whose result nobody will read. Tasks outlive their submitter,
// so it would otherwise wait in Redis for the workers of the next run.
func withdraw(ctx context.Context, outcome *submission.Outcome[Tally]) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = outcome.Cancel(ctx) // failing costs only a needless count
}
