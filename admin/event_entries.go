package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gridrun-go/gridrun/internal/batch"
	"github.com/gridrun-go/gridrun/internal/stream"
)

// EventFilter picks events or dead letters. The zero EventFilter picks all.
type EventFilter struct {
	Partition         *int
	Position          uint64 // with Partition, it names one event
	Key               string
	Source, Operation string
}

func (f EventFilter) matches(e StoredEvent) bool {
	return (f.Partition == nil || *f.Partition == e.Partition) && (f.Position == 0 || f.Position == e.Position) &&
		(f.Key == "" || f.Key == e.Key) && (f.Source == "" || f.Source == e.Source) && (f.Operation == "" || f.Operation == e.Operation)
}

// start returns, for each shard that may have matches, the position to read after.
func (f EventFilter) start(q *stream.Queue) map[int]uint64 {
	after := map[int]uint64{}
	for shard := range q.Shards() {
		if (f.Partition == nil || *f.Partition == shard) && (f.Key == "" || q.ShardOf(f.Key) == shard) {
			after[shard] = max(f.Position, 1) - 1
		}
	}
	return after
}

// filteredQueue finds a queue, and checks that it has the filter's partition.
func (c *Client) filteredQueue(ctx context.Context, name string, f EventFilter) (*stream.Queue, error) {
	q, err := c.eventQueue(ctx, name)
	if err == nil && f.Partition != nil && (*f.Partition < 0 || *f.Partition >= q.Shards()) {
		return nil, fmt.Errorf("%w: event queue %q has partitions 0 to %d, not %d", ErrBadRequest, name, q.Shards()-1, *f.Partition)
	}
	return q, err
}

// Events lists a queue's unacknowledged events without disturbing them: each partition's by position,
// and the partitions merged by the time of storing. Values over 64 KiB are left out.
func (c *Client) Events(ctx context.Context, queue string, filter EventFilter, paging Paging) (page Page[StoredEvent], err error) {
	const patience = 2 * time.Second
	q, err := c.filteredQueue(ctx, queue, filter)
	if err != nil {
		return page, err
	}
	var after map[int]uint64 // of the shards that have more
	size, err := paging.open(&after)
	if err != nil {
		return page, err
	}
	if after == nil {
		after = filter.start(q)
	}
	for shard := range after {
		if shard < 0 || shard >= q.Shards() {
			return page, errBadCursor
		}
	}

	read := map[int]*stream.Page{}
	for began := time.Now(); len(after) > 0 && len(page.Entries) < size && time.Since(began) < patience; {
		shard, err := nextShard(ctx, q, paging, after, read, size)
		if err != nil || shard < 0 {
			return page, err
		}
		entry := read[shard].Entries[0]
		read[shard].Entries, after[shard] = read[shard].Entries[1:], entry.Position
		if e := c.storedEvent(shard, entry); filter.matches(e) {
			if e.PossibleDuplicate = e.PossibleDuplicate || e.Position <= read[shard].SeenBefore; e.Value.size > maxListedValue {
				e.Value.stored = nil
			}
			page.Entries = append(page.Entries, e)
		}
		if len(read[shard].Entries) == 0 && !read[shard].More || filter.Position != 0 {
			delete(after, shard)
		}
	}
	page.Next = cursorAt(after, len(after) > 0)
	return page, nil
}

// nextShard reads what it must to say whose event comes next, and returns -1 if none has any.
func nextShard(ctx context.Context, q *stream.Queue, paging Paging, after map[int]uint64, read map[int]*stream.Page, size int) (int, error) {
	next := -1
	for _, shard := range slices.Sorted(maps.Keys(after)) {
		if read[shard] == nil || len(read[shard].Entries) == 0 {
			page, err := q.Browse(ctx, shard, paging.FromReplica, after[shard], max(size/len(after), 32))
			if err != nil {
				return -1, err
			}
			if read[shard] = &page; len(page.Entries) == 0 {
				delete(after, shard)
				continue
			}
		}
		if paging.ByPartition {
			return shard, nil
		}
		if next < 0 || read[shard].Entries[0].StoredAt.Before(read[next].Entries[0].StoredAt) {
			next = shard
		}
	}
	return next, nil
}

// RemoveEvents removes the unacknowledged events that match, and returns how many, also with an error.
// With the zero filter it clears the queue. A listener may still be given events that it has fetched.
func (c *Client) RemoveEvents(ctx context.Context, queue string, filter EventFilter) (removed int, err error) {
	q, err := c.filteredQueue(ctx, queue, filter)
	if err != nil {
		return 0, err
	}
	shards, err := q.Status(ctx)
	if err != nil {
		return 0, err
	}
	w := q.Conn().NewWriter()
	for shard, after := range filter.start(q) {
		if (EventFilter{Partition: filter.Partition}) == filter {
			n, err := q.Repair(ctx, w, shard, stream.Clear, nil)
			if removed += n; err != nil {
				return removed, err
			}
			continue
		}
		// The backlog at the start bounds the search, which senders could otherwise keep going.
		for left, more := shards[shard].Backlog, true; more && left > 0; {
			page, err := q.Browse(ctx, shard, false, after, min(left, batch.MaxItems))
			var ids []string
			for _, entry := range page.Entries {
				if after = entry.Position; filter.matches(c.storedEvent(shard, entry)) {
					ids = append(ids, entry.StreamID())
				}
			}
			n, repairErr := q.Repair(ctx, w, shard, stream.RemoveEvents, ids)
			if removed += n; cmp.Or(err, repairErr) != nil {
				return removed, cmp.Or(err, repairErr)
			}
			left, more = left-len(page.Entries), page.More && filter.Position == 0
		}
	}
	return removed, nil
}

// ReplayDeadLetters puts the dead letters that match at the end of their partitions, with their IDs and
// flagged as possible duplicates. It returns how many, also with an error.
func (c *Client) ReplayDeadLetters(ctx context.Context, queue string, filter EventFilter) (int, error) {
	return c.repairLetters(ctx, queue, filter, stream.ReplayLetters)
}

// RemoveDeadLetters deletes the dead letters that match, and returns how many, also with an error.
func (c *Client) RemoveDeadLetters(ctx context.Context, queue string, filter EventFilter) (int, error) {
	return c.repairLetters(ctx, queue, filter, stream.RemoveLetters)
}

func (c *Client) repairLetters(ctx context.Context, queue string, filter EventFilter, repair stream.Repair) (repaired int, err error) {
	q, err := c.filteredQueue(ctx, queue, filter)
	if err != nil {
		return 0, err
	}
	// Only the letters that are there now: one that is replayed may come straight back.
	shards, err := q.Status(ctx)
	if err != nil {
		return 0, err
	}
	w := q.Conn().NewWriter()
	for shard := range filter.start(q) {
		for from, left := "", shards[shard].DeadLetters; left > 0; {
			letters, err := q.DeadLettersAfter(ctx, shard, from)
			if err != nil {
				return repaired, err
			}
			var ids []string
			for _, letter := range letters[:min(len(letters), left)] {
				if from = letter.LetterID; filter.matches(c.storedEvent(shard, letter.Entry)) {
					ids = append(ids, letter.LetterID)
				}
			}
			n, err := q.Repair(ctx, w, shard, repair, ids)
			if repaired += n; err != nil {
				return repaired, err
			}
			if left -= len(letters); len(letters) == 0 {
				break
			}
		}
	}
	return repaired, nil
}
