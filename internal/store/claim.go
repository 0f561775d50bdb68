package store

import (
	"context"
	"slices"
	"time"

	"github.com/gridrun-go/gridrun/internal/batch"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/work"
)

var (
	claimScript   = script("claim")
	releaseScript = script("release")
	renewScript   = script("renew")
	stepScript    = script("step")
)

// Claimed is a task that a claim has taken.
type Claimed struct {
	ID string
	*Record
	Payload    []byte
	Checkpoint []byte
}

// Claim takes up to most ready tasks of one lane under a lease with the given token. It also reports
// whether the lane has more. If the partition has newer routes than those whose limits the caller has
// obeyed, it loads them and takes nothing.
func (s *Store) Claim(ctx context.Context, partition int, lane Lane, most int, token string, lease time.Duration, obeyed *Routes) (tasks []Claimed, more bool, err error) {
	reply, err := s.conn.Run(ctx, partition, claimScript, lane.String(), min(most, batch.MaxItems), token, int64(work.MillisOf(lease)), obeyed.Version)
	if err != nil {
		return nil, false, err
	}
	if reply == nil {
		_, err := s.LoadRoutes(ctx, partition)
		return nil, true, err
	}
	list := conn.List(reply)
	s.logNotes(conn.String(list[0]))
	for _, reply := range conn.List(list[2]) {
		group := conn.List(reply)
		record, err := parseRecord(conn.String(group[0]))
		if err != nil {
			return nil, false, err
		}
		tasks = slices.Grow(tasks, len(group)/2)
		for pair := range slices.Chunk(group[2:], 2) {
			tasks = append(tasks, Claimed{ID: unescape(conn.String(pair[0])), Record: record, Payload: asBytes(pair[1]), Checkpoint: asBytes(group[1])})
		}
	}
	return tasks, conn.Int(list[1]) > 0, nil
}

// Release undoes a claim whose tasks the caller has never seen.
func (s *Store) Release(ctx context.Context, partition int, token string) error {
	_, err := s.conn.Run(ctx, partition, releaseScript, token)
	return err
}

// Renew extends leases. It passes on, as hints, the leases that are lost and the tasks that were
// taken from the others.
func (s *Store) Renew(ctx context.Context, partition int, tokens []string, lease time.Duration, hints Hints) error {
	args := append(make([]any, 0, 1+len(tokens)), int64(work.MillisOf(lease)))
	for _, token := range tokens {
		args = append(args, token)
	}
	reply, err := s.conn.Run(ctx, partition, renewScript, args...)
	hints.deliver(partition, conn.String(reply))
	return err
}

// LoadStep returns the stored result of a task's step, or nil.
func (s *Store) LoadStep(ctx context.Context, id, name string) ([]byte, error) {
	reply, err := s.conn.Run(ctx, s.PartitionOf(id), stepScript, escape(id), name)
	return asBytes(reply), err
}
