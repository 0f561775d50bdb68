package store

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/format"
)

// On a Cluster, each shard keeps what every partition's share of a capped queue was when it was last counted.
// A partition that is unreachable counts as that, also for a process that has never reached it.

var knownBacklogsScript = Scripts.MustLink("known_backlogs")

const (
	// knownBacklogLife is how long the counts outlast a queue that nobody counts any more.
	knownBacklogLife = 7 * 24 * time.Hour
	// recountAfter is how soon after tasks were stored on credit the known backlogs come to include them.
	recountAfter = 500 * time.Millisecond
)

// A census is the result of counting the backlogs of all partitions that are reachable.
type census struct {
	counts   []Count
	gap      error          // names the partitions that were left out, if any were
	backlogs map[string]int // by queue; those of capped queues include the last known shares of the gap
}

// takeCensus counts with count, which asks every partition. capped names the queues that have a cap.
func (s *Store) takeCensus(ctx context.Context, capped []string, count func(context.Context) ([]Count, error)) (c census, err error) {
	c.gap = s.conn.Partially(ctx, func(ctx context.Context) (err error) {
		c.counts, err = count(ctx)
		return err
	})
	if c.backlogs = backlogsOf(c.counts); !conn.LeftOut(c.gap) {
		return c, c.gap
	}
	args := []any{"read"}
	for _, queue := range capped {
		args = append(args, format.Escape(queue))
	}
	reply, err := s.conn.RunReachable(ctx, 0, knownBacklogsScript, args...)
	for i, shares := range conn.List(reply) {
		for pair := range slices.Chunk(conn.List(shares), 2) {
			partition, _ := strconv.Atoi(conn.String(pair[0])) // the script writes only numbers
			if n, _ := strconv.Atoi(conn.String(pair[1])); conn.LeftOut(c.gap, partition) {
				c.backlogs[capped[i]] += n
			}
		}
	}
	return c, err
}

// remember stores the shares of the queues that a census has counted.
func (s *Store) remember(ctx context.Context, c census, queues []string) {
	if !s.conn.Sharded() {
		return
	}
	args := []any{"write", knownBacklogLife.Milliseconds()}
	for _, queue := range queues {
		shares := make([]int, len(s.partitions))
		for _, count := range c.counts {
			if count.IsBacklog() && count.Lane.Queue == queue {
				shares[count.Partition] += count.N
			}
		}
		var text []byte
		for partition, n := range shares {
			if !conn.LeftOut(c.gap, partition) {
				text = append(text, strconv.Itoa(partition)+" "+strconv.Itoa(n)+" "...)
			}
		}
		args = append(args, format.Escape(queue), text)
	}
	s.conn.CopyToShards(ctx, knownBacklogsScript, args...)
}

// CappedBacklogs returns the backlogs of the named capped queues as a submit would count them.
func (s *Store) CappedBacklogs(ctx context.Context, capped []string) (map[string]int, error) {
	if len(capped) == 0 {
		return map[string]int{}, nil
	}
	c, err := s.takeCensus(ctx, capped, s.Counts)
	return c.backlogs, err
}

// RememberBacklogs brings the known backlogs up to date. It asks nothing of Redis unless it is a Cluster and some
// queue has a cap. If it fails, they stay as they were.
func (s *Store) RememberBacklogs(ctx context.Context) {
	if capped := s.Routes().Capped(); s.conn.Sharded() && len(capped) > 0 {
		if c, err := s.takeCensus(ctx, capped, s.Counts); err == nil {
			s.remember(ctx, c, capped)
		}
	}
}

// rememberSoon has RememberBacklogs run once for all the calls of the next recountAfter.
func (s *Store) rememberSoon() {
	if s.conn.Sharded() && !s.admission.recountDue.Swap(true) {
		time.AfterFunc(recountAfter, func() {
			s.admission.recountDue.Store(false)
			s.RememberBacklogs(s.ctx)
		})
	}
}
