package isolation_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/admin"
	"github.com/gridrun-go/gridrun/checkpoint"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/internal/store"
	. "github.com/gridrun-go/gridrun/internal/suite"
	"github.com/gridrun-go/gridrun/internal/taskspec"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

// startSpawner runs tallies that spawn n echoes of the text, and return how many came back whole. It gives the
// children only on the first run, as a handler may.
func startSpawner(t *testing.T, g *grid.Grid, n int, text string, options ...submission.Option) {
	StartTally(t, g, func(ctx context.Context, env *TallyEnv) (whole int, _ error) {
		var echoes []Echo
		if !env.Resuming() {
			echoes = slices.Repeat([]Echo{{Text: text}}, n)
		}
		children, err := task.Spawn(env, "echoes", echoes, append(options, submission.WithRetention(0))...).Wait(ctx)
		for _, child := range children {
			if child.Result == strconv.Itoa(len(text)) {
				whole++
			}
		}
		return whole, err
	})
}

// startMeasuring runs echoes that return the length of their text, and counts their runs.
func startMeasuring(t *testing.T, g *grid.Grid) *atomic.Int64 {
	var runs atomic.Int64
	ex := executor.NewGrid(g, executor.WithConcurrency(128))
	executor.Handle(ex, func(_ context.Context, _ *task.Environment, e Echo) (string, error) {
		runs.Add(1)
		return strconv.Itoa(len(e.Text)), nil
	})
	Start(t, ex)
	return &runs
}

func TestSpawnsWaitForRoomInAFullRedis(t *testing.T) {
	t.Parallel()
	gridtest.SkipIfShort(t, "parents wait for room")
	for name, c := range map[string]struct{ parents, children int }{"small": {80, 20}, "staged": {16, 100}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const limit = 16 << 20 // half of which Redis 8 counts for the scripts
			server := gridtest.StartRedis(t, "--maxmemory", strconv.Itoa(limit))
			g := gridtest.Open(t, server.URL(), grid.WithPartitions(2))
			outs := SubmitAll(t, NewSession(t, g), make([]Tally, c.parents))
			startSpawner(t, g, c.children, strings.Repeat("x", 15<<10))
			awaitDiagnosis(t, g, "no room for the children")

			runs := startMeasuring(t, g)
			for _, out := range outs {
				WantEqual(t, "a parent's whole children", Result(t, out), c.children)
				WantEqual(t, "its attempt", Status(t, out).Attempt, 1)
			}
			WantEqual(t, "the runs of children", int(runs.Load()), c.parents*c.children)
			stats, err := server.Client().Do(Patient(t), "memory", "stats").Result()
			Must(t, err)
			memory := stats.(map[any]any)
			// A server that counts what Lua holds counts its garbage too, so its peak says nothing of the data.
			if peak := memory["peak.allocated"].(int64); memory["script.VMs"] == nil && peak > 2*limit {
				t.Errorf("Redis grew to %d bytes, with a limit of %d", peak, limit)
			}
		})
	}
}

func TestChildrenThatFillRedisCanStillSpawnALittle(t *testing.T) {
	t.Parallel()
	server := gridtest.StartRedis(t, "--maxmemory-policy", "volatile-lru")
	g := gridtest.Open(t, server.URL())
	StartTally(t, g, func(ctx context.Context, env *TallyEnv) (int, error) {
		children, err := task.Spawn(env, "parents", []ParentOfSquares{{N: 2}}, submission.WithID("child")).Wait(ctx)
		return len(children), err
	})
	s := NewSession(t, g)
	root := Submit(t, s, Tally{})
	gridtest.Eventually(t, "the child", func() bool { return Exists(t, s, "child") })
	Must(t, server.Client().ConfigSet(Patient(t), "maxmemory", "1").Err())
	StartParentsOfSquares(t, g)
	WantEqual(t, "the root's result", Result(t, root), 1)
	WantEqual(t, "the accounts of that little, which no eviction may reset", len(server.Client().Keys(Patient(t), "*:overdraft").Val()), 1)
}

func TestALargeSpawnTravelsInSmallCalls(t *testing.T) {
	t.Parallel()
	const children = 1000
	proxy := gridtest.NewProxy(t, gridtest.StartRedis(t).Addr())
	var largest atomic.Int64
	proxy.Tamper(func(command []string) gridtest.Mishap {
		largest.Store(max(largest.Load(), int64(len(strings.Join(command, "")))))
		return gridtest.Mishap{}
	})
	g := gridtest.Open(t, proxy.URL())
	long := strings.Repeat("x", 1000)
	startSpawner(t, g, children, "x", submission.WithAttributes(map[string]string{"a": long, "b": long, "c": long, "d": long}))
	runs := startMeasuring(t, g)
	WantEqual(t, "the whole children", Result(t, Submit(t, NewSession(t, g), Tally{})), children)
	WantEqual(t, "the runs of children", runs.Load(), children)
	if largest.Load() > 1<<20 {
		t.Errorf("one call had %d bytes", largest.Load())
	}
}

// stageSpawn claims the only tally as a worker that will die, and stages a round of large children. It returns the
// report that would commit them.
func stageSpawn(t *testing.T, st *store.Store, children int, lease time.Duration) *store.Report {
	t.Helper()
	token := store.NewToken("dead")
	claimed, err := st.Claim(Patient(t), store.ClaimRequest{
		Asks: []store.Ask{{Lane: format.Lane{Type: "tally"}, Most: 1}}, Token: token, Lease: lease, Obeyed: st.Routes(),
	})
	Must(t, err)
	spec, err := taskspec.New(st.Conn().Values(), Echo{Text: largeText}, []submission.Option{})
	Must(t, err)
	state := []byte{spec.Payload[0], 0} // the codec's mark, and a zero
	round := st.NewRound(nil, work.Ref{ID: claimed[0].ID, Born: claimed[0].Born}, state,
		[]work.Group{{Name: "echoes", Children: slices.Repeat([]work.Spec{spec}, children)}})
	commit := round.Reports(func(part *store.Report) bool {
		part.ID, part.Token = claimed[0].ID, token
		return send(t, st, part)
	})
	WantEqual(t, "whether the round is staged", round.IsStaged(), true)
	commit.ID, commit.Token = claimed[0].ID, token
	return commit
}

var largeText = strings.Repeat("x", 100<<10)

func send(t *testing.T, st *store.Store, report *store.Report) bool {
	answer := make(chan bool, 1)
	report.Answer = func(applied bool, _ error) { answer <- applied }
	st.Report(0, report)
	return gridtest.Receive(t, answer)
}

func TestAStagedSpawnIsSubmittedOnceWheneverItsWorkerDies(t *testing.T) {
	t.Parallel()
	const children = 8
	for _, when := range []string{"before the commit", "after the commit", "after the commit and a cancel"} {
		t.Run(when, func(t *testing.T) {
			EachGrid(t, func(t *testing.T, g *grid.Grid, s *session.ProcessingSession) {
				st := store.New((*conn.Conn)(g))
				defer st.Close(nil)
				out := Submit(t, s, Tally{})
				commit := stageSpawn(t, st, children, 2*time.Second)
				if when != "before the commit" {
					WantEqual(t, "whether the commit applied", send(t, st, commit), true)
				}
				if when == "after the commit and a cancel" {
					Must(t, out.Cancel(Patient(t)))
					Must(t, newOperator(t, g).Apply(Patient(t), admin.Retry, out.ID()))
					startSpawner(t, g, children, largeText)
					WantEqual(t, "the children that ran", Result(t, out), 0)
				} else {
					startSpawner(t, g, children, largeText)
					runs := startMeasuring(t, g)
					WantEqual(t, "the whole children", Result(t, out), children)
					WantEqual(t, "the runs of children", runs.Load(), children)
				}
				gridtest.Eventually(t, "no staged part to be left", func() bool {
					return !slices.ContainsFunc(gridtest.Keys(t, g), func(key string) bool { return strings.Contains(key, ":spawn") })
				})
			}, grid.WithPartitions(1))
		})
	}
}

func TestEffectsForAShardThatIsDownAreNotReadAgain(t *testing.T) {
	t.Parallel()
	const children = 1500
	cluster := gridtest.StartLossTolerantCluster(t)
	g := gridtest.Open(t, cluster.URL(), grid.WithPartitions(3))
	c, s, servers := (*conn.Conn)(g), NewSession(t, g), cluster.Servers()
	idIn := func(partition int) submission.Option {
		return submission.WithID(submission.ID(format.NewID(partition, 3)))
	}
	startSpawner(t, g, children, "x")
	Submit(t, s, Tally{}, idIn(1)) // partition 1 is on the last shard
	gridtest.Eventually(t, "the children", func() bool {
		overview, err := newOperator(t, g).Overview(Patient(t))
		Must(t, err)
		return overview.Counts[admin.StateReady] == children
	})
	servers[2].Kill()
	healthy := servers[:2]

	startMeasuring(t, g)
	awaitDiagnosis(t, g, "for partition 1")
	reads := func() int { return commandCalls(t, healthy[0], "xrange") + commandCalls(t, healthy[1], "xrange") }
	readsBefore, callsBefore := reads(), scriptCalls(t, healthy...)
	gridtest.Eventually(t, "several rounds of upkeep", func() bool { return scriptCalls(t, healthy...) > callsBefore+40 })
	if again := reads() - readsBefore; again > 100 {
		t.Errorf("the logs' entries were read %d more times", again)
	}

	// An effect between healthy partitions passes those that wait.
	ex := executor.NewGrid(g)
	executor.Handle(ex, RunSquare)
	executor.HandleResumable(ex, func(ctx context.Context, env *TallyEnv, _ ParentOfSquares) (int, error) {
		children, err := task.Spawn(env, "one", Squares(1), idIn(2)).Wait(ctx)
		return len(children), err
	})
	Start(t, ex)
	WantEqual(t, "a healthy parent's result", Result(t, Submit(t, s, ParentOfSquares{}, idIn(0))), 1)
	if waiting := c.Client().XLen(Patient(t), c.Prefix(0)+"outbox").Val(); waiting < children/10 {
		t.Errorf("only %d effects wait in partition 0", waiting)
	}
}

func TestCallsGrowInStepWithWhatAResumedHandlerReadsAgain(t *testing.T) {
	t.Parallel()
	const rounds = 80
	for name, round := range map[string]func(ctx context.Context, env *TallyEnv, n int) error{
		"steps": func(ctx context.Context, env *TallyEnv, n int) error {
			_, err := checkpoint.Step(ctx, env, strconv.Itoa(n), func(context.Context) (int, error) { return n, nil })
			return err
		},
		"children": func(ctx context.Context, env *TallyEnv, n int) error {
			_, err := task.Spawn(env, strconv.Itoa(n), Squares(1)).Wait(ctx)
			return err
		},
		"signals": func(ctx context.Context, env *TallyEnv, n int) error {
			_, err := SignalledNumber.WaitNth(ctx, env, n, 0)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := gridtest.StartRedis(t)
			g := gridtest.Open(t, server.URL(), grid.WithPartitions(1))
			s := NewSession(t, g)
			out := Submit(t, s, Tally{})
			for n := range rounds {
				Must(t, session.Signal(Patient(t), s, out.ID(), SignalledNumber, n))
			}
			StartSquares(t, g)
			StartTally(t, g, func(ctx context.Context, env *TallyEnv) (int, error) {
				for n := range rounds {
					if err := round(ctx, env, n); err != nil {
						return 0, err
					}
					if n == env.State {
						env.State++
						return 0, env.Yield(0)
					}
				}
				return env.State, nil
			})
			WantEqual(t, "the rounds", Result(t, out), rounds)
			if calls := scriptCalls(t, server); calls > 30*rounds {
				t.Errorf("%d rounds took %d calls", rounds, calls)
			}
		})
	}
}
