package tenants_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/admin"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	. "github.com/gridrun-go/gridrun/internal/suite"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

// hook returns the number of its attempt.
type hook struct{ task.Returns[int] }

func (hook) Type() string { return "hook.send" }

// probe matches the same patterns as hook does.
type probe struct{ task.Returns[int] }

func (probe) Type() string { return "hook.probe" }

type outcome = submission.Outcome[int]

// A run is a handler that has started, and returns what is sent to end.
type run struct {
	*task.Environment
	at  time.Time
	end chan error
}

type world struct {
	t       *testing.T
	grid    *grid.Grid
	session *session.ProcessingSession
	admin   *admin.Client
	started chan run
}

func newWorld(t *testing.T, g *grid.Grid) *world {
	operator, err := admin.New(g)
	Must(t, err)
	return &world{t: t, grid: g, session: NewSession(t, g), admin: operator, started: make(chan run, 10_000)}
}

// each runs test on both back ends with the poll off, so that a missed wake-up hangs it.
func each(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		test(t, newWorld(t, b.Open(gridtest.NoPoll(), grid.WithPartitions(4))))
	})
}

// everywhere is each, and a Cluster too.
func everywhere(t *testing.T, test func(*testing.T, *world)) {
	each(t, test)
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		gridtest.SkipIfShort(t, "it starts a Cluster")
		test(t, newWorld(t, gridtest.Open(t, gridtest.StartCluster(t).URL(), gridtest.NoPoll(), grid.WithPartitions(4))))
	})
}

func (w *world) handle(ctx context.Context, env *task.Environment) (int, error) {
	r := run{env, time.Now(), make(chan error, 1)}
	w.started <- r
	select {
	case err := <-r.end:
		return env.Attempt(), err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (w *world) start(ex executor.Executor) (stop func()) {
	executor.Handle(ex, func(ctx context.Context, env *task.Environment, _ hook) (int, error) { return w.handle(ctx, env) })
	executor.Handle(ex, func(ctx context.Context, env *task.Environment, _ probe) (int, error) { return w.handle(ctx, env) })
	executor.Handle(ex, RunSquare)
	return Start(w.t, ex)
}

// work starts workers, whose permits outlast the test.
func (w *world) work(workers, slots int) {
	for range workers {
		w.start(executor.NewGrid(w.grid, executor.WithConcurrency(slots), executor.WithGracePeriod(0), executor.WithLease(time.Minute)))
	}
}

func of(tenant string) submission.Option {
	if tenant == admin.NoTenant {
		return nil
	}
	return submission.WithTenant(tenant)
}

func (w *world) submit(tenant string, n int, options ...submission.Option) []*outcome {
	w.t.Helper()
	return SubmitAll(w.t, w.session, make([]hook, n), append(options, of(tenant))...)
}

func (w *world) next() run {
	w.t.Helper()
	return gridtest.Receive(w.t, w.started)
}

// expect returns the next n runs, which must be a tenant's.
func (w *world) expect(tenant string, n int) (runs []run) {
	w.t.Helper()
	for range n {
		runs = append(runs, w.next())
		WantEqual(w.t, "the tenant of a run", strings.Replace(tenant, admin.NoTenant, "", 1), runs[len(runs)-1].Tenant())
	}
	return runs
}

// finishNext ends the next n runs as they start, and counts them by tenant.
func (w *world) finishNext(n int) map[string]int {
	w.t.Helper()
	counts := map[string]int{}
	for range n {
		r := w.next()
		counts[r.Tenant()]++
		r.end <- nil
	}
	return counts
}

func finish(runs []run) {
	for _, r := range runs {
		r.end <- nil
	}
}

// expectQuiet lets another type through the workers, and fails if a run has started meanwhile.
func (w *world) expectQuiet() {
	w.t.Helper()
	for _, out := range SubmitAll(w.t, w.session, Squares(16), of("bystander"), submission.WithRetention(time.Minute)) {
		Result(w.t, out)
	}
	if len(w.started) > 0 {
		w.t.Fatalf("a task of tenant %q has started", w.next().Tenant())
	}
}

func (w *world) awaitWaiting(outs []*outcome, waiting submission.Waiting, n int) {
	w.t.Helper()
	gridtest.Eventually(w.t, "tasks to wait for "+string(waiting), func() bool {
		return n == len(slices.DeleteFunc(slices.Clone(outs), func(out *outcome) bool { return Status(w.t, out).Waiting != waiting }))
	})
}

func (w *world) limit(pattern, tenant string, limit admin.Limit) {
	w.t.Helper()
	Must(w.t, w.admin.SetTenantLimit(Patient(w.t), pattern, tenant, limit))
}

func (w *world) tenant(name string) admin.Tenant {
	w.t.Helper()
	tenant, err := w.admin.Tenant(Patient(w.t), name)
	Must(w.t, err)
	return tenant
}

// tenantKeys returns the names of the keys that only tenants need.
func (w *world) tenantKeys() []string {
	return slices.DeleteFunc(gridtest.Keys(w.t, w.grid), func(key string) bool {
		_, name, _ := strings.Cut(key, "}:")
		kind, _, _ := strings.Cut(name, ":")
		return !slices.Contains([]string{"ring", "ready", "holds", "tenants", "tenant-lists", "newcomers", "tenant-settings"}, kind)
	})
}

func (w *world) expectNothingLeft() {
	w.t.Helper()
	gridtest.Eventually(w.t, "the tenants to take no space", func() bool { return len(w.tenantKeys()) == 0 })
}
