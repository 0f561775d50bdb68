package task_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid/embedded"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

type Fetch struct{ task.Returns[string] }

func (Fetch) Type() string { return "page.fetch" }

func ExamplePermanent() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.Handle(ex, func(context.Context, *task.Environment, Fetch) (string, error) {
		return "", task.Permanent(errors.New("no such page"))
	})
	defer start(ex)()

	_, err := must(session.Submit(ctx, s, Fetch{})).Wait(ctx)
	if failure, ok := errors.AsType[*submission.Failure](err); ok {
		fmt.Println(failure.Reason, failure.Attempt, failure.Message)
	}
	// Output: permanent 1 no such page
}

func ExampleRetryAfter() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.Handle(ex, func(_ context.Context, env *task.Environment, _ Fetch) (string, error) {
		if env.Attempt() == 1 {
			return "", task.RetryAfter(10*time.Millisecond, errors.New("too many requests"))
		}
		return fmt.Sprint("fetched at attempt ", env.Attempt()), nil
	})
	defer start(ex)()

	fmt.Println(must(session.Submit(ctx, s, Fetch{})).Wait(ctx))
	// Output: fetched at attempt 2 <nil>
}

type Poll struct{ task.Resumes[int, string] }

func (Poll) Type() string { return "job.poll" }

func ExampleResumableEnvironment_Yield() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.HandleResumable(ex, func(_ context.Context, env *task.ResumableEnvironment[int], _ Poll) (string, error) {
		if env.State++; env.State < 3 {
			return "", env.Yield(10 * time.Millisecond)
		}
		return fmt.Sprintf("%d runs, %d attempt", env.State, env.Attempt()), nil
	})
	defer start(ex)()

	fmt.Println(must(session.Submit(ctx, s, Poll{})).Wait(ctx))
	// Output: 3 runs, 1 attempt <nil>
}

type Square struct {
	task.Returns[int]
	N int
}

func (Square) Type() string { return "math.square" }

type SumOfSquares struct{ task.Resumes[struct{}, int] }

func (SumOfSquares) Type() string { return "math.sum-of-squares" }

func ExampleSpawn() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g, executor.WithConcurrency(1)) // a parent that waits holds no slot
	executor.Handle(ex, func(_ context.Context, _ *task.Environment, t Square) (int, error) {
		return t.N * t.N, nil
	})
	executor.HandleResumable(ex, func(ctx context.Context, env *task.ResumableEnvironment[struct{}], _ SumOfSquares) (int, error) {
		squares, err := task.Spawn(env, "squares", []Square{{N: 3}, {N: 4}}).Wait(ctx)
		if err != nil {
			return 0, err // on the first run, a yield
		}
		sum := 0
		for _, square := range squares {
			if square.Err != nil {
				return 0, task.Permanent(square.Err)
			}
			sum += square.Result
		}
		return sum, nil
	})
	defer start(ex)()

	fmt.Println(must(session.Submit(ctx, s, SumOfSquares{})).Wait(ctx))
	// Output: 25 <nil>
}

type Refund struct{ task.Resumes[struct{}, string] }

func (Refund) Type() string { return "shop.refund" }

func ExampleSignal() {
	const Amount task.Signal[int] = "amount"

	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.HandleResumable(ex, func(ctx context.Context, env *task.ResumableEnvironment[struct{}], _ Refund) (string, error) {
		amount, err := Amount.Wait(ctx, env, 24*time.Hour)
		if errors.Is(err, task.ErrSignalTimeout) {
			return "lapsed", nil
		}
		if err != nil {
			return "", err // until the signal comes, a yield
		}
		return fmt.Sprint("refunded ", amount), nil
	})
	defer start(ex)()

	out := must(session.Submit(ctx, s, Refund{}))
	fmt.Println(session.Signal(ctx, s, out.ID(), Amount, 40))
	fmt.Println(out.Wait(ctx))
	// Output:
	// <nil>
	// refunded 40 <nil>
}

// start runs ex in the background. stop returns once it has drained.
func start(ex executor.Executor) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := ex.Run(ctx); err != nil {
			log.Fatal(err)
		}
	})
	return func() {
		cancel()
		wg.Wait()
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
