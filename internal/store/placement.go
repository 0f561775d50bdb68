package store

import (
	"math/rand/v2"
	"slices"

	"github.com/gridrun-go/gridrun/internal/batch"
	"github.com/gridrun-go/gridrun/internal/work"
)

// bulkShare is how many submissions of a large call go to one partition before the next gets some.
const bulkShare = 128

// Place gives each submission its ID, and with it the partition that it never leaves.
func (s *Store) Place(subs []*Submission) {
	bulk := len(subs) > bulkShare
	partition, free := s.fillingPartition(), 0
	for _, sub := range subs {
		sub.ID = s.idFor(sub.Options.Key, sub.Options.Name, func() int {
			if bulk && free%bulkShare == 0 {
				partition = s.nextPartition()
			}
			free++
			sub.anywhere = !bulk
			return partition
		})
		sub.partition = s.PartitionOf(sub.ID)
	}
}

// idFor returns a submission's ID. It asks for a partition only if neither a key nor a name decides it.
func (s *Store) idFor(key, name string, choose func() int) string {
	switch {
	case key != "" && name == "":
		return work.Qualify(key, work.RandomName())
	case key != "":
		return work.Qualify(key, name)
	case name != "":
		return name
	}
	return work.NewID(choose(), len(s.partitions))
}

func (s *Store) fillingPartition() int { return int(s.filling.Load() % uint32(len(s.partitions))) }
func (s *Store) nextPartition() int    { return int(s.filling.Add(1) % uint32(len(s.partitions))) }

// newAnywhereBatcher gathers the submissions that may go to any partition. They all take the one
// that is being filled, which moves on with each batch: large batches, and an even spread.
func (s *Store) newAnywhereBatcher() *batch.Batcher[*pendingSubmit] {
	s.filling.Store(rand.Uint32()) // short-lived processes must not all start at partition 0
	writer := s.conn.NewWriter()
	return batch.New(func(items []*pendingSubmit) {
		s.nextPartition()
		// A few may have been placed just before the last move.
		slices.SortStableFunc(items, func(a, b *pendingSubmit) int { return a.partition - b.partition })
		for len(items) > 0 {
			n := 1
			for n < len(items) && items[n].partition == items[0].partition {
				n++
			}
			s.sendSubmits(writer, items[0].partition, items[:n])
			items = items[n:]
		}
	})
}
