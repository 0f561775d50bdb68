package suite_test

import (
	"context"
	"errors"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

func TestSubmitReturnsOnceTheTaskIsStored(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		id := submit(t, s, square{N: 7}).ID()
		must(t, s.Close())

		out, err := session.Attach[square](patient(t), newSession(t, g), id)
		must(t, err)
		if got := status(t, out); got.State != submission.StateSubmitted || got.Type != "square" {
			t.Errorf("status is %+v, want a submitted square", got)
		}
		startSquares(t, g)
		wantEqual(t, "the result", result(t, out), 49)
	})
}

func TestEveryGoroutineOnOneOutcomeGetsTheResult(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		out, ctx := submit(t, s, square{N: 6}), patient(t)
		var waiters sync.WaitGroup
		for i := range 200 {
			if i == 100 {
				startSquares(t, g)
			}
			waiters.Go(func() {
				if got, err := out.Wait(ctx); got != 36 || err != nil {
					t.Errorf("Wait returned %d, %v, want 36", got, err)
				}
			})
		}
		waiters.Wait()
		wantEqual(t, "a late wait's result", result(t, out), 36)
	})
}

func TestConcurrentSubmitsGetTheirOwnResults(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		startSquares(t, g)
		urlSafe, ctx := regexp.MustCompile(`^[\w.~-]{1,32}$`), patient(t)
		var submitters sync.WaitGroup
		for n := range 100 {
			submitters.Go(func() {
				out, err := session.Submit(ctx, s, square{N: n})
				if err != nil {
					t.Error(err)
					return
				}
				if !urlSafe.MatchString(string(out.ID())) {
					t.Errorf("ID %q is not short and URL-safe", out.ID())
				}
				if got, err := out.Wait(ctx); got != n*n || err != nil {
					t.Errorf("the square of %d is %d, %v", n, got, err)
				}
			})
		}
		submitters.Wait()
	})
}

func TestAttachChecksTheStoredType(t *testing.T) {
	eachGrid(t, func(t *testing.T, _ *grid.Grid, s *session.ProcessingSession) {
		id := submit(t, s, square{N: 3}).ID()

		_, err := session.Attach[echo](patient(t), s, id)
		wantRefusal(t, err, submission.ErrWrongType, "square", "echo")
		_, err = session.Attach[tally](patient(t), s, id) // its result type is square's
		wantRefusal(t, err, submission.ErrWrongType, "square", "tally")
		_, err = session.Submit(patient(t), s, echo{}, submission.WithID("taken"))
		must(t, err)
		_, err = session.Submit(patient(t), s, square{}, submission.WithID("taken"))
		wantRefusal(t, err, submission.ErrWrongType, "taken")
		for _, unknown := range []submission.ID{"nobody", "", id + "x"} {
			_, err = session.Attach[square](patient(t), s, unknown)
			wantRefusal(t, err, submission.ErrNotFound)
		}
	})
}

func TestIDsMayHoldAnyText(t *testing.T) {
	ids := []submission.ID{
		"plain", "{tag}", "}{", "a:b:c", "a b", "a%20b", "%", " ", "line\nbreak\r\t", "nul\x00\x1f", `back\slash"'`,
		"*?[a]", "a|b,c;d", "задача-任务-🙂", "0", "007", "1e3", "-1",
		submission.ID(strings.Repeat("x", 1024)), submission.ID(strings.Repeat(" ", 1024)),
	}
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		ex := executor.NewGrid(g)
		executor.Handle(ex, func(_ context.Context, env *task.Environment, _ echo) (string, error) {
			return string(env.ID()), nil
		})
		start(t, ex)
		other := newSession(t, g)
		for _, id := range ids {
			out := submit(t, s, echo{}, submission.WithID(id))
			wantEqual(t, "Duplicate of "+string(id), out.Duplicate(), false)
			wantEqual(t, "the outcome's ID", out.ID(), id)
			wantEqual(t, "the handler's ID", result(t, out), string(id))
			attached, err := session.Attach[echo](patient(t), other, id)
			must(t, err)
			wantEqual(t, "the status's ID", status(t, attached).ID, id)
		}
	}, gridtest.NoPoll())
}

func TestSubmitAllKeepsTheOrderOfItsItems(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		const several = 600 // more than two batches
		outs := submitAll(t, s, squares(several))
		wantEqual(t, "the number of outcomes", len(outs), several)
		startSquares(t, g, executor.WithConcurrency(128))
		for n, out := range outs {
			wantEqual(t, "the result", result(t, out), n*n)
		}
		wantEqual(t, "the number of outcomes of no items", len(submitAll(t, s, squares(0))), 0)
	})
}

func TestSubmitAllStoresNothingIfAnItemIsRefused(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		keys := len(gridtest.Keys(t, g))
		items := make([]echo, 600)
		items[599].Text = strings.Repeat("x", 2000)

		outs, err := session.SubmitAll(patient(t), s, items)
		wantRefusal(t, err, submission.ErrLimit, "item 599")
		wantEqual(t, "the number of outcomes", len(outs), 0)
		_, err = session.SubmitAll(patient(t), s, items[:2], submission.WithID("shared"))
		wantRefusal(t, err, nil, "WithID", "SubmitOptions")
		wantEqual(t, "the number of keys", len(gridtest.Keys(t, g)), keys)
	}, grid.WithMaxValueSize(1000), gridtest.NoPoll())
}

// Not parallel, since it reads the size of the heap. It measures what goes when the session does,
// which leaves out the embedded grid's own copy of the tasks.
func TestUnwaitedOutcomesCostTheSessionNoMemory(t *testing.T) {
	const tasks, noise = 10_000, 128 << 10 // keeping the IDs alone would take more
	heap := func() int64 {
		runtime.GC()
		runtime.GC() // the second empties pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var alone sync.Mutex
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		alone.Lock()
		t.Cleanup(alone.Unlock)
		s, err := session.New(b.Open(gridtest.NoPoll()))
		must(t, err)
		for range tasks / 500 {
			submitAll(t, s, squares(500))
		}
		open := heap()
		must(t, s.Close())
		if held := open - heap(); held > noise {
			t.Errorf("the session held %d bytes for %d dropped outcomes", held, tasks)
		}
	})
}

func TestEndingAWaitLeavesTheTaskAndOtherWaits(t *testing.T) {
	eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
		out := submit(t, s, square{N: 5})
		ctx, cancel := context.WithCancel(t.Context())
		given, kept := waitInBackground(ctx, t, out), waitInBackground(patient(t), t, out)
		cancel()
		wantEqual(t, "the ended wait's error", gridtest.Receive(t, given), context.Canceled)
		startSquares(t, g)
		must(t, gridtest.Receive(t, kept))
	}, gridtest.NoPoll())
}

func TestClosingEndsWaitsAndRefusesCalls(t *testing.T) {
	check := func(t *testing.T, s *session.ProcessingSession, closeIt func() error, want error) {
		out := submit(t, s, square{})
		waiting := waitInBackground(t.Context(), t, out)
		must(t, closeIt())

		_, waitErr := out.Wait(patient(t))
		_, statusErr := out.Status(patient(t))
		_, submitErr := session.Submit(patient(t), s, square{})
		_, attachErr := session.Attach[square](patient(t), s, out.ID())
		for _, err := range []error{gridtest.Receive(t, waiting), waitErr, statusErr, submitErr, attachErr} {
			wantRefusal(t, err, want)
			wantEqual(t, "being ErrSessionClosed", errors.Is(err, submission.ErrSessionClosed), true)
		}
	}
	t.Parallel()
	t.Run("session", func(t *testing.T) {
		eachGrid(t, func(t *testing.T, _ *grid.Grid, s *session.ProcessingSession) {
			check(t, s, s.Close, submission.ErrSessionClosed)
		}, gridtest.NoPoll())
	})
	t.Run("grid", func(t *testing.T) {
		eachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
			check(t, s, g.Close, grid.ErrClosed)
		}, gridtest.NoPoll())
	})
}

// waitInBackground gives the wait a round trip's head start, and delivers its error.
func waitInBackground[R any](ctx context.Context, t *testing.T, out *submission.Outcome[R]) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := out.Wait(ctx)
		ended <- err
	}()
	status(t, out)
	return ended
}
