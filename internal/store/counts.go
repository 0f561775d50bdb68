package store

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/format"
	"github.com/gridrun-go/gridrun/submission"
)

var countsScript = Scripts.MustLink("counts")

// Count is how many submissions of one lane are in one stored state, in one partition.
type Count struct {
	Partition int
	Lane      format.Lane
	Stored    format.State
	State     submission.State // what users call Stored
	N         int
}

// IsBacklog reports whether the count is of unfinished tasks for workers.
func (c Count) IsBacklog() bool { return !c.State.Final() && c.Lane.Role == format.RoleTask }

// Counts reads the counters of all partitions. It takes the same time however many submissions there are.
func (s *Store) Counts(ctx context.Context) ([]Count, error) { return s.CountsFrom(ctx, false) }

// CountsFrom is Counts with the choice of reading from replicas.
func (s *Store) CountsFrom(ctx context.Context, replica bool) ([]Count, error) {
	return s.gatherCounts(ctx, func(ctx context.Context, partition int) (any, error) {
		return s.conn.Read(ctx, partition, replica, countsScript)
	})
}

// gatherCounts asks every partition with read, which replies as the counts script does.
func (s *Store) gatherCounts(ctx context.Context, read func(context.Context, int) (any, error)) ([]Count, error) {
	found := make([][]Count, len(s.partitions))
	err := s.conn.EachPartition(ctx, func(ctx context.Context, partition int) error {
		reply, err := read(ctx, partition)
		for _, hash := range conn.List(reply) {
			for pair := range slices.Chunk(conn.List(hash), 2) {
				state, laneText, hasState := strings.Cut(conn.String(pair[0]), " ")
				if !hasState {
					state, laneText = string(format.Ready), state
				}
				lane, err := format.ParseLane(laneText)
				if err != nil {
					return err
				}
				n, _ := strconv.Atoi(conn.String(pair[1]))
				stored := format.State(state[0])
				found[partition] = append(found[partition], Count{partition, lane, stored, PublicState(stored), n})
			}
		}
		return err
	})
	return slices.Concat(found...), err
}

// Backlogs returns each queue's number of unfinished tasks.
func (s *Store) Backlogs(ctx context.Context) (map[string]int, error) {
	counts, err := s.Counts(ctx)
	return backlogsOf(counts), err
}

func backlogsOf(counts []Count) map[string]int {
	backlogs := map[string]int{}
	for _, c := range counts {
		if c.IsBacklog() {
			backlogs[c.Lane.Queue] += c.N
		}
	}
	return backlogs
}
