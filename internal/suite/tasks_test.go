package suite_test

import (
	"context"
	"testing"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/task"
)

// square returns N times N.
type square struct {
	task.Returns[int]
	N int
}

func (square) Type() string { return "square" }

func runSquare(_ context.Context, _ *task.Environment, t square) (int, error) { return t.N * t.N, nil }

// echo returns its text.
type echo struct {
	task.Returns[string]
	Text string
}

func (echo) Type() string { return "echo" }

func runEcho(_ context.Context, _ *task.Environment, t echo) (string, error) { return t.Text, nil }

// chore has no result. Each test gives it a meaning.
type chore struct{ task.NoResult }

func (chore) Type() string { return "chore" }

// tally is resumable, with a number as its state and its result. Each test gives it a meaning.
type tally struct{ task.Resumes[int, int] }

func (tally) Type() string { return "tally" }

type tallyEnv = task.ResumableEnvironment[int]

// squares returns the tasks for 0 to n-1.
func squares(n int) []square {
	tasks := make([]square, n)
	for i := range tasks {
		tasks[i].N = i
	}
	return tasks
}

// startSquares runs an executor that handles square.
func startSquares(t *testing.T, g *grid.Grid, options ...executor.Option) {
	ex := executor.NewGrid(g, options...)
	executor.Handle(ex, runSquare)
	start(t, ex)
}

// eachGrid runs test in parallel on each back end, with a grid and a session on it.
func eachGrid(t *testing.T, test func(*testing.T, *grid.Grid, *session.ProcessingSession), options ...grid.Option) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		g := b.Open(options...)
		test(t, g, newSession(t, g))
	})
}
