package session_test

import (
	"context"
	"fmt"
	"log"
	"sync"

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

func ExampleSubmit() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.Handle(ex, add)
	defer start(ex)()

	out := must(session.Submit(ctx, s, Add{A: 19, B: 23}))
	fmt.Println(out.Wait(ctx))
	// Output: 42 <nil>
}

func ExampleSubmitAll() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.Handle(ex, add)
	defer start(ex)()

	for _, out := range must(session.SubmitAll(ctx, s, []Add{{A: 1, B: 2}, {A: 3, B: 4}})) {
		fmt.Println(must(out.Wait(ctx)))
	}
	// Output:
	// 3
	// 7
}

func ExampleAttach() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.Handle(ex, add)
	defer start(ex)()
	id := must(session.Submit(ctx, s, Add{A: 19, B: 23})).ID()

	other := must(session.New(g)) // in any process
	defer other.Close()
	out := must(session.Attach[Add](ctx, other, id))
	fmt.Println(out.Wait(ctx))
	// Output: 42 <nil>
}

func ExampleProcessingSession_List() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g, session.WithName("billing")))
	defer s.Close()
	must(session.Submit(ctx, s, Add{}, submission.WithID("march")))

	for status, err := range s.List(ctx) {
		check(err)
		fmt.Println(status.ID, status.Type, status.State)
	}
	// Output: march math.add submitted
}

func ExampleProcessingSession_Discard() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	id := must(session.Submit(ctx, s, Add{})).ID()

	fmt.Println(must(s.Exists(ctx, id)))
	check(s.Discard(ctx, id))
	fmt.Println(must(s.Exists(ctx, id)))
	// Output:
	// true
	// false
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
