package event_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gridrun-go/gridrun/admin"
	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
)

// numberQueue is a queue of the numbers 0, 1, 2 and so on, whose keys take turns.
type numberQueue struct {
	*event.Queue[int]
	t     *testing.T
	grid  *grid.Grid
	admin *admin.Client
	sent  int
}

type (
	numberBatch    = *event.Batch[int]
	numberListener = func(context.Context, numberBatch) error
)

const numberKeys = 16

var quickRedelivery = event.WithBackoff(time.Millisecond, time.Millisecond)

func openNumbers(t *testing.T, g *grid.Grid, options ...event.Option) *numberQueue {
	t.Helper()
	q, err := event.Open[int](patient(t), g, "numbers", options...)
	must(t, err)
	client, err := admin.New(g)
	must(t, err)
	return &numberQueue{Queue: q, t: t, grid: g, admin: client}
}

func eachNumberQueue(t *testing.T, partitions int, test func(*testing.T, *numberQueue), options ...event.Option) {
	t.Parallel()
	gridtest.Each(t, func(t *testing.T, b *gridtest.Backend) {
		test(t, openNumbers(t, b.Open(grid.WithPartitions(partitions), gridtest.NoPoll()), options...))
	})
}

// store sends the next n numbers and flushes them.
func (q *numberQueue) store(n int) {
	q.t.Helper()
	s, ctx := q.NewSender(), patient(q.t)
	for range n {
		must(q.t, s.Send(ctx, strconv.Itoa(q.sent%numberKeys), q.sent))
		q.sent++
	}
	must(q.t, s.Close())
}

// listen runs a listener until the test ends or stop is called. stop returns once Listen has.
func (q *numberQueue) listen(listener numberListener, options ...event.ListenOption) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := q.Listen(ctx, listener, options...); err != nil {
			q.t.Errorf("Listen: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	q.t.Cleanup(stop)
	return stop
}

func (q *numberQueue) partitions() []admin.EventPartition {
	q.t.Helper()
	queues, err := q.admin.EventQueues(q.t.Context())
	must(q.t, err)
	return queues[0].Partitions
}

func (q *numberQueue) backlog() (n int) {
	for _, p := range q.partitions() {
		n += p.Backlog
	}
	return n
}

func (q *numberQueue) awaitBacklog(n int) {
	q.t.Helper()
	gridtest.Eventually(q.t, "a backlog of "+strconv.Itoa(n), func() bool { return q.backlog() == n })
}

// awaitOwners waits until the partitions all have an owner, and there are n of those.
func (q *numberQueue) awaitOwners(n int) {
	q.t.Helper()
	gridtest.Eventually(q.t, strconv.Itoa(n)+" owners", func() bool {
		owners := map[string]bool{}
		for _, p := range q.partitions() {
			owners[p.Owner] = true
		}
		return len(owners) == n && !owners[""]
	})
}

func (q *numberQueue) deadLetters() (letters []admin.DeadLetter) {
	q.t.Helper()
	for letter, err := range q.admin.DeadLetters(patient(q.t), "numbers") {
		must(q.t, err)
		letters = append(letters, letter)
	}
	return letters
}

// numberLog records what listeners are given.
type numberLog struct {
	mu     sync.Mutex
	events []event.Event[int]
}

func (l *numberLog) add(_ context.Context, b numberBatch) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, b.Events...)
	return nil
}

func (l *numberLog) all() []event.Event[int] {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.events)
}

func (l *numberLog) await(t *testing.T, n int) []event.Event[int] {
	t.Helper()
	gridtest.Eventually(t, strconv.Itoa(n)+" events", func() bool { return len(l.all()) >= n })
	return l.all()
}

// expect checks the values so far, each with a star if it was flagged.
func (l *numberLog) expect(t *testing.T, want string) {
	t.Helper()
	var got []string
	for _, e := range l.all() {
		text := strconv.Itoa(e.Value)
		if e.PossibleDuplicate {
			text += "*"
		}
		got = append(got, text)
	}
	if got := strings.Join(got, " "); got != want {
		t.Errorf("got the events %q, want %q", got, want)
	}
}

// expectFaultless checks that n numbers came once each, unflagged, and in order per key and partition.
func (l *numberLog) expectFaultless(t *testing.T, n int) {
	t.Helper()
	events, counts, positions := l.all(), map[int]int{}, map[int]uint64{}
	for _, e := range events {
		key := e.Value % numberKeys
		if want := key + counts[key]*numberKeys; e.Value != want || e.PossibleDuplicate || e.Position <= positions[e.Partition] {
			t.Fatalf("got %+v, want %d, unflagged and after position %d", e, want, positions[e.Partition])
		}
		counts[key]++
		positions[e.Partition] = e.Position
	}
	if len(events) != n {
		t.Errorf("got %d events, want %d", len(events), n)
	}
}

func TestQueueKeepsTheModeItWasCreatedWith(t *testing.T) {
	eachNumberQueue(t, 2, func(t *testing.T, q *numberQueue) {
		want := event.Info{Name: "numbers", Serial: true, Partitions: 3}
		for _, same := range [][]event.Option{nil, {event.WithSerial(3)}} {
			if got := openNumbers(t, q.grid, same...).Info(); got != want {
				t.Errorf("reopened as %+v, want %+v", got, want)
			}
		}
		for _, other := range []event.Option{event.WithParallel(), event.WithSerial(4)} {
			if _, err := event.Open[int](patient(t), q.grid, "numbers", other); err == nil || !strings.Contains(err.Error(), "serial with 3 lanes") {
				t.Errorf("opening in another mode returned %v", err)
			}
		}
	}, event.WithSerial(3))
}

func TestQueuesAreListedByNameAndKeptApart(t *testing.T) {
	eachNumberQueue(t, 2, func(t *testing.T, q *numberQueue) {
		const odd = "a {b}:0 ü"
		_, err := event.Open[int](patient(t), q.grid, odd, event.WithSerial(1))
		must(t, err)
		q.store(3)
		got, err := event.List(patient(t), q.grid)
		must(t, err)
		if want := []event.Info{{Name: odd, Serial: true, Partitions: 1}, {Name: "numbers", Partitions: 2}}; !slices.Equal(got, want) {
			t.Errorf("listed %+v, want %+v", got, want)
		}
		if n := q.backlog(); n != 0 {
			t.Errorf("the first queue has %d events of the second", n)
		}
		if err := q.admin.ResumeEventQueue(patient(t), "other"); !errors.Is(err, admin.ErrNoEventQueue) {
			t.Errorf("resuming an unknown queue returned %v", err)
		}
	})
}

func TestBadQueueAndListenOptionsAreRefused(t *testing.T) {
	eachNumberQueue(t, 1, func(t *testing.T, q *numberQueue) {
		open := func(name string, options ...event.Option) error {
			_, err := event.Open[int](patient(t), q.grid, name, options...)
			return err
		}
		listen := func(options ...event.ListenOption) error { return q.Listen(patient(t), new(numberLog).add, options...) }
		for mention, err := range map[string]error{
			"name":              open(""),
			"WithSerial":        open("q", event.WithSerial(0)),
			"WithCodec":         open("q", event.WithCodec(nil)),
			"WithMaxBacklog":    open("q", event.WithMaxBacklog(-1)),
			"listener is nil":   q.Listen(patient(t), nil),
			"WithBatch":         listen(event.WithBatch(0, 0)),
			"WithLease":         listen(event.WithLease(0)),
			"WithFailurePolicy": listen(event.WithFailurePolicy(0, event.Hold)),
			"WithManualAck":     listen(event.WithManualAck(nil)),
			"WithAckDue":        listen(event.WithAckDue(0, time.Second)),
			"concurrency of 1":  listen(event.WithManualAck(nothingToSecure), event.WithConcurrency(2)),
			"no listener":       event.Event[int]{}.Ack(patient(t)),
		} {
			if err == nil || !strings.HasPrefix(err.Error(), "gridrun: ") || !strings.Contains(err.Error(), mention) {
				t.Errorf("got %v, want an error that mentions %q", err, mention)
			}
		}
	})
}

func TestEventArrivesWithAllItsFields(t *testing.T) {
	eachNumberQueue(t, 1, func(t *testing.T, q *numberQueue) {
		s := q.NewSender(event.WithSenderName("desk"))
		must(t, s.Send(patient(t), "k", 7, event.WithSource("trades"), event.WithOperation("insert"), event.WithMetadata(map[string]string{"a": "b"})))
		must(t, s.Close())
		var log numberLog
		q.listen(log.add)
		e := log.await(t, 1)[0]
		if e.ID != (event.ID{Sender: "desk", Sequence: 1}) || e.Key != "k" || e.Value != 7 || e.Source != "trades" || e.Operation != "insert" ||
			e.Metadata["a"] != "b" || e.Position != 1 || time.Since(e.StoredAt).Abs() > time.Minute || e.PossibleDuplicate {
			t.Errorf("got %+v", e)
		}
	}, event.WithCodec(grid.JSON))
}

func TestUndecodableEventGoesToTheDeadLetters(t *testing.T) {
	eachNumberQueue(t, 1, func(t *testing.T, q *numberQueue) {
		texts, err := event.Open[string](patient(t), q.grid, "numbers", event.WithCodec(grid.JSON))
		must(t, err)
		for range 2 {
			q.store(1)
			s := texts.NewSender()
			must(t, s.Send(patient(t), "text", "seven"))
			must(t, s.Close())
		}
		var log numberLog
		q.listen(log.add)
		q.awaitBacklog(0)
		log.expect(t, "0 1")
		letters := q.deadLetters()
		if len(letters) != 2 {
			t.Fatalf("got %d dead letters, want 2", len(letters))
		}
		var text string
		must(t, letters[0].Value.Decode(&text))
		if l := letters[0]; l.Key != "text" || l.Position != 2 || text != "seven" || !strings.Contains(l.Cause, "cannot decode") {
			t.Errorf("got the dead letter %+v", l)
		}
	})
}
