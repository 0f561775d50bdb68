package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gridrun-go/gridrun/internal/store"
)

// GridQueue is the name, in this package, of the queue that GridExecutors take from.
const GridQueue = ""

// State is a submission's state, with submission.StateSubmitted told apart into three.
type State string

// The states.
const (
	StateReady     State = "ready"
	StateDelayed   State = "delayed"
	StateBlocked   State = "blocked" // behind its key
	StateExecuting State = "executing"
	StateSuspended State = "suspended"
	StateRetrying  State = "retrying"
	StateDone      State = "done"
	StateFailed    State = "failed"
	StateCancelled State = "cancelled"
)

// States returns all states, in the order of a submission's life.
func States() []State {
	return []State{StateReady, StateDelayed, StateBlocked, StateExecuting, StateSuspended, StateRetrying, StateDone, StateFailed, StateCancelled}
}

// Overview is what a namespace's counters say of its tasks.
type Overview struct {
	Stats
	Queues     []Queue          // by name, so the grid's comes first
	Partitions []PartitionStats // by number
}

// Queue is a queue that is registered or paused, or has had tasks.
type Queue struct {
	Name   string
	Paused bool
	Stats
	Types []TaskType // by name
}

// TaskType is one type's tasks within a queue.
type TaskType struct {
	Name string
	// Unhandled says that it has unfinished tasks, and that no live executor takes them.
	Unhandled bool
	Stats
}

// PartitionStats is what one partition holds.
type PartitionStats struct {
	Counts map[State]int
}

// Stats describes a set of tasks.
type Stats struct {
	Counts    map[State]int // that are stored now
	OldestAge time.Duration // the longest that one has been ready without starting
	Totals    Totals

	// Over the last 30 to 60 seconds. They are 0 while no executor or session does upkeep.
	DonePerSecond, FailedPerSecond float64
}

// Totals only grow, for as long as the namespace lasts.
type Totals struct {
	Done, Failed, Cancelled int64
	Retried                 int64 // attempts that failed and were followed by another
	Recovered               int64 // runs taken over from dead workers
	// RanSeconds and WaitedSeconds sum Status.Ran and Status.Waited over the submissions that have ended.
	RanSeconds, WaitedSeconds float64
}

// Backlog returns the number of tasks that are unfinished and not executing.
func (s Stats) Backlog() int {
	return s.Counts[StateReady] + s.Counts[StateDelayed] + s.Counts[StateBlocked] + s.Counts[StateSuspended] + s.Counts[StateRetrying]
}

// MeanRan returns how long a submission that has ended ran, on average.
func (t Totals) MeanRan() time.Duration { return t.mean(t.RanSeconds) }

// MeanWaited returns how long a submission that has ended waited, on average.
func (t Totals) MeanWaited() time.Duration { return t.mean(t.WaitedSeconds) }

func (t Totals) mean(seconds float64) time.Duration {
	return time.Duration(seconds / float64(max(t.Done+t.Failed+t.Cancelled, 1)) * float64(time.Second))
}

func newStats() Stats { return Stats{Counts: map[State]int{}} }

func (s *Stats) add(other Stats) {
	for state, n := range other.Counts {
		s.Counts[state] += n
	}
	s.OldestAge = max(s.OldestAge, other.OldestAge)
	s.DonePerSecond += other.DonePerSecond
	s.FailedPerSecond += other.FailedPerSecond
	t, o := &s.Totals, other.Totals
	t.Done, t.Failed, t.Cancelled = t.Done+o.Done, t.Failed+o.Failed, t.Cancelled+o.Cancelled
	t.Retried, t.Recovered = t.Retried+o.Retried, t.Recovered+o.Recovered
	t.RanSeconds, t.WaitedSeconds = t.RanSeconds+o.RanSeconds, t.WaitedSeconds+o.WaitedSeconds
}

func statsOf(h *store.History) Stats {
	return Stats{
		OldestAge: h.OldestAge, DonePerSecond: h.PerSecond["done"], FailedPerSecond: h.PerSecond["failed"],
		Totals: Totals{
			Done: h.Totals["done"], Failed: h.Totals["failed"], Cancelled: h.Totals["cancelled"],
			Retried: h.Totals["retried"], Recovered: h.Totals["recovered"],
			RanSeconds: float64(h.Totals["ran"]) / 1000, WaitedSeconds: float64(h.Totals["waited"]) / 1000,
		},
	}
}

// Overview reads counters alone, so it takes the same time however many tasks there are.
func (c *Client) Overview(ctx context.Context) (Overview, error) {
	var (
		counts    []store.Count
		histories map[store.Kind]*store.History
		executors []store.Executor
		routes    *store.Routes
	)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { counts, err = c.store.Counts(ctx); return err })
	group.Go(func() (err error) { histories, err = c.store.Histories(ctx); return err })
	group.Go(func() (err error) { executors, err = c.store.Executors(ctx); return err })
	group.Go(func() (err error) { routes, err = c.store.LoadRoutes(ctx, 0); return err })
	if err := group.Wait(); err != nil {
		return Overview{}, err
	}

	o := Overview{Stats: newStats()}
	for range c.store.Conn().Partitions() {
		o.Partitions = append(o.Partitions, PartitionStats{Counts: map[State]int{}})
	}
	for _, q := range routes.Queues {
		o.queue(q.Name)
	}
	for _, name := range routes.Paused {
		o.queue(name).Paused = true
	}
	o.queue(GridQueue)
	for kind, history := range histories {
		o.add(kind, statsOf(history))
	}
	for _, count := range counts {
		o.Partitions[count.Partition].Counts[State(count.Phase)] += count.N
		t := o.add(store.Kind{Queue: count.Lane.Queue, Type: count.Lane.Type}, Stats{Counts: map[State]int{State(count.Phase): count.N}})
		if !count.State.Final() && count.Lane.Role == store.RoleTask {
			t.Unhandled = !slices.ContainsFunc(executors, func(e store.Executor) bool { return e.Serves(count.Lane) })
		}
	}
	return o, nil
}

func (o *Overview) queue(name string) *Queue {
	i, found := slices.BinarySearchFunc(o.Queues, name, func(q Queue, name string) int { return cmp.Compare(q.Name, name) })
	if !found {
		o.Queues = slices.Insert(o.Queues, i, Queue{Name: name, Stats: newStats()})
	}
	return &o.Queues[i]
}

func (o *Overview) add(kind store.Kind, stats Stats) *TaskType {
	q := o.queue(kind.Queue)
	i, found := slices.BinarySearchFunc(q.Types, kind.Type, func(t TaskType, name string) int { return cmp.Compare(t.Name, name) })
	if !found {
		q.Types = slices.Insert(q.Types, i, TaskType{Name: kind.Type, Stats: newStats()})
	}
	o.Stats.add(stats)
	q.add(stats)
	q.Types[i].add(stats)
	return &q.Types[i]
}
