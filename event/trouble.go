package event

import (
	"context"
	"errors"
	"slices"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/work"
)

// trouble counts a listener's failures at one place in a shard.
type trouble struct {
	tries        map[uint64]int // by the position blamed, or unblamed
	until        uint64         // the counts stand until the listener gets past here
	singlesUntil uint64         // events up to here go one at a time, to find the one that fails
}

const unblamed = 0

func (t *trouble) batchSize(after uint64, usual int) int {
	if after < t.singlesUntil {
		return 1
	}
	return usual
}

func (t *trouble) passed(position uint64) {
	if position >= t.until {
		t.tries = nil
	}
}

// failed waits out the backoff, or applies the policy once the tries are used up.
func (r *reader) failed(ctx context.Context, positions []uint64, err error) {
	t, last := &r.trouble, positions[len(positions)-1]
	var blamed uint64
	if named, ok := errors.AsType[*eventError](err); ok && named.partition == r.shard && slices.Contains(positions, named.position) {
		blamed = named.position
	} else if len(positions) == 1 {
		blamed = last
	}
	if t.tries == nil {
		t.tries = map[uint64]int{}
	}
	t.tries[blamed]++
	t.until = max(t.until, last)
	tries := t.tries[blamed]
	if tries == 1 {
		r.logger.Warn("gridrun: an event listener failed; the events will be delivered again", "partition", r.shard, "error", err)
	}
	if tries < r.maxTries {
		conn.Sleep(ctx, work.Backoff(r.firstBackoff, r.longestBackoff, tries))
		return
	}

	delete(t.tries, blamed)
	switch {
	case r.policy == Hold:
		r.hold(ctx, max(blamed, positions[0]), err)
	case blamed == unblamed:
		t.singlesUntil = last
	default:
		r.bury(ctx, blamed, err)
	}
}

func (r *reader) hold(ctx context.Context, position uint64, cause error) {
	cursor, _, _ := r.cursor()
	if r.persist(ctx, func(ctx context.Context) error { return r.queue.Hold(ctx, cursor, position, work.Cut(cause.Error())) }) {
		r.logger.Warn("gridrun: a partition is held until its event queue is resumed", "partition", r.shard, "position", position, "error", cause)
	}
}

func (r *reader) bury(ctx context.Context, position uint64, cause error) bool {
	cursor, _, _ := r.cursor()
	buried := r.persist(ctx, func(ctx context.Context) error { return r.queue.Bury(ctx, cursor, position, work.Cut(cause.Error())) })
	if buried {
		r.logger.Warn("gridrun: an event went to the dead letters", "partition", r.shard, "position", position, "error", cause)
	}
	return buried
}
