//go:build unix

package faultsuite_test

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
)

func TestMain(m *testing.M) { gridtest.Main(m, map[string]func(){"worker": work}) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type workerProcess struct {
	*gridtest.Process
	pid int32
}

// world is Redis, three workers, a client and their history.
type world struct {
	*client
	t       *testing.T
	dice    *rand.Rand
	url     string
	grid    *grid.Grid
	workers [3]workerProcess

	cluster *gridtest.Cluster // or else server and proxy
	server  *gridtest.Server
	proxy   *gridtest.Proxy
	rewrite func(script string) string // if set, the proxy applies it to every script
}

func newSingleWorld(t *testing.T, rewrite func(script string) string) *world {
	t.Helper()
	w := &world{t: t, rewrite: rewrite, server: gridtest.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")}
	w.proxy = gridtest.NewProxy(t, w.server.Addr())
	w.tamper(nil)
	w.populate(w.proxy.URL())
	return w
}

func newClusterWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, cluster: gridtest.StartReplicatedCluster(t)}
	w.populate(w.cluster.URL())
	return w
}

func (w *world) populate(url string) {
	t, seed := w.t, uint64(1)
	if text := os.Getenv("GRIDRUN_TEST_SEED"); text != "" {
		var err error
		seed, err = strconv.ParseUint(text, 10, 64)
		must(t, err)
	}
	t.Logf("GRIDRUN_TEST_SEED=%d", seed)
	w.url, w.dice = url, rand.New(rand.NewPCG(seed, 0))
	w.grid = gridtest.Open(t, url, gridOptions(w.cluster != nil)...)

	h, err := openHistory(filepath.Join(t.TempDir(), "history"))
	must(t, err)
	queue, err := event.Open[int32](t.Context(), w.grid, queueName)
	must(t, err)
	w.client = &client{history: h, session: w.newSession(), sender: queue.NewSender(), stored: map[int32]submission.ID{}}
	t.Cleanup(func() {
		w.waiters.Wait()
		must(t, w.sender.Close())
		must(t, h.file.Close())
	})
	for i := range w.workers {
		w.hire(i)
	}
}

func (w *world) newSession() *session.ProcessingSession {
	s, err := session.New(w.grid)
	must(w.t, err)
	w.t.Cleanup(func() { must(w.t, s.Close()) })
	return s
}

func (w *world) hire(i int) {
	p := gridtest.StartProcess(w.t, "worker", map[string]string{
		"REDIS_URL": w.url, "HISTORY": w.history.file.Name(), "REPLICATED": strconv.FormatBool(w.cluster != nil),
	})
	pid, err := strconv.ParseInt(gridtest.Receive(w.t, p.Lines()), 10, 32)
	must(w.t, err)
	w.workers[i] = workerProcess{p, int32(pid)}
}

// storm applies the faults one after another under load, gives the work time to settle, and judges the history.
func (w *world) storm(faults []fault, rate, atLeast int32, settle time.Duration) verdict {
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute+time.Duration(len(faults))*10*time.Second)
	calm, loaded := make(chan struct{}), make(chan struct{})
	defer func() { cancel(); <-loaded }()
	var loadErr error
	go func() {
		defer close(loaded)
		loadErr = w.load(ctx, rate, atLeast, calm)
	}()
	for _, f := range faults {
		time.Sleep(500 * time.Millisecond) // for work to get under way
		began := time.Now()
		f.apply(w)
		w.t.Logf("%s (%v)", f.name, time.Since(began).Round(time.Millisecond))
	}
	close(calm)
	<-loaded
	must(w.t, loadErr)
	w.t.Logf("%d tasks and %d events offered", w.tasks, w.events)
	defer time.AfterFunc(settle, cancel).Stop()
	return w.judge(ctx)
}

// settlingTime is how long work may take after the last fault before it counts as stuck.
const settlingTime = 30 * time.Second

// judge waits until all work has ended, or ctx has, and checks the history.
func (w *world) judge(ctx context.Context) verdict {
	w.waiters.Wait()
	if ctx.Err() == nil {
		must(w.t, w.reread(w.t.Context(), w.newSession()))
	}
	for _, worker := range w.workers {
		select {
		case <-worker.Lines():
			w.t.Errorf("worker %d ended by itself", worker.pid)
		default:
		}
	}
	for { // events and fleeting tasks have no outcome to wait on
		entries, err := w.history.read()
		must(w.t, err)
		if v := check(entries); len(v.broken[nothingLost]) == 0 || ctx.Err() != nil {
			return v
		}
		time.Sleep(250 * time.Millisecond)
	}
}

func requireKept(t *testing.T, v verdict) {
	t.Helper()
	t.Logf("%d tasks and %d events confirmed, %d tasks unconfirmed; %d and %d repeats; the slowest of %d restarts took %v, with a lease of %v",
		v.tasks, v.events, v.unconfirmed, v.taskRepeats, v.eventRepeats, v.restarts, v.slowestRestart.Round(time.Millisecond), lease)
	for p, cases := range v.broken {
		t.Errorf("%q is broken %d times: %q", p, len(cases), cases[:min(len(cases), 5)])
	}
	if v.tasks == 0 || v.events == 0 {
		t.Error("the history lacks tasks or events")
	}
}
