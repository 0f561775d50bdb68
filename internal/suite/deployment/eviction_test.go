package deployment_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/admin"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/internal/store"
	. "github.com/gridrun-go/gridrun/internal/suite"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

func startVolatile(t *testing.T) *gridtest.Server {
	return gridtest.StartRedis(t, "--maxmemory-policy", "volatile-lru")
}

// evict has Redis evict all that its policy allows, by making it full for a moment.
func evict(t *testing.T, server *gridtest.Server) {
	t.Helper()
	ctx, client := Patient(t), server.Client()
	Must(t, client.Set(ctx, "canary", "", time.Hour).Err())
	Must(t, client.ConfigSet(ctx, "maxmemory", "1").Err())
	gridtest.Eventually(t, "the eviction", func() bool { return strings.Contains(client.Info(ctx, "keyspace").Val(), "expires=0") })
	Must(t, client.ConfigSet(ctx, "maxmemory", "0").Err())
}

func TestAResentSubmitIsRecognisedAfterEviction(t *testing.T) {
	t.Parallel()
	server := startVolatile(t)
	var runs atomic.Int64
	worker := gridtest.Open(t, server.URL())
	ex := executor.NewGrid(worker)
	executor.HandleNoResult(ex, func(context.Context, *task.Environment, Chore) error {
		runs.Add(1)
		return nil
	})
	Start(t, ex)
	operator, err := admin.New(worker)
	Must(t, err)
	isIdle := func() bool {
		overview, err := operator.Overview(Patient(t))
		Must(t, err)
		return overview.Totals.Done > 0 && overview.Backlog()+overview.Counts[admin.StateExecuting] == 0
	}

	var hasEvicted atomic.Bool
	proxy := gridtest.NewProxy(t, server.Addr())
	s := NewSession(t, gridtest.Open(t, proxy.URL()))
	DropScriptReplies(t, proxy, "submit", func(string) bool { return !hasEvicted.Load() })
	submitted := make(chan error, 1)
	go func() {
		_, err := session.Submit(Patient(t), s, Chore{}, submission.WithRetention(0))
		submitted <- err
	}()
	gridtest.Eventually(t, "the first run", isIdle)
	evict(t, server)
	hasEvicted.Store(true)
	Must(t, gridtest.Receive(t, submitted))
	gridtest.Eventually(t, "any second run", isIdle)
	WantEqual(t, "the runs", runs.Load(), 1)
}

func TestAnIDStaysTakenAfterEviction(t *testing.T) {
	t.Parallel()
	server := startVolatile(t)
	g := gridtest.Open(t, server.URL())
	s := NewSession(t, g)
	StartSquares(t, g)
	submit := func() *submission.Outcome[int] {
		return Submit(t, s, Square{}, submission.WithID("once"), submission.WithUniqueFor(time.Hour), submission.WithRetention(0))
	}
	submit()
	gridtest.Eventually(t, "the task to go", func() bool { return !Exists(t, s, "once") })
	evict(t, server)
	again := submit()
	WantEqual(t, "whether it is a duplicate", again.Duplicate(), true)
	Must(t, again.Discard(Patient(t)))
	WantEqual(t, "whether it is one after a discard", submit().Duplicate(), false)
}

func TestLimitsHoldAfterEviction(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]admin.Limit{"concurrency": {Concurrency: 2}, "rate": {Rate: 1, Per: time.Hour, Burst: 2}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := startVolatile(t)
			f := NewLimitFleet(t, gridtest.Open(t, server.URL()))
			f.Set(limit)
			outs := f.Submit(5)
			f.Work(1)
			f.AwaitStarts(2)
			evict(t, server)
			f.Work(1)
			f.WantLeased(outs, 2)
			overview, err := f.Admin.Overview(Patient(t))
			Must(t, err)
			WantEqual(t, "the tasks that the limit would let start", overview.Startable, 0)
			close(f.Finish)
		})
	}
}

func TestTheLockOfCappedQueuesOutlastsAnEviction(t *testing.T) {
	t.Parallel()
	server := startVolatile(t)
	c, script := (*conn.Conn)(gridtest.Open(t, server.URL())), store.Scripts.MustLink("admission")
	holds := func(token string, lease time.Duration) bool {
		reply, err := c.Run(Patient(t), 0, script, token, lease.Milliseconds())
		Must(t, err)
		return conn.Int(reply) == 1
	}
	WantEqual(t, "whether the first has the lock", holds("first", time.Hour), true)
	evict(t, server)
	WantEqual(t, "whether the second has it too", holds("second", time.Hour), false)
	holds("first", 0)
	WantEqual(t, "whether the second has it once it is freed", holds("second", time.Millisecond), true)
	gridtest.Eventually(t, "the lock to lapse", func() bool { return holds("third", time.Hour) })
}

func TestFailureHandlersStayRegisteredAfterEviction(t *testing.T) {
	t.Parallel()
	server := startVolatile(t)
	g := gridtest.Open(t, server.URL(), grid.WithPartitions(1))
	hooks := (*conn.Conn)(g).Prefix(0) + "hooks"
	// The original release gives the key a lifetime.
	Must(t, server.Client().Do(t.Context(), "ZADD", hooks, 1, "x").Err())
	Must(t, server.Client().Expire(t.Context(), hooks, time.Hour).Err())
	ex := executor.NewGrid(g)
	executor.HandleFailure(ex, "*", func(context.Context, task.Raw, *submission.Failure) error { return nil })
	stop := Start(t, ex)
	gridtest.Eventually(t, "the handler", func() bool { return server.Client().ZScore(t.Context(), hooks, ":*").Err() == nil })
	stop()
	evict(t, server)
	Must(t, server.Client().ZScore(t.Context(), hooks, ":*").Err())
}

func TestAnEventQueueKeepsItsOwnerAndSendersAfterEviction(t *testing.T) {
	t.Parallel()
	server := startVolatile(t)
	var hasEvicted atomic.Bool
	proxy := gridtest.NewProxy(t, server.Addr())
	ctx, g := Patient(t), gridtest.Open(t, server.URL(), grid.WithPartitions(1))
	queue, _ := QueueAndSender(t, g)
	_, sender := QueueAndSender(t, gridtest.Open(t, proxy.URL()))
	heard := ListenToQueue(t, queue)
	Must(t, errors.Join(sender.Send(ctx, "key", 0), sender.Flush(ctx))) // loads the script
	gridtest.Receive(t, heard)
	proxy.DropReplies(func(command []string) bool { return command[0] == "evalsha" && !hasEvicted.Load() })
	Must(t, sender.Send(ctx, "key", 1))
	WantEqual(t, "the first event", gridtest.Receive(t, heard), 1)

	ownerKey := (*conn.Conn)(g).Prefix(0) + "events:numbers:owner"
	owner, err := server.Client().Get(ctx, ownerKey).Result()
	Must(t, err)
	evict(t, server)
	hasEvicted.Store(true)
	Must(t, errors.Join(sender.Flush(ctx), sender.Send(ctx, "key", 2), sender.Flush(ctx)))
	WantEqual(t, "the next event", gridtest.Receive(t, heard), 2)
	WantEqual(t, "the events that were stored", server.Client().HGet(ctx, (*conn.Conn)(g).Prefix(0)+"events:numbers:0:state", "last").Val(), "3")
	WantEqual(t, "the owner's token", server.Client().Get(ctx, ownerKey).Val(), owner)
}
