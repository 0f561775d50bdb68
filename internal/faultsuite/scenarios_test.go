//go:build unix

package faultsuite_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/internal/gridtest"
	"github.com/gridrun-go/gridrun/session"
	"github.com/gridrun-go/gridrun/submission"
)

const shortRate = 20 // tasks a tick

func TestPromisesHoldThroughFaults(t *testing.T) {
	t.Parallel()
	long := os.Getenv("GRIDRUN_TEST_LONG") == "1"
	run := func(t *testing.T, w *world, longRounds int, faults ...fault) {
		t.Helper()
		rate, atLeast := int32(shortRate), int32(0)
		if long {
			faults, rate, atLeast = slices.Repeat(faults, longRounds), 40, 75_000
		}
		w.dice.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		v := w.storm(faults, rate, atLeast, settlingTime)
		t.Logf("%d faults", len(faults))
		requireKept(t, v)
		if long && (v.restarts == 0 || v.slowestRestart > restartLimit) {
			t.Errorf("the slowest of %d restarts took %v, want at most %v", v.restarts, v.slowestRestart, restartLimit)
		}
	}
	t.Run("single", func(t *testing.T) {
		t.Parallel()
		run(t, newSingleWorld(t, nil), 3, workerKilled, workerFrozen, resultOutlivesWorker, redisRestarted, scriptsFlushed,
			subscribersCut, requestsDropped, requestsDelayed, repliesDropped, repliesDelayed, confirmationsDropped)
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		run(t, newClusterWorld(t), 4, workerKilled, workerFrozen, primaryKilled, slotMoved, slotMoved)
	})
}

func settling(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), settlingTime)
	t.Cleanup(cancel)
	return ctx
}

func TestFullRedisRefusesSubmitsAndDrainsItsBacklog(t *testing.T) {
	t.Parallel()
	w, ctx := newSingleWorld(t, nil), settling(t)
	var thaws []func()
	for _, worker := range w.workers {
		thaws = append(thaws, w.freeze(worker))
	}
	for range 5 {
		w.submit(ctx, keys)
	}
	must(t, w.send(ctx, 5000))
	must(t, w.server.Client().ConfigSet(ctx, "maxmemory", "1").Err())

	err := submitOnce(ctx, w.client, []job{{N: w.tasks}})
	failure, ok := errors.AsType[*submission.StoreError](err)
	if !ok || len(failure.Stored)+len(failure.Uncertain) > 0 || !strings.Contains(err.Error(), "memory") {
		t.Errorf("a submit to a full Redis returned %v, want a certain refusal that names the cause", err)
	}
	for _, thaw := range thaws {
		thaw()
	}
	requireKept(t, w.judge(ctx))
}

func TestEmptiedRedisEndsWaitsAndRunsNewWork(t *testing.T) {
	t.Parallel()
	w, ctx := newSingleWorld(t, nil), settling(t)
	w.submit(ctx, keys)
	must(t, w.send(ctx, 1000))
	requireKept(t, w.judge(ctx))

	out, err := session.Submit(ctx, w.session, job{N: -1}, submission.WithDelay(time.Hour))
	must(t, err)
	heard := make(chan submission.Event, 2)
	must(t, out.Listen(ctx, func(e submission.Event) { heard <- e }))
	gridtest.Receive(t, heard) // the present status
	waited := make(chan error, 1)
	go func() {
		_, err := out.Wait(ctx)
		waited <- err
	}()
	must(t, w.server.Client().FlushAll(ctx).Err())
	for _, err := range []error{gridtest.Receive(t, waited), gridtest.Receive(t, heard).Err} {
		if !errors.Is(err, submission.ErrNotFound) {
			t.Errorf("a wait ended with %v, want ErrNotFound", err)
		}
	}

	clear(w.stored)
	w.submit(ctx, keys)
	must(t, w.send(ctx, 1000))
	requireKept(t, w.judge(ctx))
}
