package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

// The stages are the fan-out, the children, and all from the join on.
const stages, killsPerStage = 3, 3

// An unlucky task may be on every worker that is killed.
func (Checksum) SubmitOptions() []submission.Option { return Release{}.SubmitOptions() }
func (Release) SubmitOptions() []submission.Option {
	return []submission.Option{submission.WithMaxRecoveries(2 * stages * killsPerStage)}
}

// runSlowWorker prints a line for each run, and dawdles so that a kill may fall before or after its effects.
func runSlowWorker() {
	ctx := context.Background()
	g, err := grid.Open(ctx, os.Getenv("REDIS"))
	if err != nil {
		log.Fatal(err)
	}
	dawdle := func(next executor.HandlerFunc) executor.HandlerFunc {
		return func(ctx context.Context, env *task.Environment, t task.Raw) (any, error) {
			fmt.Println(env.Type(), env.ID(), env.PossibleDuplicate())
			time.Sleep(rand.N(20 * time.Millisecond))
			defer time.Sleep(rand.N(20 * time.Millisecond))
			return next(ctx, env, t)
		}
	}
	worker := executor.NewGrid(g, executor.WithConcurrency(4), executor.WithLease(time.Second), executor.WithMiddleware(dawdle))
	register(worker)
	log.Fatal(worker.Run(ctx))
}

func TestManifestIsRightOnAClusterWhoseWorkersAreKilled(t *testing.T) {
	t.Parallel()
	url := gridtest.StartCluster(t).URL()
	g := gridtest.Open(t, url)
	r, want := sample(t, 200)

	type start struct {
		worker *gridtest.Process
		line   string
	}
	var running sync.WaitGroup
	starts, workers := make(chan start), map[*gridtest.Process]bool{}
	hire := func() {
		worker := gridtest.StartProcess(t, "worker", map[string]string{"REDIS": url})
		workers[worker] = true
		running.Go(func() {
			for line := range worker.Lines() {
				select {
				case starts <- start{worker, line}:
				case <-t.Context().Done():
				}
			}
		})
	}
	t.Cleanup(running.Wait) // after the workers are killed
	for range 3 {
		hire()
	}
	ctx, ended := patience(t), make(chan error, 1)
	running.Go(func() { ended <- oversee(ctx, g, r, strings.NewReader("y\n"), io.Discard) })

	random, children, takeovers := rand.New(rand.NewPCG(1, 2)), map[string]bool{}, 0
	var kills [stages]int
	for {
		select {
		case s := <-starts:
			fields, stage, odds := strings.Fields(s.line), 0, 2 // the parent has few runs
			if fields[0] == (Checksum{}).Type() {
				children[fields[1]], stage, odds = true, 1, 30
			} else if len(children) > 0 {
				stage = 2
			}
			if fields[2] == "true" {
				takeovers++
			}
			if workers[s.worker] && kills[stage] < killsPerStage && random.IntN(odds) == 0 {
				s.worker.Kill()
				delete(workers, s.worker)
				kills[stage]++
				hire()
			}
		case err := <-ended:
			t.Logf("kills by stage %v, %d runs marked as possible duplicates", kills, takeovers)
			if err != nil || takeovers == 0 || len(children) > len(r.Files) {
				t.Errorf("ended with %v after %d takeovers, with %d children for %d files", err, takeovers, len(children), len(r.Files))
			}
			checkPublished(t, r, want)
			return
		}
	}
}
