package store

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gridrun-go/gridrun/internal/batch"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/format"
)

// bulkShare is how many submissions of a large call go to one partition before the next gets some.
const bulkShare = batch.MaxItems

// overlapAt is how many waiting submissions are worth a second call while one is in flight.
const overlapAt = 32

// sharedTurn is for how long all submitters to one server fill the same partition. One worker's claim then takes
// several of their tasks, and brings the results of earlier ones. Clocks that differ only lose that saving.
const sharedTurn = time.Second

// largeBatch is from what size on a batch is worth a claim of its own, and the next goes to another partition.
const largeBatch = 8

// slowSubmit is how long one shard may hold up the submissions that could go to another.
const slowSubmit = 500 * time.Millisecond

// Place gives each submission its ID, and with it its partition.
func (s *Store) Place(subs []*Submission) {
	bulk := len(subs) > bulkShare
	partition, free, tenants := s.fillingPartition(), 0, dealer{store: s}
	for _, sub := range subs {
		sub.partition = -1
		sub.ID = s.idFor(sub.Line(), sub.Options.Name, func() int {
			if s.spreads(sub, len(subs)) {
				sub.partition = tenants.deal(sub.Options.Tenant)
				return sub.partition
			}
			if bulk && free%bulkShare == 0 {
				partition = s.nextPartition()
			}
			free++
			sub.anywhere, sub.partition = !bulk, partition
			return partition
		})
		if sub.partition < 0 {
			sub.partition = s.PartitionOf(sub.ID)
		}
	}
	sortRandomIDs(subs)
}

// sortRandomIDs makes the random IDs of each key's tasks ascend. Tasks that are stored together share their time,
// so once they have left the key's line, only their IDs tell an operator's retry which came first.
func sortRandomIDs(subs []*Submission) {
	if len(subs) < 2 {
		return
	}
	isRandom := func(sub *Submission) bool { return sub.Options.Key != "" && sub.Options.Name == "" }
	byKey := map[string][]string{}
	for _, sub := range subs {
		if isRandom(sub) {
			byKey[sub.Options.Key] = append(byKey[sub.Options.Key], sub.ID)
		}
	}
	for _, ids := range byKey {
		slices.Sort(ids)
	}
	for _, sub := range subs {
		if ids := byKey[sub.Options.Key]; isRandom(sub) {
			sub.ID, byKey[sub.Options.Key] = ids[0], ids[1:]
		}
	}
}

// idFor returns a submission's ID. It asks for a partition only if neither a key nor a name decides it.
func (s *Store) idFor(key, name string, choose func() int) string {
	switch {
	case key != "" && name == "":
		return format.Qualify(key, format.RandomName())
	case key != "":
		return format.Qualify(key, name)
	case name != "":
		return name
	}
	return format.NewID(choose(), len(s.partitions))
}

// fillingPartition returns the partition whose batch is being filled. On a Cluster it passes over those that
// are down, unless all are.
func (s *Store) fillingPartition() int {
	count := uint32(len(s.partitions))
	if !s.conn.Sharded() {
		return int((uint32(time.Now().UnixMilli()/sharedTurn.Milliseconds()) + s.filling.Load()) % count)
	}
	partition := int(s.filling.Load() % count)
	for tried := uint32(1); tried < count && s.conn.IsDown(partition); tried++ {
		partition = int(s.filling.Add(1) % count)
	}
	return partition
}

func (s *Store) nextPartition() int {
	s.filling.Add(1)
	return s.fillingPartition()
}

// isMovable reports whether nothing knows the submission's ID yet, so that it can still take another.
func (sub *Submission) isMovable() bool {
	return sub.Options.Key == "" && sub.Options.Policy.Debounce == nil && sub.Options.Name == "" && sub.Mailbox == "" && sub.Token == ""
}

func (s *Store) hasHealthyPartition() bool {
	return s.conn.Sharded() && !s.conn.IsDown(s.fillingPartition())
}

// relocate queues an item for a healthy partition if its own is down, and reports whether it did. The item
// must surely not be stored.
func (s *Store) relocate(item *pendingSubmit) bool {
	if !s.conn.IsDown(item.partition) || !s.hasHealthyPartition() || s.ctx.Err() != nil || !s.move(item, s.fillingPartition()) {
		return false
	}
	s.anywhere.get(s.newAnywhereBatcher).Add(item)
	return true
}

// move gives an item a new ID in another partition, unless somebody may know its old ID. The item must surely
// not be stored.
func (s *Store) move(item *pendingSubmit, partition int) bool {
	item.call.mu.Lock()
	defer item.call.mu.Unlock()
	if !item.isMovable() || item.call.returned {
		return false
	}
	item.partition, item.ID, item.Fate = partition, format.NewID(partition, len(s.partitions)), NotStored
	return true
}

// sendWithoutStalling leaves a slow call to finish by itself, so that its shard holds up no other.
// It returns the writer to go on with.
func (s *Store) sendWithoutStalling(w *conn.Writer, items []*pendingSubmit) *conn.Writer {
	partition := items[0].partition
	if !s.conn.Sharded() {
		s.sendSubmits(w, partition, items)
		return w
	}
	items = slices.Clone(items)
	sent := make(chan struct{})
	s.stalled.Go(func() {
		defer close(sent)
		s.sendSubmits(w, partition, items)
	})
	select {
	case <-sent:
		return w
	case <-time.After(slowSubmit):
		s.conn.Suspect(partition)
		return s.conn.NewWriter()
	}
}

// newAnywhereBatcher gathers the submissions that may go to any partition. They all take the same partition,
// which makes batches large. On a Cluster it changes with each batch, so that all shards work at once.
func (s *Store) newAnywhereBatcher() *batch.Batcher[*pendingSubmit] {
	writers := make(chan *conn.Writer, 2) // one for each batch in flight
	writers <- s.conn.NewWriter()
	writers <- s.conn.NewWriter()
	return batch.NewOverlapping(overlapAt, func(items []*pendingSubmit) {
		switch {
		case s.isCrowded(): // by chance, or tenants that submit in rotation would each keep to a few partitions
			s.filling.Add(rand.N(uint32(len(s.partitions))))
		case s.conn.Sharded() || len(items) >= largeBatch:
			s.nextPartition()
		default:
			s.filling.Store(0)
		}
		// A few may have been placed just before the last move, and would need a call of their own.
		latest := items[len(items)-1].partition
		for _, item := range items {
			if item.partition != latest {
				s.move(item, latest)
			}
		}
		writer := <-writers
		eachGroup(items, func(item *pendingSubmit) int { return item.partition }, func(_ int, share []*pendingSubmit) {
			writer = s.sendWithoutStalling(writer, share)
		})
		writers <- writer
	})
}
