package suite_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/admin"
	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/schedule"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

// topologyTour uses every feature with the same workers, session, sender and listener before and after a failover.
type topologyTour struct {
	s       *session.ProcessingSession
	fleet   *limitFleet
	sender  *event.Sender[int]
	heard   <-chan event.Event[int]
	firings atomic.Int64
	turns   sync.Map // by key, how many of its tasks have run
	rounds  int
}

const topologyKeys, topologyTurns = 12, 4

func newTopologyTour(t *testing.T, g *grid.Grid) *topologyTour {
	q := openNumbers(t, g)
	tour := &topologyTour{s: newSession(t, g), fleet: limitNewFleet(t, g), sender: q.NewSender(), heard: hearNumbers(t, q)}
	t.Cleanup(func() { must(t, tour.sender.Close()) })
	startBroods(t, g)
	tour.fleet.set(admin.Limit{Concurrency: 2})
	tour.fleet.allowed.Store(2)
	tour.fleet.work(2, executor.WithLease(4*time.Second))

	ex := executor.NewGrid(g)
	executor.HandleResumable(ex, func(_ context.Context, env *tallyEnv, _ tally) (int, error) {
		turns, _ := tour.turns.LoadOrStore(env.Key(), new(atomic.Int64))
		return int(turns.(*atomic.Int64).Add(1)), nil
	})
	executor.HandleNoResult(ex, func(context.Context, *task.Environment, chore) error {
		tour.firings.Add(1)
		return nil
	})
	start(t, ex)
	must(t, schedule.Set(patient(t), g, "chores", schedule.Every(time.Second), chore{}))
	return tour
}

func (tour *topologyTour) run(t *testing.T) {
	firings, before := tour.firings.Load(), tour.rounds*topologyTurns
	tour.rounds++

	for n, out := range submitAll(t, tour.s, squares(400)) {
		wantEqual(t, "a square", result(t, out), n*n)
	}
	wantEqual(t, "the number of children", result(t, submit(t, tour.s, brood{N: 50})), 50)

	for key := range topologyKeys {
		for turn, out := range submitAll(t, tour.s, make([]tally, topologyTurns), submission.WithKey(strconv.Itoa(key))) {
			wantEqual(t, "the turn of a task with a key", result(t, out), before+turn+1)
		}
	}

	var limited []*submission.Outcome[int]
	for range 6 {
		limited = append(limited, submit(t, tour.s, limitTask{}))
	}
	for range len(limited) / 2 {
		gridtest.Receive(t, tour.fleet.started)
		gridtest.Receive(t, tour.fleet.started)
		tour.fleet.finish <- struct{}{}
		tour.fleet.finish <- struct{}{}
	}
	for _, out := range limited {
		wantEqual(t, "the attempt of a limited task", result(t, out), 1)
	}

	for n := range topologyKeys * topologyTurns {
		must(t, tour.sender.Send(patient(t), strconv.Itoa(n%topologyKeys), before+n/topologyKeys))
	}
	must(t, tour.sender.Flush(patient(t)))
	heard := map[string]int{}
	for count := 0; count < topologyKeys*topologyTurns; {
		e := gridtest.Receive(t, tour.heard)
		if next := before + heard[e.Key]; e.Value >= next || !e.PossibleDuplicate {
			wantEqual(t, "the next event of key "+e.Key, e.Value, next)
			heard[e.Key]++
			count++
		}
	}

	gridtest.Eventually(t, "the schedule to fire", func() bool { return tour.firings.Load() > firings })
}

// acrossFailover tours before and after failOver, and checks that a submission from before is still there.
func acrossFailover(t *testing.T, url string, failOver func()) {
	g := gridtest.Open(t, url, grid.WithReplicaAcks(1, 2*time.Second), grid.WithPollInterval(500*time.Millisecond))
	tour := newTopologyTour(t, g)
	tour.run(t)
	kept := submitAll(t, tour.s, slices.Repeat([]echo{{Text: "kept"}}, 400))
	failOver()
	gridtest.Eventually(t, "the grid to answer", func() bool { return g.Ping(patient(t)) == nil })

	ex := executor.NewGrid(g)
	executor.Handle(ex, runEcho)
	start(t, ex)
	for _, out := range kept {
		wantEqual(t, "the result of a task from before the failover", result(t, out), "kept")
	}
	tour.run(t)
}

func TestEveryFeatureOutlivesAClusterFailover(t *testing.T) {
	t.Parallel()
	cluster := gridtest.StartReplicatedCluster(t)
	acrossFailover(t, cluster.URL(), func() {
		old := cluster.Primaries()[0]
		old.Kill()
		gridtest.Eventually(t, "a failover", func() bool { return len(cluster.Primaries()) == 3 })
		old.Restart()
		cluster.AwaitHealthy()
	})
}

func TestEveryFeatureOutlivesASentinelFailover(t *testing.T) {
	t.Parallel()
	sentinel := gridtest.StartSentinel(t)
	acrossFailover(t, sentinel.URL(), func() {
		old := sentinel.Primary()
		old.Kill()
		gridtest.Eventually(t, "a failover", func() bool { return sentinel.Primary() != old })
		old.Restart()
		sentinel.AwaitHealthy()
	})
}

func TestFreeSubmissionsSpreadEvenlyOverTheShardsThatAreUp(t *testing.T) {
	t.Parallel()
	cluster := gridtest.StartReplicatedCluster(t, "--cluster-replica-no-failover", "yes", "--appendonly", "yes")
	g := gridtest.Open(t, cluster.URL(), grid.WithNamespace("spread"))
	s, shards := newSession(t, g), cluster.Primaries()
	startSquares(t, g)

	const singles = 192
	wantSpread := func(over []*gridtest.Server) {
		t.Helper()
		before := make([]int, len(over))
		for i, shard := range over {
			before[i] = clusterRecords(t, shard, "spread")
		}
		for n := range singles {
			wantEqual(t, "a square", result(t, submit(t, s, square{N: n})), n*n)
		}
		for i, shard := range over {
			if got, share := clusterRecords(t, shard, "spread")-before[i], singles/len(over); got < share*3/4 || got > share*5/4 {
				t.Errorf("shard %d of %d took %d submissions, want about %d", i+1, len(over), got, share)
			}
		}
	}
	wantSpread(shards)

	shards[0].Kill()
	// The grid may have yet to learn of the outage.
	for n, out := range submitAll(t, s, squares(2048)) {
		wantEqual(t, "a square", result(t, out), n*n)
	}
	wantSpread(shards[1:])

	shards[0].Restart()
	cluster.AwaitHealthy()
	held := clusterRecords(t, shards[0], "spread")
	gridtest.Eventually(t, "the shard to be used again", func() bool {
		result(t, submit(t, s, square{}))
		return clusterRecords(t, shards[0], "spread") > held
	})
}
