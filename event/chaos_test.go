package event_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
)

const (
	chaosKeys   = 97 // event n has the key n % chaosKeys
	chaosBatch  = 50
	chaosLanes  = 4
	chaosAckDue = 400
)

// chaosCopy is one arrival of an event in the journal, a Redis list that puts all writes in one order.
type chaosCopy struct {
	Process, ID, Key string
	N                int
	Flagged          bool
	RelayedAs        string // the ID in the second queue
}

func chaosKey(n int) string { return strconv.Itoa(n % chaosKeys) }

func chaosWrite(journal *redis.Client, copies []chaosCopy) error {
	entry, err := json.Marshal(copies)
	if err != nil {
		return err
	}
	return journal.RPush(context.Background(), "journal", entry).Err()
}

var chaosRole = role("chaos", func() {
	if err := chaosListen(os.Getenv("ADDR"), os.Getenv("NAME"), os.Getenv("RELAY") == "true"); err != nil {
		log.Fatal(err)
	}
})

// chaosListen writes events to the journal, or relays them, until SIGTERM.
func chaosListen(addr, name string, relay bool) error {
	ctx := context.Background() // the writes go on after a lost lease, as a file's would
	running, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	// With no timeouts or retries, the journal adds no repeats of its own.
	journal := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, ReadTimeout: -1, WriteTimeout: -1})
	g, err := grid.Open(ctx, "redis://"+addr)
	if err != nil {
		return err
	}
	in, inErr := event.Open[int](ctx, g, "in")
	out, outErr := event.Open[int](ctx, g, "out")
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	sender := out.NewSender()
	options := []event.ListenOption{event.WithLease(time.Second), event.WithBatch(chaosBatch, 0)}
	if relay {
		options = append(options, event.WithManualAck(sender.Flush), event.WithAckDue(chaosAckDue, 100*time.Millisecond))
	}
	fmt.Println("ready")
	err = in.Listen(running, func(_ context.Context, b *event.Batch[int]) error {
		if journal.LPop(ctx, "trap").Err() == nil {
			if err := errors.Join(journal.RPush(ctx, "trapped", name).Err(), journal.BLPop(ctx, 0, "release").Err()); err != nil {
				return err
			}
		}
		var copies []chaosCopy
		for _, e := range b.Events {
			if !relay {
				copies = append(copies, chaosCopy{Process: name, ID: e.ID.String(), Key: e.Key, N: e.Value, Flagged: e.PossibleDuplicate})
				continue
			}
			upstream := map[string]string{"process": name, "id": e.ID.String(), "flagged": strconv.FormatBool(e.PossibleDuplicate)}
			if err := sender.Send(ctx, e.Key, e.Value, event.WithMetadata(upstream)); err != nil {
				return err
			}
		}
		if relay {
			return nil
		}
		return chaosWrite(journal, copies)
	}, options...)
	return errors.Join(err, sender.Close(), g.Close())
}

// chaosRun is a queue, its listener processes, and what they have written so far.
type chaosRun struct {
	*testing.T
	server *gridtest.Server
	relay  bool
	random *rand.Rand

	live    map[string]*gridtest.Process
	started int
	freezes map[string]int // by process

	read    int64 // entries of the journal
	copies  []chaosCopy
	arrived map[int]bool
}

func (r *chaosRun) add() {
	r.started++
	name := fmt.Sprint("listener-", r.started)
	r.live[name] = gridtest.StartProcess(r.T, chaosRole, map[string]string{"ADDR": r.server.Addr(), "NAME": name, "RELAY": strconv.FormatBool(r.relay)})
	if line := gridtest.Receive(r.T, r.live[name].Lines()); line != "ready" {
		r.Fatalf("%s said %q, want ready", name, line)
	}
}

func (r *chaosRun) stop(name string) {
	r.live[name].Terminate()
	must(r.T, r.live[name].Wait())
	delete(r.live, name)
}

func (r *chaosRun) freeze(name string) (thaw func()) {
	r.freezes[name]++
	r.live[name].Freeze()
	return r.live[name].Thaw
}

// victim favours the latest writer, since a serial queue's other listeners are idle.
func (r *chaosRun) victim() string {
	if latest := r.copies[len(r.copies)-1].Process; r.random.IntN(4) > 0 && r.live[latest] != nil {
		return latest
	}
	return slices.Sorted(maps.Keys(r.live))[r.random.IntN(len(r.live))]
}

// await reads the journal to its end, until that many different events have arrived.
func (r *chaosRun) await(events int) {
	gridtest.Eventually(r.T, fmt.Sprint(events, " events to arrive"), func() bool {
		entries, err := r.server.Client().LRange(r.Context(), "journal", r.read, -1).Result()
		must(r.T, err)
		r.read += int64(len(entries))
		for _, entry := range entries {
			var copies []chaosCopy
			must(r.T, json.Unmarshal([]byte(entry), &copies))
			r.copies = append(r.copies, copies...)
			for _, c := range copies {
				r.arrived[c.N] = true
			}
		}
		return len(r.arrived) >= events
	})
}

func (r *chaosRun) awaitEmptyQueues() {
	client := r.server.Client()
	gridtest.Eventually(r.T, "all events to be acknowledged and removed", func() bool {
		streams, _, err := client.ScanType(r.Context(), 0, "*", 1_000_000, "stream").Result()
		must(r.T, err)
		return len(streams) > 0 && !slices.ContainsFunc(streams, func(key string) bool { return client.XLen(r.Context(), key).Val() > 0 })
	})
}

// sink copies the relays' output to the journal until the test ends. No fault touches it.
func (r *chaosRun) sink(g *grid.Grid) {
	out, err := event.Open[int](r.Context(), g, "out")
	must(r.T, err)
	journal, done := r.server.Client(), make(chan error, 1)
	go func() {
		done <- out.Listen(r.Context(), func(_ context.Context, b *event.Batch[int]) error {
			var copies []chaosCopy
			for _, e := range b.Events {
				m := e.Metadata
				copies = append(copies, chaosCopy{Process: m["process"], ID: m["id"], Key: e.Key, N: e.Value, Flagged: m["flagged"] == "true", RelayedAs: e.ID.String()})
			}
			return chaosWrite(journal, copies)
		})
	}()
	r.Cleanup(func() { must(r.T, <-done) })
}

// storm sends the events in rounds. The first is calm, and each of the others has a fault.
func (r *chaosRun) storm(sender *event.Sender[int], events, eachFault int) (calm int) {
	faults := slices.Repeat([]string{"kill", "kill", "freeze", "add", "trap"}, eachFault)
	r.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	sent, client := 0, r.server.Client()
	send := func(round int) {
		for ; sent < events*(round+1)/(len(faults)+1); sent++ {
			must(r.T, sender.Send(r.Context(), chaosKey(sent), sent))
		}
	}
	send(0)
	r.await(sent)
	calm = len(r.copies)

	for i, fault := range faults {
		if fault == "trap" { // freezes a listener between its lease check and its write, until it is overtaken
			must(r.T, client.RPush(r.Context(), "trap", 1).Err())
			send(i + 1)
			trapped, err := client.BLPop(r.Context(), 30*time.Second, "trapped").Result()
			must(r.T, err)
			thaw := r.freeze(trapped[1])
			must(r.T, client.RPush(r.Context(), "release", 1).Err())
			r.await(sent)
			thaw()
			gridtest.Eventually(r.T, "the release", func() bool { return client.LLen(r.Context(), "release").Val() == 0 })
			continue
		}
		before := sent
		send(i + 1)
		r.await(before + r.random.IntN((sent-before)/2))
		switch victim := r.victim(); fault {
		case "kill":
			r.live[victim].Kill()
			delete(r.live, victim)
			r.add()
		case "freeze":
			thaw := r.freeze(victim)
			time.Sleep(time.Duration(r.random.IntN(1500)) * time.Millisecond) // the fault's length: under or over a lease
			thaw()
		case "add":
			r.add()
			r.stop(victim)
		}
	}
	must(r.T, sender.Close())
	return calm
}

// check holds the journal to the promise. Each key's events first arrive in order with no gap, and at
// most one copy of an event is unflagged. That copy is the first to arrive, unless its process froze
// with it in hand and was overtaken: no lease can stop that write, but it ends after inHand events.
func (r *chaosRun) check(events, calm, inHand int) {
	ids, unflagged, relayed := map[int]string{}, map[int]string{}, map[string]bool{}
	late, flagged := map[string]int{}, 0
	for i, c := range r.copies {
		id, repeat := ids[c.N]
		switch {
		case c.N < 0 || c.N >= events || c.Key != chaosKey(c.N):
			r.Fatalf("%+v was never sent", c)
		case !repeat && c.N >= chaosKeys && ids[c.N-chaosKeys] == "":
			r.Fatalf("%+v arrived before its key's event %d", c, c.N-chaosKeys)
		case repeat && c.ID != id:
			r.Fatalf("%+v had the ID %s before", c, id)
		case r.relay && relayed[c.RelayedAs]:
			r.Fatalf("%+v was stored twice by the relay's sender", c)
		case c.Flagged && i < calm:
			r.Fatalf("%+v is flagged before any fault", c)
		case c.Flagged:
			flagged++
		case unflagged[c.N] != "":
			r.Fatalf("%+v is unflagged, and so was the copy from %s", c, unflagged[c.N])
		default:
			unflagged[c.N] = c.Process
			if repeat {
				late[c.Process]++
			}
		}
		ids[c.N], relayed[c.RelayedAs] = c.ID, true
	}
	for process, n := range late {
		if most := r.freezes[process] * inHand; n > most {
			r.Errorf("%s wrote %d events after another listener had, want at most %d", process, n, most)
		}
	}
	if different := len(slices.Compact(slices.Sorted(maps.Values(ids)))); different != events {
		r.Errorf("%d different IDs arrived, want %d", different, events)
	}
	if len(r.copies) == events {
		r.Error("the faults caused no repeat, so the flag went untested")
	}
	r.Logf("%d events, %d processes, %d repeats, %d flagged, overtaken writes %v", events, r.started, len(r.copies)-events, flagged, late)
}

func TestEventsArriveInOrderWithRepeatsFlaggedWhileListenersFail(t *testing.T) {
	t.Parallel()
	events, eachFault := 20_000, 1
	if os.Getenv("GRIDRUN_TEST_LONG") == "1" {
		events, eachFault = 200_000, 5
	}
	for seed, mode := range []struct {
		name   string
		option event.Option
		relay  bool
		inHand int
	}{
		{"parallel", event.WithParallel(), false, chaosBatch},
		{"serial", event.WithSerial(chaosLanes), false, chaosLanes * chaosBatch},
		{"relay", event.WithParallel(), true, chaosAckDue + chaosBatch},
	} {
		t.Run(mode.name, func(t *testing.T) {
			t.Parallel()
			r := &chaosRun{
				T: t, server: gridtest.StartRedis(t), relay: mode.relay, random: rand.New(rand.NewPCG(uint64(seed), 0)),
				live: map[string]*gridtest.Process{}, freezes: map[string]int{}, arrived: map[int]bool{},
			}
			g := gridtest.Open(t, r.server.URL())
			in, err := event.Open[int](t.Context(), g, "in", mode.option)
			must(t, err)
			if mode.relay {
				r.sink(g)
			}
			for range 3 {
				r.add()
			}
			calm := r.storm(in.NewSender(), events, eachFault)
			r.await(events)
			r.awaitEmptyQueues()
			for name := range r.live {
				r.stop(name)
			}
			r.awaitEmptyQueues() // a relay flushes as it stops
			r.await(events)
			r.check(events, calm, mode.inHand)
		})
	}
}
