package submission_test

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

type Add struct {
	task.Returns[int]
	A, B int
}

func (Add) Type() string { return "math.add" }

func add(_ context.Context, _ *task.Environment, t Add) (int, error) { return t.A + t.B, nil }

func ExampleWithID() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.Handle(ex, add)
	defer start(ex)()

	for _, t := range []Add{{A: 1, B: 1}, {A: 2, B: 2}} {
		out := must(session.Submit(ctx, s, t, submission.WithID("order-7")))
		fmt.Println(must(out.Wait(ctx)), out.Duplicate())
	}
	// Output:
	// 2 false
	// 2 true
}

func ExampleWithUniqueWhileUnfinished() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.Handle(ex, add)
	defer start(ex)()

	for _, t := range []Add{{A: 1, B: 1}, {A: 2, B: 2}} {
		out := must(session.Submit(ctx, s, t, submission.WithID("refresh"), submission.WithUniqueWhileUnfinished()))
		fmt.Println(must(out.Wait(ctx)), out.Duplicate())
	}
	// Output:
	// 2 false
	// 4 false
}

func ExampleWithListener() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.Handle(ex, add)
	defer start(ex)()

	heardAll := make(chan struct{})
	must(session.Submit(ctx, s, Add{}, submission.WithListener(func(e submission.Event) {
		fmt.Println(e.Kind, e.Status.State)
		if e.Final() {
			close(heardAll)
		}
	})))
	<-heardAll
	// Output:
	// started executing
	// done done
}

func ExampleWithDeadline() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.Handle(ex, add)
	defer start(ex)()

	out := must(session.Submit(ctx, s, Add{},
		submission.WithDelay(time.Hour), submission.WithDeadline(time.Now().Add(50*time.Millisecond))))
	_, err := out.Wait(ctx)
	if failure, ok := errors.AsType[*submission.Failure](err); ok {
		fmt.Println(failure.Reason)
	}
	// Output: deadline
}

func ExampleOutcome_Status() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()

	now := must(session.Submit(ctx, s, Add{}))
	later := must(session.Submit(ctx, s, Add{}, submission.WithDelay(time.Hour)))
	fmt.Println("waiting for", must(now.Status(ctx)).Waiting)
	fmt.Println("waiting for", must(later.Status(ctx)).Waiting)
	// Output:
	// waiting for worker
	// waiting for time
}

func ExampleOutcome_Cancel() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()

	out := must(session.Submit(ctx, s, Add{}))
	check(out.Cancel(ctx))
	_, err := out.Wait(ctx)
	fmt.Println(errors.Is(err, submission.ErrCancelled))
	// Output: true
}

type Webhook struct{ task.NoResult }

func (Webhook) Type() string { return "webhook.send" }

func (Webhook) SubmitOptions() []submission.Option {
	return []submission.Option{submission.WithMaxAttempts(3), submission.WithBackoff(time.Millisecond, time.Second)}
}

// A task type sets its own defaults with SubmitOptions.
func ExampleOption() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.HandleNoResult(ex, func(context.Context, *task.Environment, Webhook) error {
		return errors.New("connection refused")
	})
	defer start(ex)()

	_, err := must(session.Submit(ctx, s, Webhook{})).Wait(ctx)
	if failure, ok := errors.AsType[*submission.Failure](err); ok {
		fmt.Println("attempt", failure.Attempt, failure.Message)
	}
	// Output: attempt 3 connection refused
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

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
