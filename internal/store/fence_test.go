package store_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/upkeep"
	"github.com/gridrun-go/gridrun/internal/work"
	"github.com/gridrun-go/gridrun/submission"
)

func TestMain(m *testing.M) { gridtest.Main(m, nil) }

const oldToken = "old/1"

// fixture is a store of one partition. No worker stands between it and the scripts, so only they can refuse a write.
type fixture struct {
	*store.Store
	t *testing.T
}

func openFixture(t *testing.T, b *gridtest.Backend, namespace string) fixture {
	f := fixture{store.New((*conn.Conn)(b.Open(grid.WithPartitions(1), grid.WithNamespace(namespace)))), t}
	t.Cleanup(func() { f.Close(errors.New("the test is over")) })
	return f
}

func newFixture(t *testing.T, b *gridtest.Backend, ids ...string) fixture {
	f := openFixture(t, b, ids[0])
	f.submit(ids...)
	return f
}

func (f fixture) submit(ids ...string) {
	var subs []*store.Submission
	for _, id := range ids {
		subs = append(subs, &store.Submission{Type: "job", Payload: []byte("payload"), Options: &work.Options[submission.Event]{Name: id}})
	}
	f.Place(subs)
	f.must(f.Submit(f.t.Context(), subs))
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) requestJobs(most int, token string) store.ClaimRequest {
	return store.ClaimRequest{Asks: []store.Ask{{Lane: format.Lane{Type: "job"}, Most: most}}, Token: token, Lease: time.Hour, Obeyed: f.Routes()}
}

func (f fixture) claim(token string, want int) []store.Claimed {
	f.t.Helper()
	tasks, err := f.Claim(f.t.Context(), f.requestJobs(10, token))
	if err != nil || len(tasks) != want {
		f.t.Fatalf("claimed %d tasks, %v; want %d", len(tasks), err, want)
	}
	return tasks
}

func (f fixture) report(verb store.Verb, id, token, data string) (applied bool) {
	f.t.Helper()
	answered := make(chan error, 1)
	f.Report(0, &store.Report{Verb: verb, ID: id, Token: token, Data: []byte(data), Name: "step", Answer: func(ok bool, err error) {
		applied = ok
		answered <- err
	}})
	f.must(gridtest.Receive(f.t, answered))
	return applied
}

func (f fixture) mustReport(verb store.Verb, id, token, data string) {
	f.t.Helper()
	if !f.report(verb, id, token, data) {
		f.t.Fatalf("%s by the holder %q was refused", verb, token)
	}
}

func (f fixture) renew(token string, lease time.Duration) (lost bool) {
	f.t.Helper()
	f.must(f.Renew(f.t.Context(), 0, []string{token}, lease, store.Hints{Lost: func(string) { lost = true }}))
	return lost
}

func (f fixture) snapshot(id string) *store.Snapshot {
	f.t.Helper()
	var s *store.Snapshot
	answered := make(chan error, 1)
	f.Read(&store.Read{ID: id, Answer: func(found *store.Snapshot, err error) {
		if s = found; s == nil && err == nil {
			err = store.NotFound(id)
		}
		answered <- err
	}})
	f.must(gridtest.Receive(f.t, answered))
	return s.Timeless()
}

// expectFenced tries every verb with oldToken, which must change nothing.
func (f fixture) expectFenced(when, id string) {
	f.t.Helper()
	before := f.snapshot(id)
	for _, verb := range []store.Verb{store.Progress, store.Checkpoint, store.Step, store.Done, store.Fail, store.Retry, store.Yield, store.Interrupt} {
		if f.report(verb, id, oldToken, "stale") {
			f.t.Fatalf("%s: a stale %s was applied", when, verb)
		}
	}
	step, err := f.Saved(id, "").Step(f.t.Context(), "step")
	f.must(err)
	if after := f.snapshot(id); !reflect.DeepEqual(after, before) || step != nil {
		f.t.Fatalf("%s: stale reports left step %q and %+v, want none and %+v", when, step, after, before)
	}
}

func (f fixture) expectCheckpoint(task store.Claimed, want string) {
	f.t.Helper()
	if string(task.Checkpoint) != want {
		f.t.Errorf("the checkpoint is %q, want %q", task.Checkpoint, want)
	}
}

func TestRedisRefusesATokenWhoseLeaseRanOut(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		const id = "a: b"
		f := newFixture(t, b, id)
		f.claim(oldToken, 1)
		f.mustReport(store.Checkpoint, id, oldToken, "first")
		gridtest.Eventually(t, "the lease to run out", func() bool { return f.renew(oldToken, time.Millisecond) })

		if !f.renew(oldToken, time.Hour) {
			t.Error("a lease that had run out was renewed")
		}
		f.claim(oldToken, 0)
		f.expectFenced("before the takeover", id)

		_, err := upkeep.New(f.Store).Run(t.Context(), 0)
		f.must(err)
		f.expectFenced("back in line", id)

		f.expectCheckpoint(f.claim("new/1", 1)[0], "first")
		f.mustReport(store.Checkpoint, id, "new/1", "second")
		f.expectFenced("under a new holder", id)
		f.mustReport(store.Interrupt, id, "new/1", "")
		f.expectCheckpoint(f.claim("new/2", 1)[0], "second")

		f.mustReport(store.Done, id, "new/2", "result")
		f.expectFenced("after the result", id)
		if got := f.snapshot(id).Result; string(got) != "result" {
			t.Errorf("the result is %q", got)
		}
	})
}

func TestRedisRefusesALiveTokenThatNoLongerHoldsTheTask(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		f := newFixture(t, b, "yields", "finishes", "keeps the lease alive")
		f.claim(oldToken, 3)
		f.mustReport(store.Done, "finishes", oldToken, "result")
		f.expectFenced("after its own result", "finishes")

		f.mustReport(store.Yield, "yields", oldToken, "state")
		f.expectFenced("after its own yield", "yields")
		f.expectCheckpoint(f.claim("new/1", 1)[0], "state")
		f.expectFenced("under a new holder", "yields")

		f.mustReport(store.Done, "keeps the lease alive", oldToken, "result")
	})
}

func TestRedisRefusesTheResultOfAPlainTaskFromAnyoneButItsHolder(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		f := newFixture(t, b, "plain")
		f.claim(oldToken, 1)
		gridtest.Eventually(t, "the lease to run out", func() bool { return f.renew(oldToken, time.Millisecond) })
		f.expectFenced("after its lease", "plain")

		f = newFixture(t, b, "keeps the lease alive")
		f.claim(oldToken, 1)
		f.submit("another's")
		f.claim("new/1", 1)
		f.expectFenced("with a live lease on something else", "another's")
	})
}

func TestClaimKeepsTheOrderOfItsLane(t *testing.T) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		f := newFixture(t, b, "1")
		f.claim("first/1", 1)
		f.submit("2")
		f.mustReport(store.Yield, "1", "first/1", "state") // its checkpoint keeps it off the fast path
		f.submit("3")
		for _, when := range []string{"the claim", "its replay"} {
			var ids []string
			for _, task := range f.claim(oldToken, 3) {
				ids = append(ids, task.ID+string(task.Checkpoint))
			}
			if want := []string{"2", "1state", "3"}; !slices.Equal(ids, want) {
				t.Errorf("%s gave %q, want %q", when, ids, want)
			}
		}
	})
}
