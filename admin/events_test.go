package admin_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gridrun-go/gridrun/admin"
	"github.com/gridrun-go/gridrun/event"
	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/gridtest"
)

const feed = "a: feed"

func (s *site) openQueue(options ...event.Option) *event.Queue[string] {
	s.Helper()
	q, err := event.Open[string](s.ctx, s.grid, feed, options...)
	s.ok(err)
	return q
}

// send stores an event for each value, whose first letter is its key.
func (s *site) send(q *event.Queue[string], values ...string) {
	s.Helper()
	sender := q.NewSender()
	for _, value := range values {
		s.ok(sender.Send(s.ctx, value[:1], value, event.WithSource("shop"), event.WithOperation("put "+value[1:min(len(value), 3)]),
			event.WithMetadata(map[string]string{"by": "till"})))
	}
	s.ok(sender.Flush(s.ctx))
	s.ok(sender.Close())
}

// listen passes on the events that refuse lets through.
func (s *site) listen(q *event.Queue[string], refuse func() bool, options ...event.ListenOption) <-chan event.Event[string] {
	heard := make(chan event.Event[string], 100)
	s.background(func(ctx context.Context) error {
		return q.Listen(ctx, func(_ context.Context, b *event.Batch[string]) error {
			if refuse() {
				return errors.New("refused")
			}
			for _, e := range b.Events {
				heard <- e
			}
			return nil
		}, options...)
	})
	return heard
}

func never() bool { return false }

func (s *site) events(filter admin.EventFilter, paging admin.Paging) []admin.StoredEvent {
	s.Helper()
	return allPages(s, paging, func(p admin.Paging) (admin.Page[admin.StoredEvent], error) {
		return s.admin.Events(s.ctx, feed, filter, p)
	})
}

func (s *site) eventValue(e admin.StoredEvent) string { return strings.Trim(s.json(e.Value), `"`) }

func (s *site) firstLane() admin.EventPartition {
	s.Helper()
	queues, err := s.admin.EventQueues(s.ctx)
	s.ok(err)
	return queues[0].Partitions[0]
}

func TestEventsAreListedByTimeOrByPartitionOrLane(t *testing.T) {
	for name, kind := range map[string]event.Option{"parallel": event.WithParallel(), "serial": event.WithSerial(4)} {
		t.Run(name, func(t *testing.T) {
			eachSite(t, func(s *site) {
				q, sent := s.openQueue(kind), []string(nil)
				for round := range 3 {
					for n := range 50 {
						sent = append(sent, fmt.Sprintf("%c%d-%02d", 'a'+n%10, round, n))
					}
					s.send(q, sent[len(sent)-50:]...)
				}
				merged := s.events(admin.EventFilter{}, admin.Paging{Size: 40})
				equal(s, "values", slices.Sorted(slices.Values(each(merged, s.eventValue))), slices.Sorted(slices.Values(sent)))
				equal(s, "in order of time", slices.IsSortedFunc(merged, func(a, b admin.StoredEvent) int { return a.StoredAt.Compare(b.StoredAt) }), true)
				slices.SortStableFunc(merged, func(a, b admin.StoredEvent) int { return a.Partition - b.Partition })
				grouped := s.events(admin.EventFilter{}, admin.Paging{Size: 70, ByPartition: true})
				equal(s, "grouped", each(grouped, s.eventValue), each(merged, s.eventValue))
				equal(s, "spread", grouped[0].Partition != grouped[149].Partition, true)

				for filter, want := range map[admin.EventFilter]int{
					{Key: "c"}: 15, {Operation: "put 1-"}: 50, {Source: "shop", Key: "c", Operation: "put 1-"}: 5, {Source: "mall"}: 0,
					{Partition: &grouped[0].Partition, Position: 2}: 1,
				} {
					equal(s, fmt.Sprintf("%+v", filter), len(s.events(filter, admin.Paging{Size: 20})), want)
				}
			})
		})
	}
}

func TestAListedEventIsWhatItsListenerGets(t *testing.T) {
	eachSite(t, func(s *site) {
		q := s.openQueue()
		s.send(q, "a1")
		e := s.events(admin.EventFilter{}, admin.Paging{})[0]
		got := gridtest.Receive(s.T, s.listen(q, never))
		equal(s, "the event",
			[]any{e.ID, e.Partition, e.Position, e.StoredAt, e.Key, e.Source, e.Operation, e.Metadata, s.eventValue(e)},
			[]any{got.ID, got.Partition, got.Position, got.StoredAt, "a", "shop", "put 1", map[string]string{"by": "till"}, "a1"})
		equal(s, "a possible duplicate", e.PossibleDuplicate || got.PossibleDuplicate, false)
	})
}

func TestRemovedEventsAreNotDelivered(t *testing.T) {
	eachSite(t, func(s *site) {
		q := s.openQueue(event.WithSerial(1))
		s.send(q, "a0", "b0")
		s.affects(2)(s.admin.RemoveEvents(s.ctx, feed, admin.EventFilter{}))
		s.send(q, "a1", "b1", "a2", "c1", "b2")
		s.affects(1)(s.admin.RemoveEvents(s.ctx, feed, admin.EventFilter{Partition: new(0), Position: 3}))
		s.affects(0)(s.admin.RemoveEvents(s.ctx, feed, admin.EventFilter{Partition: new(0), Position: 3}))
		s.affects(2)(s.admin.RemoveEvents(s.ctx, feed, admin.EventFilter{Key: "b"}))
		equal(s, "the backlog", s.firstLane().Backlog, 2)
		heard := s.listen(q, never)
		equal(s, "first", gridtest.Receive(s.T, heard).Value, "a2")
		equal(s, "second", gridtest.Receive(s.T, heard).Value, "c1")
		gridtest.Eventually(s.T, "acknowledgement", func() bool { return s.firstLane().Backlog == 0 })
		s.send(q, "d1")
		equal(s, "after a removed tail", gridtest.Receive(s.T, heard).Value, "d1")
	}, gridtest.NoPoll())
}

func TestAPausedEventQueueDeliversNothingUntilItIsResumed(t *testing.T) {
	eachSite(t, func(s *site) {
		q := s.openQueue(event.WithSerial(1))
		s.ok(s.admin.PauseEventQueue(s.ctx, feed))
		heard := s.listen(q, never)
		s.send(q, "a1")
		gridtest.Eventually(s.T, "an owner to pass it over", func() bool {
			lane := s.firstLane()
			return lane.Paused && lane.Owner != "" && lane.OldestAge.Milliseconds() > 100
		})
		equal(s, "deliveries", len(heard), 0)
		s.ok(s.admin.ResumeEventQueue(s.ctx, feed))
		equal(s, "the event", gridtest.Receive(s.T, heard).Value, "a1")
	}, gridtest.NoPoll())
}

func TestAHeldLaneGoesOnOnceItsEventIsRemovedAndItIsResumed(t *testing.T) {
	eachSite(t, func(s *site) {
		var mended atomic.Bool
		q := s.openQueue(event.WithSerial(1))
		s.send(q, "a1")
		heard := s.listen(q, func() bool { return !mended.Load() }, event.WithFailurePolicy(1, event.Hold))
		gridtest.Eventually(s.T, "the hold", func() bool { return s.firstLane().HeldAt == 1 })
		equal(s, "a possible duplicate", s.events(admin.EventFilter{}, admin.Paging{})[0].PossibleDuplicate, true)
		s.send(q, "a2")
		mended.Store(true)
		s.affects(1)(s.admin.RemoveEvents(s.ctx, feed, admin.EventFilter{Partition: new(0), Position: 1}))
		s.ok(s.admin.ResumeEventQueue(s.ctx, feed))
		equal(s, "the next event", gridtest.Receive(s.T, heard).Value, "a2")
	}, gridtest.NoPoll())
}

func TestDeadLettersAreListedReplayedAndRemoved(t *testing.T) {
	eachSite(t, func(s *site) {
		var mended atomic.Bool
		q := s.openQueue(event.WithSerial(1))
		s.send(q, "a1", "b1", "c1", "c2")
		heard := s.listen(q, func() bool { return !mended.Load() }, event.WithFailurePolicy(1, event.DeadLetter))
		letters := func() (all []admin.DeadLetter) {
			gridtest.Eventually(s.T, "all to be given up on", func() bool { lane := s.firstLane(); return lane.DeadLetters == 4 && lane.Backlog == 0 })
			for letter, err := range s.admin.DeadLetters(s.ctx, feed) {
				s.ok(err)
				all = append(all, letter)
			}
			return all
		}
		first := letters()[0]
		equal(s, "the first", s.eventValue(first.StoredEvent)+" "+first.Cause, "a1 refused")
		s.affects(4)(s.admin.ReplayDeadLetters(s.ctx, feed, admin.EventFilter{}))
		again := letters()[0]

		mended.Store(true)
		s.affects(1)(s.admin.RemoveDeadLetters(s.ctx, feed, admin.EventFilter{Key: "b"}))
		s.affects(1)(s.admin.ReplayDeadLetters(s.ctx, feed, admin.EventFilter{Partition: new(0), Position: again.Position}))
		got := gridtest.Receive(s.T, heard)
		equal(s, "replayed", []any{got.ID, got.Value, got.PossibleDuplicate}, []any{first.ID, "a1", true})
		s.affects(2)(s.admin.RemoveDeadLetters(s.ctx, feed, admin.EventFilter{}))
		equal(s, "letters", s.firstLane().DeadLetters, 0)
	}, gridtest.NoPoll())
}

func TestAValueThatJSONCannotShowIsLeftAsBytes(t *testing.T) {
	eachSite(t, func(s *site) {
		q, err := event.Open[float64](s.ctx, s.grid, feed)
		s.ok(err)
		sender := q.NewSender()
		s.ok(sender.Send(s.ctx, "k", math.Inf(1)))
		s.ok(sender.Flush(s.ctx))
		s.ok(sender.Close())
		want, err := grid.MessagePack.Marshal(math.Inf(1))
		s.ok(err)
		equal(s, "JSON", s.json(s.events(admin.EventFilter{}, admin.Paging{})[0].Value), `{"$base64":"`+base64.StdEncoding.EncodeToString(want)+`"}`)
	})
}
