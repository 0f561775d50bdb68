package schedule_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid/embedded"
	"github.com/gridrun-go/gridrun/schedule"
	"github.com/gridrun-go/gridrun/task"
)

type Report struct {
	task.NoResult
	Title string
}

func (Report) Type() string { return "report" }

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	g := must(embedded.Open(ctx))
	defer g.Close()

	check(schedule.Set(ctx, g, "nightly", schedule.Cron("30 2 * * *"), Report{Title: "sales"},
		schedule.WithZone("Europe/Paris"), schedule.WithSkipOverlap()))
	must(schedule.FireNow(ctx, g, "nightly")) // rather than wait for the night

	var once sync.Once
	ex := executor.NewGrid(g)
	executor.HandleNoResult(ex, func(_ context.Context, env *task.Environment, r Report) error {
		firing, _ := env.Firing()
		once.Do(func() { fmt.Println(r.Title, "report for schedule", firing.Schedule) })
		stop()
		return nil
	})
	check(ex.Run(ctx))
	// Output: sales report for schedule nightly
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
