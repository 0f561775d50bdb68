package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/gridrun-go/gridrun/checkpoint"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid/embedded"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/task"
)

type Order struct{ task.Resumes[struct{}, string] }

func (Order) Type() string { return "shop.order" }

// The first attempt fails after the charge. The second does not charge again.
func ExampleStep() {
	ctx := context.Background()
	g := must(embedded.Open(ctx))
	defer g.Close()
	s := must(session.New(g))
	defer s.Close()
	ex := executor.NewGrid(g)
	executor.HandleResumable(ex, func(ctx context.Context, env *task.ResumableEnvironment[struct{}], _ Order) (string, error) {
		fmt.Println("attempt", env.Attempt())
		charge, err := checkpoint.Step(ctx, env, "charge", func(context.Context) (string, error) {
			fmt.Println("charging")
			return "ch_1", nil
		})
		if err != nil {
			return "", err
		}
		if env.Attempt() == 1 {
			return "", task.RetryAfter(time.Millisecond, errors.New("the warehouse is busy"))
		}
		return "shipped, paid by " + charge, nil
	})
	defer start(ex)()

	out := must(session.Submit(ctx, s, Order{}))
	fmt.Println(must(out.Wait(ctx)))
	// Output:
	// attempt 1
	// charging
	// attempt 2
	// shipped, paid by ch_1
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
