package suite_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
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

func submitAll[W submission.Work[R], R any](t *testing.T, s *session.ProcessingSession, items []W, options ...submission.Option) []*submission.Outcome[R] {
	t.Helper()
	outs, err := session.SubmitAll(patient(t), s, items, options...)
	must(t, err)
	return outs
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}

func wantMention(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q does not mention %q", text, word)
		}
	}
}

// wantRefusal checks that err names gridrun once, mentions words, and wraps kind unless that is nil.
func wantRefusal(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %v mentioning %q", kind, words)
	}
	if kind != nil && !errors.Is(err, kind) {
		t.Errorf("%q does not wrap %q", err, kind)
	}
	if strings.LastIndex(err.Error(), "gridrun: ") != 0 {
		t.Errorf(`%q should say "gridrun: " once, at the start`, err)
	}
	wantMention(t, err.Error(), words...)
}
