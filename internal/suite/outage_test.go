package suite_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/executor"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/schedule"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

// outageLog keeps the lines that a grid logs.
type outageLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *outageLog) option() grid.Option {
	return grid.WithLogger(slog.New(slog.NewTextHandler(l, nil)))
}

func (l *outageLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

func (l *outageLog) with(text string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.lines), func(line string) bool { return !strings.Contains(line, text) })
}

// outageTries is a go-redis hook that counts commands.
type outageTries struct{ atomic.Int64 }

func (*outageTries) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*outageTries) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (n *outageTries) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "evalsha" {
			n.Add(1)
		}
		return next(ctx, cmd)
	}
}

// outageScene has one loop on a grid that loses Redis, and a second grid that never does.
type outageScene struct {
	cutOff, healthy *grid.Grid
	proxy           *gridtest.Proxy
	log             outageLog
	tries           outageTries
}

func newOutageScene(t *testing.T) *outageScene {
	server := gridtest.StartRedis(t)
	o := &outageScene{healthy: gridtest.Open(t, server.URL(), grid.WithPartitions(2)), proxy: gridtest.NewProxy(t, server.Addr())}
	target, err := conn.ParseURL(o.proxy.URL())
	must(t, err)
	newClient := target.NewClient
	target.NewClient = func(poolSize int) redis.UniversalClient {
		client := newClient(poolSize)
		client.AddHook(&o.tries)
		return client
	}
	cfg, err := conn.NewConfig([]grid.Option{o.log.option(), grid.WithPollInterval(200 * time.Millisecond)})
	must(t, err)
	cfg.RetryLimit = time.Nanosecond // a call gets one try, so retrying and pausing are up to the loops
	c, err := conn.Open(t.Context(), target, cfg)
	must(t, err)
	o.cutOff = (*grid.Grid)(c)
	t.Cleanup(func() {
		must(t, c.Close())
		if t.Failed() {
			t.Log(o.log.with(""))
		}
	})
	return o
}

// endure takes Redis away, calls meanwhile, and brings Redis back once activity has failed many times.
func (o *outageScene) endure(t *testing.T, activity string, meanwhile func()) {
	t.Helper()
	const (
		enoughTries   = 200
		mostPerSecond = 500 // a loop that does not pause makes many thousands
	)
	o.proxy.Down()
	meanwhile()
	gridtest.Eventually(t, "a warning about "+activity, func() bool { return len(o.log.with(activity+" failed")) > 0 })
	began, before := time.Now(), o.tries.Load()
	gridtest.Eventually(t, "more tries", func() bool { return o.tries.Load() >= before+enoughTries || time.Since(began) > 2*time.Second })
	tries, took := o.tries.Load()-before, time.Since(began)
	if tries < 2 || float64(tries) > mostPerSecond*took.Seconds() {
		t.Errorf("%d tries in %v, want several and at most %d a second", tries, took, mostPerSecond)
	}
	for _, line := range o.log.with("") {
		_, message, _ := strings.Cut(line, `msg="`)
		message, _, _ = strings.Cut(message, `"`)
		// A reply that was on its way when Redis went can end the outage once.
		late := min(len(o.log.with(strings.Replace(message, "failed; retrying", "works again", 1))), 1)
		if n := len(o.log.with(message)); n > 1+late {
			t.Errorf("%d lines say %q", n, message)
		}
	}
	o.proxy.Up()
	gridtest.Eventually(t, "the end of the outage in the log", func() bool { return len(o.log.with(activity+" works again")) > 0 })
}

func outageQueue(t *testing.T, g *grid.Grid) (*event.Queue[int], *event.Sender[int]) {
	queue, err := event.Open[int](patient(t), g, "numbers")
	must(t, err)
	sender := queue.NewSender()
	t.Cleanup(func() { must(t, sender.Close()) })
	return queue, sender
}

// outageListen delivers events until the test ends, without flagged repeats. It fails negative ones.
func outageListen(t *testing.T, queue *event.Queue[int], options ...event.ListenOption) <-chan int {
	heard, stopped := make(chan int, 100), make(chan error, 1)
	go func() {
		var seen sync.Map
		stopped <- queue.Listen(t.Context(), func(_ context.Context, b *event.Batch[int]) error {
			for _, e := range b.Events {
				if e.Value < 0 {
					return e.Fail(errors.New("negative"))
				}
				if _, again := seen.LoadOrStore(e.ID, true); !again || !e.PossibleDuplicate {
					heard <- e.Value
				}
			}
			return nil
		}, options...)
	}()
	t.Cleanup(func() { must(t, gridtest.Receive(t, stopped)) })
	return heard
}

func TestAWorkerOutlivesAnOutage(t *testing.T) {
	t.Parallel()
	o := newOutageScene(t)
	s := newSession(t, o.healthy)
	startSquares(t, o.cutOff)
	result(t, submit(t, s, square{}))
	var out *submission.Outcome[int]
	o.endure(t, "looking for work", func() { out = submit(t, s, square{N: 3}) })
	wantEqual(t, "the result", result(t, out), 9)
}

func TestAWaitOutlivesAnOutage(t *testing.T) {
	t.Parallel()
	o := newOutageScene(t)
	out := submit(t, newSession(t, o.cutOff), square{N: 3})
	waited := make(chan error, 1)
	go func() {
		_, err := out.Wait(t.Context())
		waited <- err
	}()
	o.endure(t, "reading outcomes", func() { startSquares(t, o.healthy) })
	must(t, gridtest.Receive(t, waited))
	wantEqual(t, "the result", result(t, out), 9)
}

func TestACallableThatEndsInAnOutageKeepsItsResult(t *testing.T) {
	t.Parallel()
	o := newOutageScene(t)
	started, finish := make(chan struct{}), make(chan struct{})
	out := submit(t, newSession(t, o.cutOff), submission.Func(func(context.Context) (int, error) {
		close(started)
		<-finish
		return 7, nil
	}))
	gridtest.Receive(t, started)
	o.endure(t, "renewing leases", func() { close(finish) })
	wantEqual(t, "the result", result(t, out), 7)
	stored, err := session.AttachAny[int](patient(t), newSession(t, o.healthy), out.ID())
	must(t, err)
	wantEqual(t, "the stored result", result(t, stored), 7)
}

func TestASenderOutlivesAnOutage(t *testing.T) {
	t.Parallel()
	o := newOutageScene(t)
	_, sender := outageQueue(t, o.cutOff)
	queue, _ := outageQueue(t, o.healthy)
	heard := outageListen(t, queue)
	must(t, sender.Send(patient(t), "key", 1))
	must(t, sender.Flush(patient(t)))
	o.endure(t, "sending events", func() {
		must(t, sender.Send(patient(t), "key", 2))
		must(t, sender.Send(patient(t), "key", 3))
	})
	for i := range 3 {
		wantEqual(t, "the event", gridtest.Receive(t, heard), i+1)
	}
	must(t, sender.Flush(patient(t)))
}

func TestAnEventListenerOutlivesAnOutage(t *testing.T) {
	t.Parallel()
	o := newOutageScene(t)
	queue, _ := outageQueue(t, o.cutOff)
	_, sender := outageQueue(t, o.healthy)
	heard := outageListen(t, queue, event.WithLease(time.Second))
	must(t, sender.Send(patient(t), "key", 1))
	wantEqual(t, "the first event", gridtest.Receive(t, heard), 1)
	o.endure(t, "listening to events", func() { must(t, sender.Send(patient(t), "key", 2)) })
	wantEqual(t, "the second event", gridtest.Receive(t, heard), 2)
}

func TestAScheduleOutlivesAnOutage(t *testing.T) {
	t.Parallel()
	o := newOutageScene(t)
	ex, fired := executor.NewGrid(o.cutOff), make(chan time.Time, 100)
	executor.HandleNoResult(ex, func(_ context.Context, env *task.Environment, _ chore) error {
		firing, _ := env.Firing()
		fired <- firing.Time
		return nil
	})
	must(t, schedule.Set(patient(t), o.healthy, "tick", schedule.Every(time.Second), chore{}, schedule.WithMissed(schedule.FireAll)))
	start(t, ex)
	first := gridtest.Receive(t, fired)
	o.endure(t, "looking for work", func() {})

	owed := map[int64]bool{}
	for at, last := first.Unix()+1, time.Now().Unix()+1; at <= last; at++ {
		owed[at] = true
	}
	for len(owed) > 0 {
		delete(owed, gridtest.Receive(t, fired).Unix())
	}
}

// These two are not parallel, because they look at every goroutine of the process.

func TestCloseLeavesNoGoroutineOrConnection(t *testing.T) {
	server := gridtest.StartRedis(t)
	clients := func() int {
		list, err := server.Client().ClientList(t.Context()).Result()
		must(t, err)
		return strings.Count(list, "\n")
	}
	before, others := clients(), goleak.IgnoreCurrent()
	t.Run("use and close", func(t *testing.T) { accessTour(t, gridtest.Open(t, server.URL())) })
	goleak.VerifyNone(t, others)
	gridtest.Eventually(t, "the end of the grid's connections", func() bool { return clients() == before })
}

func TestCloseInAnOutageLeavesNoGoroutine(t *testing.T) {
	server, others := gridtest.StartRedis(t), goleak.IgnoreCurrent()
	t.Run("use and close", func(t *testing.T) {
		proxy, log := gridtest.NewProxy(t, server.Addr()), &outageLog{}
		g := gridtest.Open(t, proxy.URL(), log.option())
		s, err := session.New(g)
		must(t, err)
		queue, sender := outageQueue(t, g)
		ex := executor.NewGrid(g)
		executor.Handle(ex, runSquare)
		ended := make(chan error, 3)
		go func() { ended <- ex.Run(t.Context()) }()
		go func() {
			ended <- queue.Listen(t.Context(), func(context.Context, *event.Batch[int]) error { return nil })
		}()
		result(t, submit(t, s, square{}))
		must(t, sender.Send(patient(t), "key", 1))
		must(t, sender.Flush(patient(t)))
		unhandled := submit(t, s, chore{})
		go func() {
			_, err := unhandled.Wait(t.Context())
			ended <- err
		}()

		proxy.Down()
		gridtest.Eventually(t, "a warning", func() bool { return len(log.with("failed")) > 0 })
		must(t, g.Close())
		for range cap(ended) {
			wantRefusal(t, gridtest.Receive(t, ended), grid.ErrClosed)
		}
		must(t, s.Close())
	})
	goleak.VerifyNone(t, others)
}
